package failover

// stepDown is the taking of the local NameNode out of service.
type stepDown struct {
	cause    Cause
	by       string
	epoch    uint64
	since    Instant
	kill     bool // It cannot step down by itself.
	killedAt Instant
	retryAt  Instant
}

// fault names what is wrong with an active NameNode that is still there.
func (m *Machine) fault() Cause {
	n := &m.nn
	switch running := !m.guard.suspended; {
	case running && n.stopped && m.due(n.stoppedSince.Add(m.cfg.StallTimeout)):
		return CauseFrozen
	case m.cfg.FileJournal && m.due(max(m.disk.okAt, m.started).Add(m.cfg.mountPatience())):
		return CauseMountHung
	case running && n.silent != "":
		return CauseUnresponsive
	case running && n.unhealthy != "" && m.due(n.unhealthySince.Add(m.cfg.sharedFaultWindow())):
		return CauseUnhealthy
	}
	return ""
}

// reasonToStay says why a faulty active keeps its role. Losing it may mean a
// restart, so that is only done when a standby is free of the same fault.
func (m *Machine) reasonToStay(fault Cause) Reason {
	switch t := m.term; {
	case m.policy.Paused:
		return Because(CodePaused, "staying active despite %s: failover is paused; `haadmin resume` ends that", fault)
	case !m.successorReady(fault):
		return Because(CodeNoSuccessor, "staying active despite %s: no standby could do better", fault)
	case fault.slow() && t != nil && t.Cause.slow() && t.stage == serving && !m.due(t.Since.Add(m.cfg.Damping)):
		return Because(CodeDamped, "staying active despite %s: the last failover was for slowness too, within ha.failover.damping (%s)",
			fault, m.cfg.Damping)
	}
	return Reason{}
}

func (m *Machine) considerSteppingDown() {
	t := m.term
	if fault := m.fault(); fault != "" && m.nn.role != "" && m.reasonToStay(fault).None() {
		m.beginStepDown(fault, "", fault != CauseUnhealthy)
		return
	}
	switch {
	case m.nn.role == "":
	case m.guard.suspended:
		if m.superseded() {
			m.beginStepDown(CauseSuperseded, "", true)
		}
	case t != nil && (t.lockLost || t.contested), t == nil && m.online() && m.lockIsForeign():
		if by := m.zk.view.record().By; by != "" {
			m.beginStepDown(CausePlanned, by, false)
		} else {
			m.beginStepDown(CauseDeposed, "", false)
		}
	case m.now < m.requests.cededUntil:
		m.beginStepDown(CausePlanned, m.requests.cededBy, false)
	case m.requests.stopping != 0 && !m.guard.leaving && !m.policy.Paused && m.successorReady(CauseShutdown):
		m.beginStepDown(CauseShutdown, "", false)
	}
}

func (m *Machine) beginStepDown(cause Cause, by string, kill bool) {
	if m.down == nil {
		m.down = &stepDown{cause: cause, by: by, since: m.now, epoch: m.disk.epoch}
		if m.term != nil {
			m.down.epoch = m.term.Epoch
		}
	}
	m.down.kill = m.down.kill || kill
}

// stepDown reports false once it is over. The term renews until then, so that the NameNode can finish.
func (m *Machine) stepDown() (Reason, bool) {
	d, n := m.down, &m.nn
	if n.quiet() {
		m.finishStepDown(d)
		return Reason{}, false
	}
	if m.guard.suspended && !d.kill {
		m.down = nil // It cannot answer now; whether it may resume is decided afresh.
		return Reason{}, false
	}
	d.kill = d.kill || (n.stopped && m.due(n.stoppedSince.Add(m.cfg.StallTimeout)))
	// Stopping the controller must never cost a restart, so that wait has no limit.
	contested := m.term != nil && (m.term.lockLost || m.term.contested)
	overdue := (d.cause != CauseShutdown || contested) && m.due(d.since.Add(m.cfg.GracefulTimeout))
	if (d.kill || overdue) && n.signalable && d.killedAt == 0 {
		d.kill, d.killedAt = true, m.now
		m.do(Kill{n.process})
	}
	switch {
	// A thread stuck on a hung mount can keep a killed process from ever being seen to exit.
	case d.killedAt != 0 && !m.due(d.killedAt.Add(killPatience)):
		return Because(CodeSteppingDown, "killing the NameNode, which cannot step down (%s)", d.cause), true
	case overdue || d.killedAt != 0 || (d.kill && d.cause != CauseBadPromotion):
		// The lock goes without a release, so a successor must fence, or wait out the lease.
		m.campaign.retryAt = m.now.Add(m.cfg.GracefulTimeout + m.cfg.Lease)
		m.finishStepDown(d)
		return Reason{}, false
	case !n.promoting && !n.demoting && n.role == Active && m.due(d.retryAt):
		n.demoting, d.retryAt = true, m.now.Add(retryPause)
		n.call = m.nextSerial()
		m.do(Demote{n.call, n.process})
	}
	return Because(CodeSteppingDown, "demoting the NameNode (%s)", d.cause), true
}

func (m *Machine) finishStepDown(d *stepDown) {
	how := "is standby"
	switch {
	case d.killedAt != 0:
		how = "was killed"
	case m.nn.role == Gone:
		how = "has exited"
	case !m.nn.quiet():
		how = "can be neither demoted nor killed from here, and is left to be fenced"
	}
	if m.nn.quiet() || m.term != nil {
		m.do(Report{Transition{
			Result: SteppedDown, From: m.cfg.Node, Epoch: d.epoch, Cause: d.cause, By: d.by,
			Reason: Because(CodeSteppingDown, "%s gave up the role (%s): its NameNode %s", m.cfg.Node, d.cause, how),
			Phases: []Phase{{"step-down", m.now.Sub(d.since)}},
		}})
	}
	m.down = nil
	m.endTerm(d.cause)
}
