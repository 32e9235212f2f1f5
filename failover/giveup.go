package failover

// considerSteppingDown interrupts any role whose NameNode may be active and should not be.
// This is the policy on when to give up the role; steppingDown is how.
func (m *Machine) considerSteppingDown() role {
	_, underWay := m.role.(*steppingDown)
	if underWay || !m.beat.joined || !m.nn.mayBeActive() {
		return m.role
	}
	if fault := m.fault(); fault != "" {
		if m.reasonToStay(fault).None() {
			return m.stepDown(m.role, fault, remedyFor(fault))
		}
		m.wakeWhenReasonToStayEnds(fault)
	}

	switch {
	case m.guard.suspended():
		return m.considerKillingSuspended()
	case m.deposed():
		// The successor's bid says who asked for it, if anyone did.
		if by := m.zk.view.record().By; by != "" {
			return m.stepDownAsAsked(by)
		}
		return m.stepDown(m.role, CauseDeposed, demoting)
	case m.ceded():
		return m.stepDownAsAsked(m.requests.cededBy)
	case m.shouldHandOverAndExit():
		return m.stepDown(m.role, CauseShutdown, demoting)
	}
	return m.role
}

func (m *Machine) stepDownAsAsked(by string) role {
	r := m.stepDown(m.role, CausePlanned, demoting)
	r.by = by
	return r
}

// remedyFor says how a step-down begins. Only a NameNode that answers, and can reach its log, can be demoted.
func remedyFor(fault Cause) stepDownStage {
	if fault == CauseUnhealthy {
		return demoting
	}
	return mustKill
}

// fault names what is wrong with an active NameNode that is still there.
func (f *facts) fault() Cause {
	// What our own guard has suspended is stopped and silent through no fault of its own.
	running := !f.guard.suspended()
	switch {
	case running && f.stalled():
		return CauseFrozen
	case f.cfg.FileJournal && f.reached(f.mountHungAt()):
		return CauseMountHung
	case running && f.nn.silent != "":
		return CauseUnresponsive
	case running && f.nn.unhealthy != "" && f.reached(f.sickAt()):
		return CauseUnhealthy
	}
	return ""
}

func (f *facts) stalled() bool { return f.nn.stopped && f.reached(f.stalledAt()) }

// These are the times at which a condition that lasts becomes a fault.

func (f *facts) stalledAt() Instant   { return f.nn.stoppedSince.Add(f.cfg.StallTimeout) }
func (f *facts) sickAt() Instant      { return f.nn.unhealthySince.Add(f.cfg.sharedFaultWindow()) }
func (f *facts) mountHungAt() Instant { return f.mountLastWorked().Add(f.cfg.mountPatience()) }

// reasonToStay says why a faulty active keeps its role. Losing it may mean a
// restart, so that is only done when a standby is free of the same fault.
func (m *Machine) reasonToStay(fault Cause) Reason {
	switch {
	case m.policy.Paused:
		return Because(CodePaused, "staying active despite %s: failover is paused; `haadmin resume` ends that", fault)
	case !m.successorReady(fault):
		return Because(CodeNoSuccessor, "staying active despite %s: no standby could do better", fault)
	case !m.reached(m.dampedUntil(fault)):
		return Because(CodeDamped, "staying active despite %s: the last failover was for slowness too, within ha.failover.damping (%s)",
			fault, m.cfg.Damping)
	}
	return Reason{}
}

func (m *Machine) wakeWhenReasonToStayEnds(fault Cause) {
	m.wakeAt(m.dampedUntil(fault))
	for _, p := range m.peers {
		if p.readySince != 0 {
			m.wakeAt(m.probationEnds(p, fault))
		}
	}
}

// dampedUntil is zero unless slowness brought the role here and would now send it on. That is load, which would follow it.
func (m *Machine) dampedUntil(fault Cause) Instant {
	s := m.role.stance()
	if fault.slow() && s.uses(forService) && s.term.Cause.slow() {
		return s.term.Since.Add(m.cfg.Damping)
	}
	return 0
}

// deposed reports that another node is taking over, or has.
func (m *Machine) deposed() bool {
	if t := m.role.stance().term; t != nil {
		return t.lease.challenged()
	}
	return m.online() && m.lockIsForeign() // Offline, the view may be of any age.
}

// shouldHandOverAndExit reports that a stopping controller has a successor. Once it has begun to
// leave its NameNode unguarded, it goes through with that instead.
func (f *facts) shouldHandOverAndExit() bool {
	return f.shutdown.asked() && f.guard.departure == staying && !f.policy.Paused && f.successorReady(CauseShutdown)
}

// considerKillingSuspended kills a suspended NameNode once another has taken its place. A mere
// bid is not enough: it may be given up, and ours could then resume without a restart.
func (m *Machine) considerKillingSuspended() role {
	if m.successorServes() {
		return m.stepDown(m.role, CauseSuperseded, mustKill)
	}
	if s := m.role.stance(); s.uses(forPromotion) && s.term.lease.intact() {
		return m.role // Halfway through promotion it has no segment yet, so the log would speak against it.
	}
	if m.writer.rule15Verdict(m.guard.suspendedAt) == Refused {
		return m.stepDown(m.role, CauseSuperseded, mustKill)
	}
	// A good answer goes out of date, so the log is asked once in every interval.
	m.checkWriter(max(m.guard.suspendedAt, m.now.Add(-m.cfg.Interval())))
	return m.role
}

// successorServes reports that the breadcrumb's node has called itself active since ours was suspended.
func (f *facts) successorServes() bool {
	crumb := f.zk.view.Crumb
	if crumb == nil {
		return false
	}
	p := f.peer(crumb.Value.Node)
	if p == nil || !f.fresh(p) || p.heardAt <= f.guard.suspendedAt {
		return false
	}
	return p.member.NameNode == Active && p.member.Claims
}
