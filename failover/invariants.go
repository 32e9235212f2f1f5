package failover

import "fmt"

// The invariants say again, in one place, what the rest of the package must never do. They are about
// the machine's own state and actions. No event can break one, however late, repeated or damaged.

// checked is what the invariants remember from earlier Steps.
type checked struct {
	epoch, barred, settled uint64
	promoted               *term
}

// checkInvariants panics before the driver has seen any action of a Step that breaks one.
func (m *Machine) checkInvariants() {
	s := m.role.stance()
	m.checkRole()
	m.require(s.leased == nil || s.leased.stage == held, "only a held term has a lease")
	m.require(s.use == unused || s.leased != nil, "a NameNode is put to use only under a lease")
	m.require((m.guard.suspension == resuming) == (m.guard.resumeSeq != 0), "a NameNode is resuming while the guard is being asked")

	d, c := &m.disk, &m.checked
	m.require(d.epoch >= c.epoch && d.barred >= c.barred && d.settled >= c.settled, "epoch, bar and settled never fall")
	c.epoch, c.barred, c.settled = d.epoch, d.barred, d.settled

	for _, action := range m.out.actions {
		m.checkAction(action, s)
	}
}

func (m *Machine) checkRole() {
	_, isJoining := m.role.(*joining)
	m.require(isJoining != m.beat.joined, "a controller has a role once it has joined, and not before")
	switch r := m.role.(type) {
	case *standby:
		m.require(!m.nn.mayBeActive(), "a standby's NameNode is not active")
	case *activeWithoutTerm:
		m.require(m.nn.mayBeActive(), "a NameNode that needs a term may be active")
	case *steppingDown:
		_, nested := r.interrupted.(*steppingDown)
		m.require(!nested, "there is one step-down at a time")
	}
}

func (m *Machine) checkAction(action Action, s stance) {
	switch a := action.(type) {
	case Promote:
		m.checkPromotion(a, s)
	case Demote:
		m.require(m.nn.promotion.state != inFlight, "a demotion does not race a promotion")
	case Kill:
		m.require(s.doomed, "only a step-down kills")
	case Resume:
		m.require(s.leased != nil && m.guard.holdsDeadlineOf(s.leased, m.now), "a NameNode is resumed only under a running lease")
	case DisarmGuard:
		m.require(m.nn.quiet() || m.guard.departure == cleared, "the guard stays while a successor may count on it [12]")
	case PrepareEdits:
		m.require(!a.MayRepair || s.leased != nil, "only a held term repairs the log")
	case SyncSlots:
		m.require(a.Write == nil || a.Write.State != Released || m.nn.quiet(), "only a quiet NameNode's slot is released [11]")
	case Commit:
		for _, op := range a.Ops {
			m.require(op.Term == nil || !op.Term.Released || m.nn.quiet(), "only a quiet NameNode's term is released [11]")
		}
	}
}

func (m *Machine) checkPromotion(call Promote, s stance) {
	m.require(s.uses(forPromotion), "only the promoting role promotes")
	t := s.term
	m.require(t != m.checked.promoted, "a term sends one transitionToActive")
	m.checked.promoted = t
	m.require(t.proved, "a promotion follows a proof against every suspect")
	m.require(t.lease.runs(m.now) && call.NotAfter <= t.lease.deadline, "a promotion is sent under a running lease")
	if m.cfg.FileJournal {
		m.require(t.Unconfirmed, "a promotion follows the check of the log")
		m.require(!t.guarded || m.guard.holdsDeadlineOf(t, m.now), "a promotion waits for the guard [16]")
	}
}

func (m *Machine) require(holds bool, invariant string) {
	if !holds {
		panic(m.broken(invariant))
	}
}

func (m *Machine) broken(invariant string) string {
	return fmt.Sprintf("failover: broken invariant: %s\nrole: %T%+[2]v\nNameNode: %+v\nguard: %+v", invariant, m.role, m.nn, m.guard)
}
