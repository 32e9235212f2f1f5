package simulation

import "time"

// trouble is something that can befall any one message.
type trouble int

const (
	zkDelays trouble = iota
	zkAnswers
	zkLosses
	viewLag
	diskDelays
	diskGaps
	diskAnswers
	badReads
	tornFlushes
	networkDelays
	delayedCalls
	brokenCalls
	slowTransitions
	slowReplies
	troubles
)

// storm is the faulty part of a run. Each seed enables only a few kinds of fault,
// so that those meet one another often. Everything that it starts is over by its end.
type storm struct {
	end     time.Duration
	longest time.Duration
	odds    [troubles]float64
	faults  []fault
	always  []fault // Among the faults, whichever others are drawn.
	aim     float64 // The odds of a fault just as a controller changes course.
	budget  int
	gentle  bool
}

type fault struct {
	name   string
	strike func(n *node, length time.Duration)
}

var plannedFailover = fault{"planned failover", func(n *node, _ time.Duration) { n.takeOver() }}

// gentleFaults must never cost a NameNode its life, in any combination.
var gentleFaults = []fault{
	plannedFailover,
	{"cede", func(n *node, length time.Duration) { n.cede(length) }},
	{"network cut", (*node).cutNetwork},
	{"ZooKeeper cut", (*node).cutZooKeeper},
	{"ZooKeeper and network cut", func(n *node, length time.Duration) { n.cutZooKeeper(length); n.cutNetwork(length) }},
	{"session expiry", func(n *node, _ time.Duration) { n.w.zk.expire(n.w, n.daemon.zk.session) }},
	{"ZooKeeper outage", func(n *node, length time.Duration) { n.w.zooKeeperOutage(length) }},
	{"ZooKeeper wipe", func(n *node, length time.Duration) { n.w.wipeZooKeeper(length / 8) }},
	{"lock deleted", func(n *node, _ time.Duration) { n.w.zk.lock = nil; n.w.zk.changed(n.w) }},
	{"term deleted", func(n *node, _ time.Duration) { n.w.zk.term = nil; n.w.zk.changed(n.w) }},
	{"breadcrumb deleted", func(n *node, _ time.Duration) { n.w.zk.crumb = nil; n.w.zk.changed(n.w) }},
	{"all znodes deleted", func(n *node, _ time.Duration) { n.w.deleteZnodes() }},
	{"SIGTERM", func(n *node, _ time.Duration) { n.terminate() }},
	{"daemon restarted", func(n *node, _ time.Duration) {
		// A promotion that may or may not have been sent can only be undone by a restart.
		if tenure := n.guard.tenure; tenure == nil || !tenure.Promoting {
			n.killDaemon(10 * ms)
		}
	}},
}

var allFaults = append([]fault{
	{"NameNode crash", func(n *node, _ time.Duration) { n.process.exit() }},
	{"NameNode freeze", func(n *node, length time.Duration) { n.process.freeze(length) }},
	{"NameNode pause", func(n *node, length time.Duration) { n.process.collectGarbage(length) }},
	{"NameNode unhealthy", func(n *node, length time.Duration) { n.process.sickUntil = n.w.now + length }},
	{"power loss", (*node).powerOff},
	{"isolation", (*node).isolate},
	{"mount and network cut", func(n *node, length time.Duration) { n.hangDisk(length); n.cutNetwork(length) }},
	{"mount hung", (*node).hangDisk},
	{"mount failing", func(n *node, length time.Duration) { n.diskErrorUntil = n.w.now + length }},
	{"file server hung", func(n *node, length time.Duration) { n.w.hangFileServer(length) }},
	{"daemon killed", func(n *node, length time.Duration) { n.killDaemon(pick(n.w, 10*ms, 10*ms, length)) }},
	{"daemon stopped", func(n *node, length time.Duration) { n.daemon.stop(length) }},
	{"guard killed", func(n *node, _ time.Duration) { n.guard.kill() }},
	{"guard stopped", func(n *node, length time.Duration) { n.guard.stop(length) }},
	{"both killed", (*node).stopService},
	{"both stopped", func(n *node, length time.Duration) { n.guard.stop(length); n.daemon.stop(length) }},
	{"lease changed", func(n *node, _ time.Duration) { n.changeLease() }},
}, gentleFaults...)

func (w *world) hangFileServer(length time.Duration) {
	for _, n := range w.nodes {
		n.hangDisk(length)
	}
}

func (w *world) brewStorm(lease time.Duration) {
	s := &w.storm
	s.longest, s.budget, s.aim = 4*lease, 16, pick(w, 0, 0.1, 0.3)
	s.end = max(s.end, w.now+3*lease+w.upTo(4*lease))
	menu := allFaults
	if s.gentle {
		menu = gentleFaults
	}
	for t := range troubles {
		switch {
		case s.gentle && t > viewLag: // Only ZooKeeper's troubles.
		case w.chance(0.08):
			pick(w, w.nodes...).slowness[t] = w.upTo(pick(w, lease/5, 2*lease))
		case w.chance(0.75):
		case t >= tornFlushes && t != slowReplies: // These have few occasions.
			s.odds[t] = pick(w, 0.1, 0.6)
		default:
			s.odds[t] = pick(w, 0.01, 0.06)
		}
	}
	if w.chance(0.3) { // With no direct word between the nodes, the witnesses must do all the work.
		pick(w, w.nodes...).cutNetwork(s.end - w.now)
	}
	for range 1 + w.random.IntN(4) {
		s.faults = append(s.faults, pick(w, menu...))
	}
	s.faults = append(s.faults, s.always...)
	if w.chance(0.6) {
		s.faults = append(s.faults, plannedFailover)
	}
	for range 2 + w.random.IntN(7) {
		w.after(w.upTo(w.upTo(s.end-w.now)), func() { w.strike(pick(w, w.nodes...)) })
	}
}

func (w *world) strike(n *node) {
	s := &w.storm
	if s.budget == 0 || w.now >= s.end {
		return
	}
	s.budget--
	f, length := pick(w, s.faults...), w.faultLength()
	if w.trace != nil {
		w.log(n.id, "FAULT "+f.name+" for "+length.String())
	}
	f.strike(n, length)
}

// aimAt may strike while the calls that a controller has just made are in flight.
func (w *world) aimAt(n *node) {
	if w.now < w.storm.end && w.chance(w.storm.aim) {
		w.after(w.upTo(pick(w, 2*ms, 10*ms)), func() { w.strike(pick(w, n, pick(w, w.nodes...))) })
	}
}

func (w *world) faultLength() time.Duration {
	s := &w.storm
	return min(w.upTo(pick(w, s.longest/30, s.longest/3, s.longest, s.longest)), s.end-w.now)
}

func (w *world) mishap(t trouble) bool { return w.now < w.storm.end && w.chance(w.storm.odds[t]) }

// latency is what a message takes when all is well.
func (w *world) latency() time.Duration { return ms/10 + w.upTo(ms) }

// stall is mostly zero.
func (n *node) stall(t trouble) time.Duration {
	switch w := n.w; {
	case w.now >= w.storm.end:
		return 0
	case w.mishap(t):
		return w.faultLength()
	default:
		return min(n.slowness[t], w.storm.end-w.now)
	}
}

func (n *node) delay(t trouble) time.Duration { return n.w.latency() + n.stall(t) }
