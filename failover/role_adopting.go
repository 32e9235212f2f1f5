package failover

// activeWithoutTerm has a NameNode that may be active, and no term for it: after an upgrade,
// a migration, or the death of both daemon and guard. It bids as soon as it can.
type activeWithoutTerm struct{}

func (r *activeWithoutTerm) stance() stance       { return stance{} }
func (r *activeWithoutTerm) heed(*Machine) role   { return r }
func (r *activeWithoutTerm) review(*Machine) role { return r }

func (r *activeWithoutTerm) advance(m *Machine) move {
	switch {
	case !m.nn.mayBeActive():
		return goOn(&standby{})
	case m.mayAdopt():
		return goOn(&adopting{bid: m.placeBid(CauseAdopted)})
	case m.guard.suspended():
		return rest(r, suspendedReason())
	}
	return rest(r, Because(CodeNoTerm, "the NameNode is active without a term; it stays so until the lock can be had or another node takes it"))
}

// mayAdopt reports that now is the time to bid for an active NameNode. The promotion
// checks do not apply, since they never demote.
func (m *Machine) mayAdopt() bool {
	if !m.online() || !m.diskWorks() || m.backingOff() || !m.canCommit() {
		return false
	}
	// A stopping controller needs a term only to keep an armed guard from suspending the NameNode.
	needsLease := m.guard.state == armed && m.guard.departure == staying
	if m.shutdown.asked() && !needsLease {
		return false
	}
	if m.guard.suspended() {
		return m.vacancy().state == vacant // It serves nobody, so it has no claim to go first.
	}
	return !m.lockIsForeign() // It is the incumbent for whom the others wait.
}

// adopting wins a term for a NameNode that is active already. It needs the same proofs
// as a takeover, and never sends a transitionToActive.
type adopting struct {
	bid *bid
	// former is the role whose term this one replaces, or nil. That term may still have one
	// witness, so its lease is renewed until the new one is held, and a failed bid returns to it.
	former role
}

// needsNewTerm reports that a held term has lost a witness for good [6], as when ZooKeeper
// is wiped, and that it can be replaced now.
func (m *Machine) needsNewTerm(t *term) bool {
	return !t.lease.intact() && m.nn.promotion.state != inFlight && m.mayAdopt()
}

// rebid bids for a term to replace the one that a role holds.
func (m *Machine) rebid(former role, old *term) role {
	b := m.placeBid(CauseAdopted)
	b.term.Unconfirmed, b.term.Verified = old.Unconfirmed, old.Verified
	old.confirmation.busy = false // Nobody hears its answer during the bid, so if the bid fails it must ask again.
	return &adopting{bid: b, former: former}
}

func (r *adopting) stance() stance {
	s := stance{term: r.bid.term, bid: r.bid}
	switch {
	case s.term.stage == held:
		s.leased = s.term
	case r.former != nil:
		former := r.former.stance()
		s.leased, s.use = former.leased, former.use
	}
	return s
}

func (r *adopting) heed(m *Machine) role {
	t := r.bid.term
	if refusal := m.news.promotionRefused; refusal != nil { // The call of an earlier term.
		return m.block(t, r.former, refusedPromotion(refusal))
	}
	if m.lockFailed(r.bid) {
		return m.withdrawWithoutLock(t, r.former)
	}
	m.heedBid(r.bid)
	if t.stage == held {
		r.former = nil
	}
	return r
}

func (r *adopting) review(m *Machine) role {
	t := r.bid.term
	if m.news.nameNodeExited {
		return m.stepDown(r, CauseExited, demoting)
	}
	m.reviewWitness(t)
	switch {
	case m.nn.quiet(): // Someone else has demoted it.
		return m.stepDown(r, CauseDemoted, demoting)
	case m.sessionEnded(r.bid):
		return m.withdraw(t, r.former, sessionEndedInTakeover())
	case t.stage != held && !t.lease.intact(): // Once held, it is the only lease that the NameNode has.
		return m.withdraw(t, r.former, outbid())
	}
	return r
}

func (r *adopting) advance(m *Machine) move {
	t := r.bid.term
	switch {
	case t.stage == held && m.needsNewTerm(t):
		return goOn(m.rebid(r, t))
	case t.stage == held:
		t.mark(m.now, "verify")
		return goOn(m.beginServing(t, Adopted))
	case r.bid.readyToProve():
		return r.proveAndRecord(m)
	}
	return rest(r, t.biddingReason())
}

// proveAndRecord gets the proofs, and writes the breadcrumb if the NameNode is still the rightful
// writer. A spoilt breadcrumb does not stop it: the NameNode is no worse off for a new one,
// and would be suspended without a term.
func (r *adopting) proveAndRecord(m *Machine) move {
	t := r.bid.term
	found := m.seekProofs(r.bid)
	if found.state == impossible {
		return rest(m.block(t, r.former, found.why), found.why)
	}
	if found.state == awaited {
		return rest(r, found.why)
	}

	switch m.stillTheWriter(r.bid) {
	case Unknown:
		m.checkWriter(r.bid.provedAt)
	case Refused:
		how := demoting
		if m.guard.suspended() {
			how = mustKill // To be demoted it would have to run, and it must never run again.
		}
		m.wakeNow()
		return rest(m.stepDown(r, CauseSuperseded, how), t.provedReason())
	case Done:
		if m.canCommit() {
			m.writeBreadcrumb(t)
		}
	}
	return rest(r, t.provedReason())
}

// stillTheWriter is Done if nobody was promoted since our NameNode was [15], and Unknown
// until the log has been asked.
func (f *facts) stillTheWriter(b *bid) Outcome {
	crumb := f.zk.view.Crumb
	switch {
	case crumb != nil && crumb.Value.Node == f.cfg.Node && !f.guard.suspended():
		return Done // Every promotion rewrites the breadcrumb first.
	case f.cfg.FileJournal:
		return f.writer.rule15Verdict(b.provedAt)
	case crumb == nil || crumb.Value.Problem != "":
		return Done // If it is stale after all, the JournalNodes will end it.
	}
	return Refused
}
