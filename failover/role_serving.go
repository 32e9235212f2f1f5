package failover

import "time"

// serving holds a term for an active NameNode. The small machines renew its lease, and
// considerSteppingDown watches for faults and successors, so little is left to do here.
type serving struct{ term *term }

// beginServing completes a takeover or an adoption.
func (m *Machine) beginServing(t *term, result Result) role {
	t.Since = m.now
	m.disk.settle(t.Epoch)
	m.campaign.forgetFailures()
	t.report.Result = result
	t.report.Reason = Because(CodeServing, "%s %s in %s (%s): %s", result, m.cfg.Node,
		t.report.Took().Round(time.Millisecond), t.Cause, describeProofs(t.report.Proofs))
	m.do(Report{t.report})
	return &serving{term: t}
}

func (r *serving) stance() stance { return stance{term: r.term, leased: r.term, use: forService} }

// heed matters only to an adopted term, which may have taken on the open calls of the term before it.
func (r *serving) heed(m *Machine) role {
	if refusal := m.news.promotionRefused; refusal != nil {
		return m.block(r.term, nil, refusedPromotion(refusal))
	}
	if m.heedReplay(r.term) == Refused {
		return m.abortShortReplay(r.term)
	}
	return r
}

func (r *serving) review(m *Machine) role {
	if m.news.nameNodeExited {
		return m.stepDown(r, CauseExited, demoting)
	}
	m.reviewWitness(r.term)
	if m.nn.quiet() { // Someone else has demoted it.
		return m.stepDown(r, CauseDemoted, demoting)
	}
	return r
}

func (r *serving) advance(m *Machine) move {
	if m.needsNewTerm(r.term) {
		return goOn(m.rebid(r, r.term))
	}
	m.askForConfirmation(r.term)
	return rest(r, r.reason(m))
}

func (r *serving) reason(m *Machine) Reason {
	fault, epoch := m.fault(), r.term.Epoch
	switch {
	case m.guard.suspended():
		return suspendedReason()
	case fault != "":
		return m.reasonToStay(fault)
	case !m.online() && !m.justStarted():
		return Because(CodeZooKeeperLost, "staying active in epoch %d without ZooKeeper", epoch)
	case m.cfg.FileJournal && !m.guardable():
		return Because(CodeServing, "active in epoch %d, unguarded: run zkfc as the NameNode's user and in its PID namespace, "+
			"or a lost host will need fencing", epoch)
	}
	return Because(CodeServing, "active in epoch %d", epoch)
}

func suspendedReason() Reason {
	return Because(CodeSuspended, "the NameNode is suspended: it resumes once the lease is regained, and is killed if another node takes over")
}
