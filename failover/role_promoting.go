package failover

// promoting holds a term, and makes its NameNode active.
type promoting struct {
	term    *term
	stage   promotingStage
	toFence []string      // The nodes to run the fencing methods against, once the call is sent.
	edits   EditsPrepared // For the report. It is empty on JournalNodes, and in a restarted daemon.
}

type promotingStage int

const (
	arming     promotingStage = iota // Waiting for the guard to hold this term's deadline.
	called                           // The term's one transitionToActive may have been sent.
	confirming                       // It has landed. Did the NameNode replay everything?
)

func (r *promoting) stance() stance {
	s := stance{term: r.term, leased: r.term, use: forPromotion, willPromote: r.stage == arming}
	if r.stage == confirming {
		s.use = forConfirmation
	}
	return s
}

func (r *promoting) heed(m *Machine) role {
	t := r.term
	if refusal := m.news.promotionRefused; refusal != nil {
		return m.block(t, nil, refusedPromotion(refusal))
	}
	switch m.heedReplay(t) {
	case Refused:
		return m.abortShortReplay(t)
	case Done:
		if r.edits.End.LastTxid > r.edits.Applied {
			t.report.FirstTxid, t.report.LastTxid = r.edits.Applied+1, r.edits.End.LastTxid
		}
		t.mark(m.now, "confirm")
		return m.beginServing(t, Promoted)
	default:
		return r
	}
}

func (r *promoting) review(m *Machine) role {
	t := r.term
	if m.news.nameNodeExited {
		return m.block(t, nil, exitedInTakeover())
	}
	m.reviewWitness(t)
	if r.stage == arming {
		if why := m.reasonNotToPromote(t); !why.None() {
			return m.withdraw(t, nil, why)
		}
		return r
	}
	// From here on the NameNode may be active, so a lost witness is no reason to drop the lease.
	if m.nn.quiet() {
		return m.block(t, nil, Because(CodePromotionFailed, "the NameNode is standby again after its promotion"))
	}
	return r
}

func (r *promoting) advance(m *Machine) move {
	t := r.term
	if r.stage == arming {
		return r.callOnceGuarded(m)
	}
	if m.needsNewTerm(t) {
		return goOn(m.rebid(r, t))
	}
	if r.stage == called && m.nn.landed() {
		t.mark(m.now, "promote")
		r.stage = confirming
	}
	switch {
	case r.stage == called && m.guard.suspended():
		return rest(r, suspendedReason())
	case r.stage == confirming && !t.Unconfirmed: // JournalNodes recover for themselves.
		return goOn(m.beginServing(t, Promoted))
	case r.stage == confirming:
		m.askForConfirmation(t)
	}
	return rest(r, r.reason(m))
}

// callOnceGuarded sends the term's one transitionToActive. keepGuard arms the guard meanwhile.
func (r *promoting) callOnceGuarded(m *Machine) move {
	t := r.term
	if !t.lease.runs(m.now) {
		return rest(r, r.reason(m)) // A renewal may yet bring it back.
	}
	if t.guarded && !m.guardable() {
		// The slot has promised a guard, and a successor may have read that. Only a new term can take it back.
		why := Because(CodePromotionFailed, "the guard could not be armed; bidding again as unguarded")
		return rest(m.withdraw(t, nil, why), why)
	}
	if !t.guarded || m.rule16GuardEnforces(t) {
		r.stage = called
		m.sendPromotion(t)
		for _, node := range r.toFence {
			m.startFencer(t, node)
		}
	}
	return rest(r, r.reason(m))
}

// rule16GuardEnforces reports that the guard will stop the NameNode when this term's lease ends, and has not yet.
func (f *facts) rule16GuardEnforces(t *term) bool {
	return f.guard.holdsDeadlineOf(t, f.now) && !f.guard.suspended()
}

func (r *promoting) reason(m *Machine) Reason {
	return Because(CodePromoting, "promoting %s in epoch %d", m.cfg.Node, r.term.Epoch)
}
