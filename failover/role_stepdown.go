package failover

// steppingDown takes the local NameNode out of service. It goes on even if its cause passes or
// the successor goes away. Only a suspension calls it off, and only while it is still demoting.
type steppingDown struct {
	// interrupted is the role before. Its term is renewed to the end, so that the NameNode
	// can finish, and it comes back if the step-down is called off.
	interrupted role
	stage       stepDownStage

	cause    Cause
	by       string // Who asked, if anyone did.
	epoch    uint64
	since    Instant
	retryAt  Instant // For the next transitionToStandby.
	killedAt Instant
}

// stepDownStage only ever goes up.
type stepDownStage int

const (
	demoting stepDownStage = iota // Asking the NameNode to become standby.
	mustKill                      // It cannot step down by itself, and no signal has been sent.
	killed                        // Waiting for it to exit.
)

// stepDown interrupts a role. A step-down that is under way keeps its cause, and can only get harsher.
func (m *Machine) stepDown(from role, cause Cause, stage stepDownStage) *steppingDown {
	if already, is := from.(*steppingDown); is {
		already.stage = max(already.stage, stage)
		return already
	}
	r := &steppingDown{interrupted: from, stage: stage, cause: cause, since: m.now, epoch: m.disk.epoch}
	if t := from.stance().term; t != nil {
		r.epoch = t.Epoch
	}
	return r
}

func (r *steppingDown) stance() stance {
	s := r.interrupted.stance()
	s.doomed = r.stage != demoting
	return s
}

// heed passes the news to the interrupted role, whose calls may still be answered.
func (r *steppingDown) heed(m *Machine) role {
	after := r.interrupted.heed(m)
	if after == r.interrupted {
		return r
	}
	next := *r
	next.interrupted = after
	if second, is := after.(*steppingDown); is { // The news is itself a reason to step down.
		next.interrupted, next.stage = second.interrupted, max(r.stage, second.stage)
	}
	return &next
}

func (r *steppingDown) review(*Machine) role { return r }

func (r *steppingDown) advance(m *Machine) move {
	if m.nn.quiet() {
		return goOn(r.finish(m))
	}
	if r.stage == demoting && m.guard.suspended() {
		return goOn(r.interrupted) // It cannot answer now; whether it may resume is decided afresh.
	}
	r.killIfNeeded(m)

	// A thread stuck on a hung mount can keep a killed process from ever being seen to exit.
	if exitDue := r.killedAt.Add(killPatience); r.stage == killed && !m.reached(exitDue) {
		m.wakeAt(exitDue)
		return rest(r, Because(CodeSteppingDown, "killing the NameNode, which cannot step down (%s)", r.cause))
	}
	if r.hopeless(m) {
		// The lock goes without a release, so a successor must fence, or wait out the lease.
		// This node must not bid again before the successor has had the time for that.
		m.campaign.retryAt = m.now.Add(m.cfg.GracefulTimeout + m.cfg.Lease)
		return goOn(r.finish(m))
	}
	r.demote(m)
	return rest(r, Because(CodeSteppingDown, "demoting the NameNode (%s)", r.cause))
}

// killIfNeeded is the only place that kills a NameNode. A large one takes an hour to restart.
func (r *steppingDown) killIfNeeded(m *Machine) {
	if r.stage == killed {
		return
	}
	if m.stalled() {
		r.stage = mustKill
	}
	m.wakeAt(r.patienceEnds(m))
	needed := r.stage == mustKill || r.overdue(m)
	if needed && m.nn.signalable {
		r.stage, r.killedAt = killed, m.now
		m.do(Kill{m.nn.process})
	}
}

func (r *steppingDown) patienceEnds(m *Machine) Instant { return r.since.Add(m.cfg.GracefulTimeout) }

// overdue reports that the NameNode has had its time to step down.
func (r *steppingDown) overdue(m *Machine) bool {
	t := r.interrupted.stance().term
	successorWaits := t != nil && t.lease.challenged()
	if r.cause == CauseShutdown && !successorWaits {
		return false // Stopping the controller must never cost a restart, so that wait has no limit.
	}
	return m.reached(r.patienceEnds(m))
}

// hopeless reports that nothing more can be done to the NameNode from here.
func (r *steppingDown) hopeless(m *Machine) bool {
	if r.stage == killed || r.overdue(m) {
		return true
	}
	// One that should be killed and cannot be will not answer either. After a bad
	// promotion, though, it is in good health, and a demotion is worth trying.
	return r.stage == mustKill && r.cause != CauseBadPromotion
}

// demote sends transitionToStandby, again and again if it fails.
func (r *steppingDown) demote(m *Machine) {
	n := &m.nn
	// A demotion that overtook the promotion would be undone by it [10].
	if n.promotion.state == inFlight || n.demoting || n.state != Active {
		return
	}
	if !m.reached(r.retryAt) {
		m.wakeAt(r.retryAt)
		return
	}
	r.retryAt = m.now.Add(retryPause)
	n.demoting, n.call = true, m.nextSerial()
	m.do(Demote{n.call, n.process})
}

// finish reports the step-down and ends the term. keepZooKeeperWitness and keepSlot then release it.
func (r *steppingDown) finish(m *Machine) role {
	t := r.interrupted.stance().term
	// A NameNode that is out of reach comes here at every Step. Only the first, which ends its term, is reported.
	if m.nn.quiet() || t != nil {
		m.do(Report{Transition{
			Result: SteppedDown, From: m.cfg.Node, Epoch: r.epoch, Cause: r.cause, By: r.by,
			Reason: Because(CodeSteppingDown, "%s gave up the role (%s): its NameNode %s", m.cfg.Node, r.cause, r.fate(m)),
			Phases: []Phase{{"step-down", m.now.Sub(r.since)}},
		}})
	}
	m.endTerm(t, r.cause)
	return m.withoutTerm()
}

func (r *steppingDown) fate(m *Machine) string {
	switch {
	case r.stage == killed:
		return "was killed"
	case m.nn.state == Gone:
		return "has exited"
	case !m.nn.quiet():
		return "can be neither demoted nor killed from here, and is left to be fenced"
	}
	return "is standby"
}
