package simulation

import (
	"time"

	"zkfc/failover"
)

const maxNodes = 3

// node is one host. Each "until" field is a fault that ends by itself at that time.
type node struct {
	w     *world
	index int
	id    string
	setup

	zkCutUntil     time.Duration
	netCutUntil    time.Duration
	diskHungUntil  time.Duration
	diskErrorUntil time.Duration
	offUntil       time.Duration
	slowness       [troubles]time.Duration // Added to every such message while the storm lasts.

	process  *process // The latest, dead or alive.
	restarts int
	guard    *guard
	daemon   *daemon // The latest, dead or alive.
	slot     storedSlot
	fitness  failover.Fitness
	policy   failover.PolicySeen
}

// setup is how a host was installed.
type setup struct {
	config         failover.Config
	clockOffset    time.Duration
	driftPerMille  time.Duration
	unguarded      bool // The controller may not signal the NameNode.
	hidden         bool // Nor can it see the process.
	apache         bool // Apache's controller runs here, played by a script.
	healthUsesDisk bool // The NameNode's health check hangs with the mount.
	lingers        bool // A dead NameNode is not seen to exit while the mount hangs.
	realFencer     bool
	fencerLies     bool // It reports success, and does nothing.
	rpcTimeout     time.Duration
	sessionTimeout time.Duration
	transitionTime time.Duration
	restartDelay   time.Duration
}

// install adds the hosts, and tells each of the others.
func (w *world) install(fileJournal bool, setups []setup) {
	w.journal.file = fileJournal
	ids := []string{"nn1", "nn2", "nn3"}[:len(setups)]
	for i, s := range setups {
		s.config.Node, s.config.Host, s.config.FileJournal = ids[i], ids[i], fileJournal
		for j, id := range ids {
			if j != i {
				s.config.Peers = append(s.config.Peers, failover.Peer{Node: id, RealFencer: s.realFencer, NoOpFencer: !s.realFencer})
			}
		}
		w.nodes = append(w.nodes, &node{w: w, index: i, id: ids[i], setup: s})
	}
}

func (w *world) node(id string) *node { return w.nodes[id[len(id)-1]-'1'] }

// clock is the host's monotonic clock.
func (n *node) clock() failover.Instant {
	return failover.Instant(time.Hour + n.clockOffset + n.w.now + n.w.now*n.driftPerMille/1000)
}

// trueTime is when the host's clock will have reached at.
func (n *node) trueTime(at failover.Instant) time.Duration {
	return (time.Duration(at)-time.Hour-n.clockOffset)*1000/(1000+n.driftPerMille) + 2
}

func (n *node) reaches(other *node) bool {
	return n.w.now >= max(n.netCutUntil, other.netCutUntil, other.offUntil)
}

func (n *node) boot() {
	n.startNameNode()
	n.startService()
}

// startService starts a guard, and the guard a daemon, as an init system would.
func (n *node) startService() {
	if n.w.now < n.offUntil || n.apache || (n.guard != nil && !n.guard.dead) {
		return
	}
	n.guard = &guard{n: n}
	n.startDaemon()
}

// stopService ends daemon and guard at once. The kernel stops a NameNode that was guarded.
func (n *node) stopService(restartAfter time.Duration) {
	if n.guard == nil || n.guard.dead {
		return
	}
	n.daemon.die()
	n.guard.suspend()
	n.guard.dead = true
	n.w.after(restartAfter, n.startService)
}

func (n *node) killDaemon(restartAfter time.Duration) {
	g := n.guard
	if n.daemon.dead {
		return
	}
	if g.standIn {
		n.stopService(restartAfter)
		return
	}
	n.daemon.die()
	n.w.after(restartAfter, func() { g.whenRunning(n.startDaemon) })
}

// changeLease restarts the daemon with another lease, under a guard that holds the old one's deadline.
func (n *node) changeLease() {
	n.config.Lease = pick(n.w, 500*ms, 2*time.Second)
	n.killDaemon(10 * ms)
}

func (n *node) terminate() { n.daemon.send(failover.Shutdown{}) }

func (n *node) powerOff(length time.Duration) {
	n.offUntil = max(n.offUntil, n.w.now+length)
	n.stopService(length)
	n.process.exit()
	n.w.at(n.offUntil, n.boot)
}

func (n *node) hangDisk(length time.Duration) {
	n.diskHungUntil = max(n.diskHungUntil, n.w.now+length)
}

func (n *node) cutNetwork(length time.Duration) { n.netCutUntil = max(n.netCutUntil, n.w.now+length) }

func (n *node) isolate(length time.Duration) {
	n.cutZooKeeper(length)
	n.cutNetwork(length)
	n.hangDisk(length)
}

// takeOver is an operator's planned failover to this node. It returns the key of the reply.
func (n *node) takeOver(assumeFenced ...string) uint64 {
	request := uint64(n.w.next())
	n.daemon.send(failover.TakeOver{Request: request, By: "operator", AssumeFenced: assumeFenced, Until: n.clock().Add(time.Second)})
	return request
}

func (n *node) cede(length time.Duration) uint64 {
	request := uint64(n.w.next())
	n.daemon.send(failover.Cede{Request: request, By: "operator", Until: n.clock().Add(length)})
	return request
}
