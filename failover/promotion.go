package failover

import "cmp"

// promotion is the outstanding transitionToActive. It belongs to the NameNode and not to a term:
// a call cannot be recalled, so it may take effect long after its term has ended.
type promotion struct {
	state promotionState
	// While it is unanswered: since when the NameNode has answered standby, and when it was last asked.
	standbySince Instant
	standbyAsked Instant
}

type promotionState int

const (
	noPromotion promotionState = iota // None was sent, or it has landed or been refused.
	inFlight                          // It was sent, and the driver has not reported back.
	unanswered                        // It may have been sent, and may yet take effect. The NameNode is in doubt.
)

func (p *promotion) outstanding() bool { return p.state != noPromotion }

func (m *Machine) sendPromotion(t *term) {
	n := &m.nn
	n.promotion, n.call = promotion{state: inFlight}, m.nextSerial()
	m.do(Promote{n.call, n.process, t.lease.deadline})
}

// rule11After keeps a call outstanding if its outcome is not known. Nothing is released until it is.
func rule11After(outcome Outcome) promotion {
	if outcome == Unknown {
		return promotion{state: unanswered}
	}
	return promotion{}
}

// noteProbe takes in the NameNode's answer to a health probe that was sent at that time.
func (p *promotion) noteProbe(state Role, asked, now Instant) {
	switch {
	case state == Active:
		*p = promotion{} // The term's one call has landed.
	case p.state == unanswered:
		p.standbySince, p.standbyAsked = cmp.Or(p.standbySince, now), asked
	}
}

// resolveDoubt deals with an unanswered promotion that shows no sign of taking effect.
func (m *Machine) resolveDoubt() role {
	p := &m.nn.promotion
	if p.state != unanswered || p.standbySince == 0 || m.guard.suspended() {
		return m.role
	}
	// Time alone shows nothing, since a transition that is under way holds up every probe.
	if p.standbyAsked < p.standbySince.Add(m.cfg.GracefulTimeout) {
		return m.role
	}
	if m.nn.signalable && m.cfg.FileJournal {
		// Only the end of the process makes sure that the call never lands.
		return m.stepDown(m.role, CauseBadPromotion, mustKill)
	}
	// It cannot be killed, or JournalNodes make a late call harmless. All this
	// time it has answered calls that queue behind the same mutex, so the call counts as lost.
	*p = promotion{}
	return m.role
}

func refusedPromotion(answer *Transitioned) Reason {
	return Because(CodePromotionFailed, "the NameNode refused to become active: %s", answer.Problem)
}
