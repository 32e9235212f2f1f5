package failover

// lease is a term's standing with the two witnesses, and the deadline that their renewals have earned.
// Either witness can extend the deadline. The standing says whether the term can go on for long.
type lease struct {
	deadline   Instant // The NameNode must not run past this. Zero until the term is held.
	regainedAt Instant // When the lease last began after a gap.

	// In ZooKeeper.
	seenInView  bool    // Some view has shown the term znode as ours.
	refused     bool    // The last compare-and-set on it was refused.
	witnessLost bool    // It is no longer ours. That is for good [6].
	lockLost    bool    // The latest view shows another node's lock, newer than ours.
	renewalSent Instant // When the last renewal was sent.
	renewedInZK Instant // When the last renewal that committed was sent.

	// In the shared directory.
	outbid    bool // Some slot has shown a higher epoch. That too is for good.
	contested bool // And that node has not given up, or has served since.
}

func (l *lease) runs(now Instant) bool { return now < l.deadline }

// intact reports that neither witness knows of anything newer than this term.
func (l *lease) intact() bool { return l.mayRenewInZooKeeper() && !l.outbid }

func (l *lease) mayRenewInZooKeeper() bool { return !l.witnessLost && !l.lockLost }

// challenged reports that a successor is at work. A term that is neither intact nor challenged
// has lost a witness to a wipe, or to a bid that was given up. It is replaced, and no role moves.
func (l *lease) challenged() bool { return l.lockLost || l.contested }

// extendLease follows a renewal, in either witness, that was sent at that time.
func (m *Machine) extendLease(t *term, sent Instant) {
	if t.Lease < m.cfg.Lease {
		// A restarted daemon has a longer lease than the slot records, and a successor
		// would wait only as long as the slot says [13]. The next write of it mends that.
		return
	}
	if !t.lease.runs(m.now) {
		t.lease.regainedAt = m.now
	}
	t.lease.deadline = max(t.lease.deadline, m.rule3Deadline(sent))
}

// rule3Deadline counts from the sending of a renewal. A successor may have begun its wait at any time after that.
func (f *facts) rule3Deadline(sent Instant) Instant {
	return sent.Add(f.cfg.Lease - margin(f.cfg.Lease))
}

// renewInZooKeeper sends a renewal when one is due, and takes the lock again if it went with a session.
func (m *Machine) renewInZooKeeper(t *term) {
	l := &t.lease
	relock := l.seenInView && m.lockNeedsTakingAgain() // Until a view shows the bid, it cannot show our lock.
	pause := m.cfg.Interval()
	if relock || l.renewedInZK != l.renewalSent {
		pause = retryPause
	}
	if due := l.renewalSent.Add(pause); l.renewalSent != 0 && !m.reached(due) {
		m.wakeAt(due)
		return
	}
	ops := m.rule6RenewalOps(t)
	if relock {
		ops = append(ops, m.lockOps()...)
	}
	l.renewalSent = m.now
	m.commit(renewalCommit, t, ops)
}

// rule6RenewalOps fail for good once anyone else has written the term znode.
func (f *facts) rule6RenewalOps(t *term) []Op {
	return []Op{
		t.compareAndSet(f.termRecord(t)),
		// An Apache controller ignores the term znode, but rewrites the breadcrumb.
		{Kind: Check, Znode: CrumbZnode, Version: t.Crumb.Version},
	}
}

func (t *term) compareAndSet(record *TermRecord) Op {
	return Op{Kind: Set, Znode: TermZnode, Version: t.Witness.Version, Term: record}
}

// digestRenewal takes in ZooKeeper's answer to a renewal.
func (m *Machine) digestRenewal() {
	answer := &m.news.commit
	if answer.kind != renewalCommit {
		return
	}
	t := answer.term
	t.noteWitnessCommit(answer.Committed)
	if t.renewedBy(answer.Committed) {
		t.lease.renewedInZK = answer.sentAt
		m.extendLease(t, answer.sentAt)
	}
}

// renewedBy reports that a compare-and-set succeeded, and on the znode that the term began with.
func (t *term) renewedBy(answer Committed) bool {
	return answer.Outcome == Done && answer.Stats[TermZnode].sameZnode(t.Witness)
}

// noteWitnessCommit keeps what a compare-and-set has shown of the term znode.
func (t *term) noteWitnessCommit(answer Committed) {
	// A refusal alone proves nothing: an earlier renewal may have landed unanswered. reviewWitness settles it.
	t.lease.refused = answer.Outcome == Refused
	switch {
	case t.renewedBy(answer):
		t.Witness = answer.Stats[TermZnode]
	case answer.Outcome == Done:
		t.lease.witnessLost = true // The znode was made anew, and its version matched by chance.
	}
}

// reviewWitness draws from the view what it shows of the term, allowing for its lag.
func (f *facts) reviewWitness(t *term) {
	if t.stage == locking || f.zk.session == 0 {
		return
	}
	view, l := f.zk.view, &t.lease
	sameZnode := view.Term != nil && view.Term.sameZnode(t.Witness)
	switch {
	case sameZnode && view.Term.Value.ID == t.ID:
		l.seenInView = true
		if view.Term.Version > t.Witness.Version {
			t.Witness = view.Term.Stat // A renewal whose reply was lost.
		}
	case sameZnode && view.Term.Version < t.Witness.Version:
		return // The view is older than our bid.
	case sameZnode: // Someone has written it after us.
		l.witnessLost = true
	case f.viewIsLaterThanBid(t): // It has been deleted, and perhaps made anew.
		l.witnessLost = true
	default:
		return // The view may be from before our bid made the znode.
	}

	crumbChanged := view.Crumb == nil || view.Crumb.Mzxid != t.Crumb.Mzxid
	if t.stage == held && l.refused && crumbChanged {
		l.witnessLost = true // Every renewal checks the breadcrumb, so all will be refused.
	}
	// After a wipe the zxids start again, and cannot say which lock is the newer.
	l.lockLost = f.lockIsForeign() && (view.Lock.Czxid > t.LockZxid || !sameZnode)
}

// viewIsLaterThanBid tells a term znode that has vanished from one that the view does not show yet.
// If no view ever showed it, a refusal will do, or a heartbeat of ours that was written after the bid.
func (f *facts) viewIsLaterThanBid(t *term) bool {
	return t.lease.seenInView || t.lease.refused || f.zk.view.Members[f.cfg.Node].Mzxid > t.LockZxid
}

// digestSlots takes in what a reading of the slots means for our terms.
func (m *Machine) digestSlots() {
	if !m.news.slotsRead {
		return
	}
	s := m.role.stance()
	switch {
	case s.term != nil && s.term.stage != locking:
		m.noteRivals(s.term)
	case s.leased != nil:
		// A bid that ZooKeeper does not answer must not hide a successor from the term that still serves.
		m.noteRivals(s.leased)
		s.term.lease.contested = s.leased.lease.contested
	}

	t, wrote := m.disk.renewing, m.disk.writing
	if t == nil {
		return
	}
	if m.rule2NotBarred(t) {
		t.Lease = wrote.Lease
		m.extendLease(t, m.disk.sentAt)
	}
	if m.guard.departure == announcing && m.rule12MayUnguard(t, *wrote) {
		m.guard.departure = cleared
	}
}

// rule2NotBarred reports that a write of our slot counts as a renewal. The slots were read after it [4].
func (f *facts) rule2NotBarred(t *term) bool {
	return f.disk.noSlot(func(s Slot) bool { return s.Barred > t.Epoch })
}

// noteRivals looks for slots of later terms.
func (f *facts) noteRivals(t *term) {
	t.lease.contested = false
	for _, other := range f.disk.others {
		rival := other.Slot
		// Two bidders pick the same epoch if ZooKeeper is wiped between them. Whoever sees that quits [5].
		tie := t.stage == barring && rival.Epoch == t.Epoch
		if rival.Epoch <= t.Epoch && !tie {
			continue
		}
		t.lease.outbid = true
		// A successor may come and go between two readings. Its slot is then released, but has settled our term.
		if rival.State != Released || rival.Settled > t.Epoch {
			t.lease.contested = true
		}
	}
}
