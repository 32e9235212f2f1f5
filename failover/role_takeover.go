package failover

import (
	"slices"
	"time"
)

// takingOver wins a term for a standby NameNode, and checks the log that it will replay.
// Nothing has been done to the NameNode yet, so the bid can be dropped at no cost.
type takingOver struct {
	bid   *bid
	edits preparation
}

// preparation is the check of the shared edits.
type preparation struct {
	busy        bool
	sentAt      Instant
	needsRepair bool
	verified    *EditsPrepared // Nil until a check has passed that began after the last proof.
}

func (r *takingOver) stance() stance {
	t := r.bid.term
	s := stance{term: t, bid: r.bid, willPromote: true}
	if t.stage == held {
		s.leased = t
	}
	return s
}

func (r *takingOver) heed(m *Machine) role {
	if m.lockFailed(r.bid) {
		return m.withdrawWithoutLock(r.bid.term, nil)
	}
	m.heedBid(r.bid)
	if answer := m.news.editsPrepared; answer != nil && answer.Term == r.bid.term.ID {
		return r.heedEdits(m, answer)
	}
	return r
}

func (e EditsPrepared) record(f *facts) { f.news.editsPrepared = &e }

func (r *takingOver) heedEdits(m *Machine, answer *EditsPrepared) role {
	r.edits.busy = false
	if !r.bid.term.proved || r.edits.sentAt < r.bid.provedAt {
		return r // It read the log while another NameNode could still add to it.
	}
	switch {
	case answer.NeedsRepair:
		r.edits.needsRepair = true
	case !answer.Blocker.None():
		return m.block(r.bid.term, nil, notPromoting(answer.Blocker))
	default:
		r.edits.verified = answer
	}
	return r
}

func notPromoting(why Reason) Reason { return Because(why.Code, "not promoting: %s", why.Sentence) }

func (r *takingOver) review(m *Machine) role {
	t := r.bid.term
	if m.news.nameNodeExited {
		return m.block(t, nil, exitedInTakeover())
	}
	m.reviewWitness(t)
	if m.sessionEnded(r.bid) {
		return m.withdraw(t, nil, sessionEndedInTakeover())
	}
	if why := m.reasonNotToPromote(t); !why.None() {
		return m.withdraw(t, nil, why)
	}
	return r
}

func exitedInTakeover() Reason {
	return Because(CodePromotionFailed, "the NameNode exited during the takeover; its log says why")
}

// reasonNotToPromote is asked at every Step from the bid until the transitionToActive is sent.
func (m *Machine) reasonNotToPromote(t *term) Reason {
	if !t.lease.intact() {
		return outbid()
	}
	return m.unready()
}

func (r *takingOver) advance(m *Machine) move {
	t := r.bid.term
	switch {
	case t.stage == held:
		return r.finishVerifying(m)
	case r.bid.readyToProve():
		return r.proveAndRecord(m)
	}
	return rest(r, t.biddingReason())
}

// proveAndRecord gets the proofs, and then starts the check of the log and writes the breadcrumb.
func (r *takingOver) proveAndRecord(m *Machine) move {
	t := r.bid.term
	if bad := m.badCrumb(); !bad.None() {
		why := notPromoting(bad)
		return rest(m.block(t, nil, why), why)
	}
	found := m.seekProofs(r.bid)
	if found.state == impossible {
		return rest(m.block(t, nil, found.why), found.why)
	}
	if found.state == awaited {
		r.edits.verified = nil // Whatever was read before this proof may be out of date.
		return rest(r, found.why)
	}

	mayRecord := true
	if m.cfg.FileJournal {
		r.prepareEdits(m)
		// Verifying and recording overlap, unless a growing segment could still refute the proof.
		answered := r.edits.verified != nil || r.edits.needsRepair
		mayRecord = answered || settleTime(t) == 0
	}
	if mayRecord && m.canCommit() {
		m.writeBreadcrumb(t)
	}
	return rest(r, t.provedReason())
}

// finishVerifying waits, with the term held, for the check of the log. JournalNodes need none.
func (r *takingOver) finishVerifying(m *Machine) move {
	t := r.bid.term
	if !t.proved {
		// A new suspect appeared while the breadcrumb was on its way. Proofs must come
		// before the breadcrumb [7], so only a new term can get one against it.
		why := Because(CodeAwaitingProof, "another NameNode answered that it is active")
		return rest(m.withdraw(t, nil, why), why)
	}
	next := &promoting{term: t, stage: arming, toFence: m.uncleanLosses(r.bid)}
	if m.cfg.FileJournal {
		r.prepareEdits(m)
		if r.edits.verified == nil {
			return rest(r, t.provedReason())
		}
		t.Unconfirmed, t.Verified = true, r.edits.verified.End
		next.edits = *r.edits.verified
	}
	t.mark(m.now, "verify")
	return goOn(next)
}

// prepareEdits starts a check of the log if one is needed. Only a held term may repair it.
func (r *takingOver) prepareEdits(m *Machine) {
	t, edits := r.bid.term, &r.edits
	if edits.busy || edits.verified != nil {
		return
	}
	mayRepair := t.stage == held
	if edits.needsRepair && !mayRepair {
		return
	}
	edits.busy, edits.sentAt = true, m.now
	m.do(PrepareEdits{
		Term: t.ID, Epoch: t.Epoch, MayRepair: mayRepair, Settle: settleTime(t),
		WriterMayWake: m.writerMayWake(r.bid), AssumedFenced: t.provedBy(ProofOperator),
	})
}

// writerMayWake reports that against some node there is a lapsed lease and nothing else. If its
// host was paused together with its clock, it knows nothing of that.
func (f *facts) writerMayWake(b *bid) bool {
	return slices.ContainsFunc(b.term.provedBy(ProofLeaseLapsed), func(node string) bool {
		return !f.assumedFenced(node) && !b.inquiries[node].reallyFenced()
	})
}

// settleTime is nonzero when a proof rests on the word of a script or an operator.
func settleTime(t *term) time.Duration {
	for _, proof := range t.report.Proofs {
		if proof == ProofFenced || proof == ProofOperator || proof == ProofExited {
			return fenceSettle
		}
	}
	return 0
}
