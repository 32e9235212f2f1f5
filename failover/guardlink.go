package failover

import "time"

// guardLink is what the machine has asked of the guard, and knows of it. It has three
// states that move on their own: the guard's, the NameNode's under it, and the daemon's leaving.
type guardLink struct {
	state      guardState
	suspension suspension
	departure  departure

	// The requests in flight; zero if there is none.
	armSeq, resumeSeq, disarmSeq uint64

	told  guardOrders // The last that were sent.
	acked guardOrders // The last that were acknowledged, in this daemon's time.

	retryAt     Instant // After a refusal to resume or disarm, which would most likely be repeated at once.
	suspendedAt Instant
	// inheritedLease is that of the daemon before, whose deadline the guard may still hold.
	inheritedLease time.Duration
}

const (
	// guardRetry is the pause after a guard has refused to take a NameNode.
	guardRetry = 5 * time.Second
	// refusalPause follows its other refusals. It is short, since the NameNode is suspended meanwhile.
	refusalPause = 20 * time.Millisecond
)

type guardOrders struct {
	process  string
	deadline Instant
	tenure   Tenure
	lethal   bool
}

type guardState int

const (
	disarmed   guardState = iota
	firstAsked            // It has been given a deadline, and has not yet taken one.
	armed                 // It will stop the NameNode at some deadline. Later ones leave it in this state.
	disarming
)

type suspension int

const (
	notSuspended suspension = iota
	suspendedNow
	resuming // It counts as suspended until the guard has answered.
)

// departure is how far a stopping daemon has come with leaving its NameNode active [12].
type departure int

const (
	staying    departure = iota
	announcing           // The slot is to say "unguarded".
	cleared              // Any successor will read that, so the guard may go.
)

func (g *guardLink) suspended() bool { return g.suspension != notSuspended }

// watching reports that the guard has been given a deadline, and has not been asked to drop it.
func (g *guardLink) watching() bool { return g.state == firstAsked || g.state == armed }

// inForce reports that the NameNode cannot run without a lease.
func (g *guardLink) inForce() bool { return g.state == armed || g.suspended() }

// promised reports that our slot may say "guarded".
func (g *guardLink) promised() bool { return g.inForce() && g.departure == staying }

// holdsDeadlineOf reports that the guard holds a running deadline which this very term earned.
func (g *guardLink) holdsDeadlineOf(t *term, now Instant) bool {
	return g.acked.tenure.ID == t.ID && now < g.acked.deadline
}

// keepGuard arms, disarms and resumes, as the role's stance calls for.
func (m *Machine) keepGuard() {
	g, s := &m.guard, m.role.stance()
	if g.disarmSeq != 0 {
		return
	}
	if !m.mayAskGuardAgain() {
		m.wakeAt(g.retryAt)
	}
	if m.mayDisarm(s) {
		if g.watching() && m.mayAskGuardAgain() {
			m.disarm()
		}
		return
	}
	if !m.shouldGuard(s) {
		return // An armed guard keeps its last deadline, and suspends the NameNode then.
	}
	t := s.leased
	orders := guardOrders{process: m.nn.process, deadline: t.lease.deadline, tenure: t.Tenure, lethal: m.lapseIsFinal()}
	// An adopted term sends no call, but an earlier term's may still be on its way.
	orders.tenure.Promoting = s.use == forPromotion || m.nn.promotion.state == unanswered
	if g.armSeq == 0 && (!g.watching() || g.told.differ(&orders)) {
		m.arm(orders, new(orders.tenure))
	}
	if g.suspension == suspendedNow && !s.doomed && m.mayAskGuardAgain() {
		m.resumeIfSafe(t, s.use)
	}
}

// mayAskGuardAgain reports that the pause after a refusal is over.
func (f *facts) mayAskGuardAgain() bool { return f.reached(f.guard.retryAt) }

// mayDisarm reports that no successor counts on the guard.
func (f *facts) mayDisarm(s stance) bool {
	if f.nn.quiet() && s.use == unused {
		return true
	}
	// Disarming ends in a thaw, and a suspended NameNode that is active may only be resumed under a lease.
	return f.guard.departure == cleared && !f.guard.suspended()
}

// guardable reports that the guard can be expected to take the NameNode. A refusal counts only
// for a while: long enough to take over unguarded, since its cause may be a passing lack of memory.
func (f *facts) guardable() bool { return f.nn.signalable && f.reached(f.nn.guardRefusedUntil) }

// shouldGuard reports that there is a deadline to give to the guard.
func (f *facts) shouldGuard(s stance) bool {
	if s.use == unused || !f.cfg.FileJournal || !f.guardable() {
		return false
	}
	// A term that began unguarded gets a guard once it serves, if its NameNode can be signalled by then.
	wanted := s.leased.guarded || s.use == forService
	return wanted && s.leased.lease.runs(f.now)
}

// differ leaves out the parts of the tenure that change only along with the deadline, or that a daemon can do without.
func (o *guardOrders) differ(other *guardOrders) bool {
	if o.deadline != other.deadline || o.lethal != other.lethal {
		return true
	}
	a, b := &o.tenure, &other.tenure
	return a.ID != b.ID || a.Promoting != b.Promoting || a.Unconfirmed != b.Unconfirmed
}

// lapseIsFinal reports that a standby will take over if the lease runs out, after which our NameNode
// must never run again. Should the guard then be unable to act, the kernel may as well kill it.
// It goes by the peers' last word however old, since a partition is when that matters most.
func (f *facts) lapseIsFinal() bool {
	if f.zk.view.Members == nil {
		return f.guard.told.lethal // Nothing has been heard since this daemon started.
	}
	for _, p := range f.peers {
		willBid := p.member.Ready && !f.policy.Paused
		bidding := p.member.Term != ""
		if p.present && (willBid || bidding) {
			return true
		}
	}
	return false
}

// arm sends the orders. The tenure is theirs, or nil if there is no term.
func (m *Machine) arm(orders guardOrders, tenure *Tenure) {
	g := &m.guard
	if g.state != armed {
		g.state = firstAsked
	}
	g.told, g.armSeq = orders, m.nextSerial()
	lease := m.cfg.Lease
	if tenure != nil {
		lease = min(lease, tenure.Lease) // The grace must fit into the margin of either.
	}
	m.do(ArmGuard{Seq: g.armSeq, Process: orders.process, Deadline: orders.deadline, Grace: grace(lease), Lethal: orders.lethal, Tenure: tenure})
}

func (m *Machine) disarm() {
	g := &m.guard
	g.state, g.acked = disarming, guardOrders{}
	g.armSeq, g.disarmSeq = 0, m.nextSerial() // The answer to an earlier arming no longer counts.
	m.do(DisarmGuard{g.disarmSeq})
}

// resumeIfSafe continues a suspended NameNode under a regained lease, if nobody has written since [15].
func (m *Machine) resumeIfSafe(t *term, use leaseUse) {
	g := &m.guard
	if !g.holdsDeadlineOf(t, m.now) {
		return
	}
	if use == forPromotion {
		// It has no segment yet to ask about. A renewal in ZooKeeper shows the same, by an untouched breadcrumb.
		if t.lease.renewedInZK < g.suspendedAt {
			return
		}
	} else {
		// Until the lease was back another node could begin to write, so an earlier check shows nothing.
		since := max(g.suspendedAt, t.lease.regainedAt)
		m.checkWriter(since)
		if m.writer.rule15Verdict(since) != Done {
			return
		}
	}
	g.suspension, g.resumeSeq = resuming, m.nextSerial()
	m.do(Resume{g.resumeSeq})
}

// rule12MayUnguard reports that our slot says "unguarded", and that nobody had bid before it did.
func (f *facts) rule12MayUnguard(t *term, wrote Slot) bool {
	return wrote.State == Unguarded && f.disk.noSlot(func(s Slot) bool { return s.Epoch > t.Epoch })
}

// thawOnceDisarmed continues a NameNode that was suspended just as it ceased to need a lease.
func (m *Machine) thawOnceDisarmed() {
	needsNoLease := m.nn.quiet() || m.guard.departure == cleared
	if m.news.guardDisarmed && m.guard.suspended() && needsNoLease {
		m.do(Thaw{m.nn.process})
		m.noteContinued()
	}
}

func (e GuardAnswered) record(f *facts) {
	g, granted := &f.guard, e.Problem == ""
	if e.Seq == 0 {
		return
	}
	switch e.Seq {
	case g.armSeq:
		f.noteArmAnswer(granted)
	case g.resumeSeq:
		g.suspension, g.resumeSeq = suspendedNow, 0
		if granted {
			f.noteContinued()
		} else {
			g.retryAt = f.now.Add(refusalPause)
		}
	case g.disarmSeq:
		f.noteDisarmAnswer(granted)
	}
}

func (f *facts) noteArmAnswer(granted bool) {
	g := &f.guard
	g.armSeq = 0
	switch {
	case granted:
		g.state, g.acked = armed, g.told
	case g.state == firstAsked && g.told.process == f.nn.process:
		// A refusal about a process that has exited since says nothing.
		g.state, f.nn.guardRefusedUntil = disarmed, f.now.Add(guardRetry)
	}
}

func (f *facts) noteDisarmAnswer(granted bool) {
	g := &f.guard
	g.disarmSeq = 0
	if !granted {
		g.state, g.retryAt = armed, f.now.Add(refusalPause) // So it is asked again.
		return
	}
	if g.state == disarming { // recoverOwnSlot may have armed it again meanwhile.
		g.state = disarmed
	}
	g.inheritedLease, f.news.guardDisarmed = 0, true
}

// noteContinued gives the NameNode a clean start: its silence and its stop were our doing.
func (f *facts) noteContinued() {
	f.guard.suspension, f.guard.resumeSeq = notSuspended, 0
	f.nn.silent, f.nn.stoppedSince, f.nn.trustAfter = "", f.now, f.now
}

func (GuardSuspended) record(f *facts) {
	g := &f.guard
	// The deadline may pass while the request to disarm is on its way.
	aboutOurs := g.disarmSeq != 0 || (g.watching() && g.told.process == f.nn.process)
	if f.nn.process == "" || !aboutOurs {
		return
	}
	g.suspendedAt = f.now
	if g.suspension == notSuspended {
		g.suspension = suspendedNow
	}
}
