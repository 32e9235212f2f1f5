package simulation

import (
	"time"

	"zkfc/failover"
)

// repairPatience is how long haadmin waits for a repair of the breadcrumb.
const repairPatience = 20 * time.Second

// owed is a request that its daemon must answer, unless that dies first.
type owed struct {
	request uint64
	daemon  *daemon
}

func (n *node) newRequest() uint64 {
	request := uint64(n.w.next())
	n.w.owed = append(n.w.owed, owed{request, n.daemon})
	return request
}

// planFailover is haadmin failover to this node. It returns the key of the reply.
func (n *node) planFailover(catchUp time.Duration) uint64 {
	request := n.newRequest()
	n.daemon.send(failover.PlanFailover{Request: request, By: "operator", CatchUp: catchUp})
	return request
}

func (w *world) reply(request uint64, refusal failover.Reason) {
	if _, again := w.replies[request]; again {
		w.violate(false, "request %d was answered twice", request)
	}
	w.replies[request] = refusal
	if then := w.onReply[request]; then != nil {
		then()
	}
}

// spoilBreadcrumb makes the breadcrumb, if there is one, name nobody.
func (w *world) spoilBreadcrumb() {
	if w.zk.crumb == nil {
		return
	}
	spoilt := *w.zk.crumb
	spoilt.Version, spoilt.Mzxid, spoilt.Value = spoilt.Version+1, w.zk.zxid+1, failover.NodeInfo{Problem: "is empty"}
	w.zk.crumb = &spoilt
	w.zk.changed(w)
}

// repairBreadcrumb is haadmin's command, sent to this node. The address, if not empty, is a node's id.
func (n *node) repairBreadcrumb(address string) {
	n.daemon.send(failover.RepairBreadcrumb{
		Request: n.newRequest(), By: "operator", Crumb: n.w.zk.crumb, Address: address, Until: n.clock().Add(repairPatience),
	})
}

// keepRepairing is an operator who tries again and again, while the breadcrumb is spoilt.
func (n *node) keepRepairing() {
	if crumb := n.w.zk.crumb; crumb != nil && crumb.Value.Problem != "" {
		n.repairBreadcrumb("")
		n.w.after(300*ms, n.keepRepairing)
	}
}

func (d *daemon) askRole(a failover.AskRole) {
	silence := failover.RoleTold{Request: a.Request, Problem: "no answer"}
	within := min(a.Within, d.n.config.GracefulTimeout)
	if a.Node == "" && a.Address == deadAddress {
		d.sendAfter(within, silence)
		return
	}
	asked := d.w.node(a.Node + a.Address)
	d.callPeer(asked, within, silence, func() failover.Event {
		switch p := asked.process; {
		case p.dead:
			return failover.RoleTold{Request: a.Request, Role: failover.Gone}
		case p.responsive() && p.current == nil:
			return failover.RoleTold{Request: a.Request, Role: p.role}
		}
		return nil
	})
}

// deadAddress is where a NameNode once was.
const deadAddress = "old-host:8020"

func (d *daemon) removeBreadcrumb(a failover.RemoveBreadcrumb) {
	w := d.w
	w.after(d.n.delay(zkDelays), func() {
		result := failover.BreadcrumbRemoved{Request: a.Request}
		remove := []failover.Op{{Kind: failover.Delete, Znode: failover.CrumbZnode, Version: a.Version}}
		if !d.zk.reachable(d) {
			result.Problem = "no ZooKeeper session"
		} else if _, ok := w.zk.multi(w, d.n, d.zk.session, remove); !ok {
			result.Problem = "the breadcrumb has changed"
		}
		d.sendAfter(d.n.delay(zkAnswers), result)
	})
}

// awaitReplies demands that no operator be left waiting.
func (w *world) awaitReplies() {
	bound := w.now + RecoveryBound
	for _, o := range w.owed {
		for w.broken == nil && !o.daemon.dead {
			if _, answered := w.replies[o.request]; answered {
				break
			}
			if w.runUntil(w.now + 50*ms); w.now > bound {
				w.violate(false, "%s has not answered request %d: %s", o.daemon.n.id, o.request, w.reasons())
			}
		}
	}
}

func (n *node) setFitness(fitness failover.Fitness) {
	n.fitness = fitness
	n.daemon.send(fitness)
}

// failCheck has one of the background checks bar this node's promotion for a while.
func (n *node) failCheck(length time.Duration) {
	why := failover.Because(failover.CodeUnchecked, "a check has failed")
	n.setFitness(failover.Fitness{Faults: pick(n.w, []failover.Faults{
		{GateFailed: why}, {Dropped: why}, {Damage: why}, {LockedOut: why.Sentence},
		{GatePending: why}, {PositionUnknown: true}, {StoragePending: why},
	}...)})
	n.w.after(length, func() { n.setFitness(failover.Fitness{}) })
}

// operatorFaults are haadmin's commands as a real daemon takes them, catch-up and all, and what may refuse them.
var operatorFaults = []fault{
	{"haadmin failover", func(n *node, length time.Duration) { n.planFailover(pick(n.w, 0, length, 3*time.Second)) }},
	{"check fails", (*node).failCheck},
	{"breadcrumb spoilt", func(n *node, _ time.Duration) { n.w.spoilBreadcrumb(); n.keepRepairing() }},
}

// addOperators puts a run under load, and has operators at work in its storm.
func (w *world) addOperators() {
	w.load = load{rate: pick[int64](w, 2_000, 500_000), replayRate: 50_000_000, tailPeriod: pick(w, 300*ms, 2500*ms)}
	w.storm.always = operatorFaults[:pick(w, 1, 2, 3)]
	for _, n := range w.nodes {
		n.config.RollBacklog = pick[int64](w, 0, 200_000)
	}
}

// layMigration is a cluster whose active is still under Apache's controller, and an operator who moves the
// role away. Only our nodes are struck, and gently, since Apache's answer to a fault is not modelled.
func (w *world) layMigration(lease time.Duration) {
	w.storm.gentle = true
	setups := w.randomSetups(lease)
	setups[0].apache = true
	w.install(w.chance(0.8), setups)
	w.addOperators()
	for _, n := range w.nodes {
		n.startNameNode()
	}
	w.nodes[0].apacheWins()
	w.runUntil(100 * ms)
	ours := w.nodes[1:]
	for _, n := range ours {
		n.startService()
	}
	s := &w.storm
	s.longest, s.budget, s.end = 2*lease, 8, w.now+6*lease
	s.faults = []fault{operatorFaults[0], operatorFaults[0], pick(w, migrationFaults...)}
	s.odds[pick(w, zkDelays, zkAnswers, viewLag, networkDelays)] = 0.05
	for range 2 + w.random.IntN(5) {
		w.after(w.upTo(5*lease), func() { w.strike(pick(w, ours...)) })
	}
}

var migrationFaults = []fault{
	{"check fails", (*node).failCheck},
	{"network cut", (*node).cutNetwork},
	{"ZooKeeper cut", (*node).cutZooKeeper},
	{"cede", func(n *node, length time.Duration) { n.cede(length) }},
	{"SIGTERM", func(n *node, _ time.Duration) { n.terminate() }},
}
