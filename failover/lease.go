package failover

import "time"

// guard is what the machine knows of the guard, and has asked of it.
type guard struct {
	process        string  // Whom it has been asked to watch.
	deadline       Instant // The last that was sent.
	tenure         Tenure  // The last that was sent.
	lethal         bool    // The last that was sent.
	armSeq         uint64
	inheritedLease time.Duration

	armed         bool // Acknowledged.
	ackedTerm     string
	ackedDeadline Instant
	disarmSeq     uint64
	disarming     string // Whom that request is about.

	suspended   bool
	suspendedAt Instant
	resumeSeq   uint64

	leaving  bool // The daemon is stopping and will leave its NameNode active.
	mayLeave bool
}

// writerCheck is the latest word on whether our NameNode still owns the newest segment.
type writerCheck struct {
	pacing
	sentAt  Instant
	askedAt Instant // When the check whose outcome we hold was sent.
	outcome Outcome
	void    bool // The check in flight is about a process that has exited.
}

func (w *writerCheck) forget() { w.askedAt, w.outcome, w.void = 0, Unknown, w.busy }

// checkWriter returns the outcome of a check sent no earlier than since, starting one if there is none.
func (m *Machine) checkWriter(since Instant) Outcome {
	w := &m.writer
	if w.askedAt >= since && w.outcome != Unknown {
		return w.outcome
	}
	if !w.busy && m.due(w.retryAt) {
		w.busy, w.sentAt, w.void = true, m.now, false
		m.do(CheckWriter{m.nn.process})
	}
	return Unknown
}

func (e WriterChecked) apply(m *Machine) {
	w := &m.writer
	w.busy = false
	if !w.void {
		w.askedAt, w.outcome = w.sentAt, e.Outcome
	}
	if e.Outcome == Unknown {
		w.retryAt = m.now.Add(retryPause)
	}
}

func (m *Machine) keepGuard() {
	g, t := &m.guard, m.heldTerm()
	wanted := t != nil && t.stage >= promoting
	switch {
	case g.disarmSeq != 0:
	case (m.nn.quiet() && !wanted) || (g.mayLeave && !g.suspended):
		if g.process != "" {
			g.disarming = g.process
			g.process, g.armed, g.ackedTerm, g.armSeq, g.disarmSeq = "", false, "", 0, m.nextSerial()
			m.do(DisarmGuard{g.disarmSeq})
		}
	case wanted && m.cfg.FileJournal && m.nn.signalable && (t.guarded || t.stage == serving) && m.now < t.deadline:
		tenure := t.Tenure
		tenure.Promoting = t.stage == promoting || m.nn.doubt // An earlier term's call may still be on its way.
		if g.armSeq == 0 && m.guardLacks(t.deadline, tenure) {
			m.arm(t.deadline, &tenure)
		}
		m.resumeIfSafe(t)
	}
}

// guardLacks reports that the guard was last told something else.
func (m *Machine) guardLacks(deadline Instant, tenure Tenure) bool {
	g := &m.guard
	sameTenure := tenure.ID == g.tenure.ID && tenure.Promoting == g.tenure.Promoting && tenure.Unconfirmed == g.tenure.Unconfirmed
	return g.process == "" || deadline != g.deadline || !sameTenure || m.lapseIsFinal() != g.lethal
}

// lapseIsFinal reports that a standby will take over if the lease runs out, after which our NameNode
// must never run again. Should the guard then be unable to act, the kernel may as well kill it.
// It goes by the peers' last word however old, since a partition is when that matters most.
func (m *Machine) lapseIsFinal() bool {
	if m.zk.view.Members == nil {
		return m.guard.lethal // Nothing has been heard since this daemon started.
	}
	for _, cfg := range m.cfg.Peers {
		p := m.peers[cfg.Node]
		willBid := p.member.Ready && !m.policy.Paused
		if p.present && (willBid || p.member.Term != "") {
			return true
		}
	}
	return false
}

func (m *Machine) arm(deadline Instant, tenure *Tenure) {
	g := &m.guard
	g.process, g.deadline, g.tenure, g.armSeq = m.nn.process, deadline, Tenure{}, m.nextSerial()
	lease := m.cfg.Lease
	if tenure != nil {
		g.tenure, lease = *tenure, min(lease, tenure.Lease)
	}
	g.lethal = m.lapseIsFinal()
	m.do(ArmGuard{Seq: g.armSeq, Process: g.process, Deadline: deadline, Grace: margin(lease) / 2, Lethal: g.lethal, Tenure: tenure})
}

// guardedUnder reports that the guard holds a running deadline which this very term earned [16].
func (m *Machine) guardedUnder(t *term) bool {
	return m.guard.ackedTerm == t.ID && m.now < m.guard.ackedDeadline
}

// resumeIfSafe continues a suspended NameNode under a regained lease, if nobody has written since [15].
func (m *Machine) resumeIfSafe(t *term) {
	g := &m.guard
	if !g.suspended || g.resumeSeq != 0 || !m.guardedUnder(t) || (m.down != nil && m.down.kill) {
		return
	}
	// Halfway through promotion it has no segment yet; an untouched breadcrumb shows the same.
	if t.stage == promoting && t.renewedInZK < g.suspendedAt {
		return
	}
	if t.stage == promoting || m.checkWriter(max(g.suspendedAt, t.regainedAt)) == Done {
		g.resumeSeq = m.nextSerial()
		m.do(Resume{g.resumeSeq})
	}
}

// superseded reports that another node has begun recovery or promotion while ours is suspended.
func (m *Machine) superseded() bool {
	if crumb := m.zk.view.Crumb; crumb != nil {
		if p := m.peers[crumb.Value.Node]; p != nil && m.fresh(p) && p.member.NameNode == Active && p.member.Claims &&
			p.heardAt > m.guard.suspendedAt {
			return true
		}
	}
	if t := m.term; t != nil && t.stage == promoting && !t.outbid && !t.witnessLost && !t.lockLost {
		return false
	}
	if m.writer.outcome == Refused && m.writer.askedAt >= m.guard.suspendedAt {
		return true
	}
	m.checkWriter(max(m.guard.suspendedAt, m.now.Add(-m.cfg.Interval())))
	return false
}

func (e GuardAnswered) apply(m *Machine) {
	switch g := &m.guard; e.Seq {
	case g.armSeq:
		g.armSeq = 0
		if e.Problem == "" {
			g.armed, g.ackedTerm, g.ackedDeadline = true, g.tenure.ID, g.deadline
		} else if g.process == m.nn.process && !g.armed {
			g.process, m.nn.signalable = "", false
		}
	case g.resumeSeq:
		g.resumeSeq = 0
		if e.Problem == "" {
			m.continued()
		}
	case g.disarmSeq:
		g.disarmSeq = 0
		if e.Problem != "" {
			g.process, g.armed = g.disarming, true // So it is asked again.
			return
		}
		g.inheritedLease = 0
		if g.suspended && (m.nn.quiet() || g.mayLeave) {
			m.do(Thaw{m.nn.process})
			m.continued()
		}
	}
}

func (m *Machine) continued() {
	m.guard.suspended = false
	m.nn.silent, m.nn.stoppedSince, m.nn.trustAfter = "", m.now, m.now
}

func (GuardSuspended) apply(m *Machine) {
	if g := &m.guard; m.nn.process != "" && (g.process == m.nn.process || g.disarmSeq != 0) {
		g.suspended, g.suspendedAt = true, m.now
	}
}

func (e GuardInherited) apply(m *Machine) {
	m.beat.joined = true
	m.nn = nameNode{process: e.Process, signalable: true, role: Active, doubt: e.Tenure == nil || e.Tenure.Promoting}
	m.guard = guard{process: e.Process, deadline: e.Deadline, armed: true, lethal: e.Lethal, suspended: e.Suspended, suspendedAt: m.now}
	if e.Tenure == nil {
		return
	}
	t := &term{Tenure: *e.Tenure, stage: serving, called: true, guarded: true, seenInView: true, deadline: e.Deadline,
		began: m.now, markedAt: m.now}
	t.report = Transition{To: m.cfg.Node, Epoch: t.Epoch, Cause: t.Cause}
	switch {
	case t.Promoting:
		t.stage, m.nn.role = promoting, Standby
	case t.Unconfirmed:
		t.stage = confirming
	}
	m.term, m.guard.inheritedLease = t, t.Lease
	m.disk.epoch, m.disk.barred = t.Epoch, t.Epoch
}

// recoverOwnSlot picks up from a controller that died whole, guard and all.
func (m *Machine) recoverOwnSlot() {
	d, n := &m.disk, &m.nn
	if d.recovered || !d.read || (n.process == "" && n.role == "") {
		return
	}
	d.recovered = true
	if m.guard.armed || n.role == Gone {
		return
	}
	described := d.own.State != "" && d.own.Process == n.process
	switch {
	case described && d.own.State == Released:
		if n.foundSealed { // The guard died between the step-down and its disarming.
			m.do(Thaw{n.process})
		}
	case n.signalable && (n.foundSealed || described && n.stopped):
		// The kernel stopped it when the guard died. If neither the slot nor a seal shows
		// a guard, it may only be frozen, and counts as suspended once the new guard says so.
		n.role, n.doubt = Active, d.own.Promoting || !described
		m.guard.suspended, m.guard.suspendedAt = d.own.State == Guarded || n.foundSealed, m.now
		m.arm(m.now, nil)
	case described && d.own.State == Unguarded && d.own.Promoting && n.role != Active:
		n.doubt = true
	}
}
