package simulation

import "time"

// ambushShare is the part of all seeds that open with an ambush.
const ambushShare = 0.3

// An ambush sets up, with random timing, a race that needs more faults to line up
// than chance would arrange. Half the time a storm blows over it as well.
type ambush struct {
	*world
	holder, rival *node
	lease         time.Duration // The holder's.
}

var ambushes = []func(ambush){
	ambush.lateWaker, ambush.lateWaker, ambush.oneWitness, ambush.oneWitness,
	ambush.slowAnswers, ambush.stalledBidder, ambush.stalledGuard, ambush.absentHolder, ambush.lateWrite,
}

func (w *world) layAmbush(lease time.Duration) {
	setups := w.randomSetups(lease)
	for i := range setups {
		s := &setups[i]
		s.unguarded, s.hidden, s.realFencer, s.config.WaitForMethods = false, false, false, false
		s.config.Lease, s.config.Priority, s.config.NeverPromote = lease, 0, i == 2
		// Long timeouts keep killing and session expiry from deciding the race.
		s.config.GracefulTimeout, s.sessionTimeout, s.rpcTimeout = 3*lease, 8*lease, 10*lease
	}
	setups[0].config.Lease = pick(w, lease, 2*lease)
	w.install(true, setups)
	for _, n := range w.nodes {
		n.startNameNode()
	}
	for _, n := range w.nodes {
		n.startService()
		w.runUntil(w.now + 100*ms + w.upTo(lease/5))
	}
	a := ambush{w, w.nodes[0], w.nodes[1], setups[0].config.Lease}
	w.storm.end = w.now + 4*a.lease
	a.holder.cutNetwork(a.leases(4))
	pick(w, ambushes...)(a)
	if w.chance(0.5) {
		w.after(w.upTo(a.leases(3)), func() { w.brewStorm(lease) })
		w.runUntil(w.storm.end)
	}
}

func (a ambush) leases(count float64) time.Duration { return time.Duration(count * float64(a.lease)) }

// lateWaker has a holder come back from a stop just as the rival takes its lease for lapsed.
func (a ambush) lateWaker() {
	bid, gap := a.leases(1.3), a.leases(0.03)
	a.rival.cede(bid)
	a.rival.slowness[slowTransitions] = a.leases(0.5)
	a.holder.slowness[delayedCalls] = a.lease
	pick(a.world, a.holder, a.rival).slowness[diskGaps] = gap
	a.holder.daemon.stop(bid - 2*gap + a.upTo(6*gap))
	if a.chance(0.6) {
		a.holder.cutZooKeeper(a.leases(4))
	}
}

// oneWitness deposes a holder that lives on ZooKeeper alone and is slow to step down.
func (a ambush) oneWitness() {
	bid, hang := a.leases(2.2), a.leases(4)
	a.holder.slowness[slowTransitions] = a.leases(2)
	switch a.random.IntN(3) {
	case 0:
		a.after(bid-5*ms, a.deleteZnodes)
	case 1:
		a.after(bid-5*ms, func() { a.holder.slowness[viewLag] = a.leases(2) })
	case 2: // It is told to stop with nobody to hand over to, and its mount comes back.
		a.rival.cede(bid)
		a.after(a.leases(0.5), a.holder.terminate)
		hang = bid + a.upTo(a.lease/2)
	}
	a.holder.hangDisk(hang)
	if a.chance(0.25) {
		a.holder.changeLease()
	}
	a.after(bid, func() { a.rival.takeOver() })
}

// slowAnswers isolates a holder whose last renewals were answered late.
func (a ambush) slowAnswers() {
	a.holder.slowness[pick(a.world, zkAnswers, diskAnswers)] = a.leases(0.2) + a.upTo(a.lease/4)
	a.after(a.lease/2+a.upTo(a.lease/2), func() { a.holder.isolate(a.leases(3)) })
}

// stalledBidder keeps a successor waiting for its slots until the role has gone back to the first node.
func (a ambush) stalledBidder() {
	slowness, lease := &a.rival.slowness, a.rival.config.Lease
	a.holder.cede(50 * ms)
	a.after(4*ms, func() { slowness[diskAnswers] = lease*5/4 + a.upTo(lease/2) })
	a.after(30*ms, func() { slowness[diskAnswers], slowness[viewLag], slowness[diskGaps] = 0, 4*lease, lease/5 })
	a.after(60*ms, func() { a.holder.takeOver() })
}

// stalledGuard stops a successor's guard before it is armed, and then its daemon.
func (a ambush) stalledGuard() {
	a.holder.cede(50 * ms)
	a.rival.guard.stop(a.leases(3))
	a.after(a.upTo(30*ms), func() { a.rival.daemon.stop(a.leases(2.8)) })
}

// absentHolder returns to find that a successor has come and gone.
func (a ambush) absentHolder() {
	a.holder.isolate(a.leases(2))
	a.after(a.leases(1.6), func() { a.rival.cede(a.leases(2)) })
}

// lateWrite lets a standby's failed write land when it has become active, and ZooKeeper has forgotten that.
func (a ambush) lateWrite() {
	lease := a.rival.config.Lease
	a.rival.diskErrorUntil = a.now + lease/4
	a.after(lease/2, func() { a.rival.takeOver() })
	a.after(lease*3/4, func() { a.rival.hangDisk(2 * lease) })
	a.after(lease*9/4, func() {
		a.rival.cutZooKeeper(lease)
		a.deleteZnodes()
	})
	a.after(lease*9/4+5*ms, func() { a.holder.takeOver() })
}
