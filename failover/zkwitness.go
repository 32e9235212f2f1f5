package failover

// zooKeeper is the machine's side of the lock, the breadcrumb and the term znode.
type zooKeeper struct {
	session   int64
	view      View
	termSince Instant // When we first saw the term znode's present value.
	// lastHolder is the last breadcrumb's node, which a clean release erases.
	lastHolder string

	// One such commit is in flight at a time; heartbeats go beside it.
	pending  uint64
	sentAt   Instant
	finished func(sent Instant, result Committed)
	retryAt  Instant
	newView  bool // One has come since that commit was sent.
}

func (e ZooKeeperSeen) apply(m *Machine) {
	z := &m.zk
	if old, next := z.view.Term, e.View.Term; old == nil || next == nil || old.Stat != next.Stat {
		z.termSince = m.now
	}
	if e.Session != z.session {
		m.beat.sentAt, m.beat.lastOK = 0, 0
	}
	z.session, z.view, z.retryAt, z.newView = e.Session, e.View, 0, true
	if crumb := e.View.Crumb; crumb != nil {
		z.lastHolder = crumb.Value.Node
	}
	m.noteMembers()
}

func (ZooKeeperLost) apply(m *Machine) { m.zk.session = 0 }

func (e Committed) apply(m *Machine) {
	switch z := &m.zk; e.ID {
	case m.beat.pending:
		m.heartbeatCommitted(e.Outcome)
	case z.pending:
		z.pending = 0
		if e.Outcome != Done {
			z.awaitView()
		}
		z.finished(z.sentAt, e)
	}
}

// awaitView holds back the next commit, which on the same view would only be refused.
func (z *zooKeeper) awaitView() {
	if !z.newView {
		z.retryAt = z.sentAt.Add(retryPause)
	}
}

func (m *Machine) canCommit() bool {
	return m.zk.session != 0 && m.zk.pending == 0 && m.due(m.zk.retryAt)
}

func (m *Machine) commit(ops []Op, finished func(sent Instant, result Committed)) {
	z := &m.zk
	z.pending, z.sentAt, z.finished, z.newView = m.nextSerial(), m.now, finished, false
	m.do(Commit{z.pending, z.session, ops})
}

func (m *Machine) lockIsForeign() bool {
	lock := m.zk.view.Lock
	return lock != nil && lock.Value.Node != m.cfg.Node
}

// lockOps makes the lock this session's, whoever has it now.
func (m *Machine) lockOps() []Op {
	create := Op{Kind: Create, Znode: LockZnode}
	lock := m.zk.view.Lock
	if lock == nil {
		return []Op{create}
	}
	ops := []Op{{Kind: Delete, Znode: LockZnode, Version: lock.Version}, create}
	if m.lockIsForeign() {
		// The holder's member znode goes with its session. Without this check we
		// could delete a lock that an Apache controller has taken since.
		ops = append(ops, Op{Kind: Check, Znode: MemberPrefix + lock.Value.Node, Version: -1})
	}
	return ops
}

// takeLock wins the lock and, in the same transaction, bars the last term from renewing [1].
func (m *Machine) takeLock(t *term) {
	seen := m.zk.view.Term
	t.predecessor, t.witnessSince = m.zk.view.record(), m.zk.termSince
	ops := append(m.lockOps(), overwrite(seen, Op{Znode: TermZnode, Term: m.termRecord(t)})...)
	m.commit(ops, func(_ Instant, result Committed) {
		if m.term != t {
			return
		}
		if result.Outcome != Done {
			m.withdraw(Because(CodeOutbid, "the lock could not be taken"))
			if result.Outcome == Refused && t.prior == nil {
				m.campaign.retryAt = 0 // It may only have crossed a renewal; the next view tells.
			}
			return
		}
		t.Witness = result.Stats[TermZnode]
		t.LockZxid = t.Witness.Mzxid
		if seen == nil || !seen.sameZnode(t.Witness) {
			t.witnessSince = m.now // Its last renewal may have come at any time until now [8].
		}
		t.mark(m.now, "lock")
		m.beginBarring(t)
	})
}

func (m *Machine) termRecord(t *term) *TermRecord {
	record := &TermRecord{Node: m.cfg.Node, ID: t.ID, Epoch: t.Epoch,
		CrumbEpoch: t.predecessor.CrumbEpoch, CrumbZxid: t.predecessor.CrumbZxid}
	if t.held() {
		record.CrumbEpoch, record.CrumbZxid = t.Epoch, t.Crumb.Mzxid
	} else {
		record.By = t.report.By
	}
	return record
}

// reviewWitness draws from the view what it shows of our term, allowing for its lag.
func (m *Machine) reviewWitness(t *term) {
	if t.stage == locking || m.zk.session == 0 {
		return
	}
	view := m.zk.view
	sameZnode := view.Term != nil && view.Term.sameZnode(t.Witness)
	switch {
	case sameZnode && view.Term.Value.ID == t.ID:
		t.seenInView = true
		if view.Term.Version > t.Witness.Version {
			t.Witness = view.Term.Stat // A renewal whose reply was lost.
		}
	case sameZnode && view.Term.Version < t.Witness.Version:
		return // The view is older than our bid.
	case sameZnode || t.seenInView || t.refused || view.Members[m.cfg.Node].Mzxid > t.LockZxid:
		t.witnessLost = true // A later heartbeat dates the view, should the znode vanish before any view showed it.
	default:
		return
	}
	if t.held() && t.refused && (view.Crumb == nil || view.Crumb.Mzxid != t.Crumb.Mzxid) {
		t.witnessLost = true
	}
	t.lockLost = m.lockIsForeign() && (view.Lock.Czxid > t.LockZxid || !sameZnode)
}

// witnessCommitted notes the result of a compare-and-set on the term znode,
// and reports whether it renewed the term.
func (m *Machine) witnessCommitted(t *term, result Committed) bool {
	t.refused = result.Outcome == Refused
	if result.Outcome != Done {
		return false
	}
	stat := result.Stats[TermZnode]
	if !stat.sameZnode(t.Witness) {
		t.witnessLost = true // Its version matched by chance.
		return false
	}
	t.Witness = stat
	return true
}

// writeBreadcrumb records the takeover. As a renewal made after the slots were
// read, it also shows that no rival has overtaken us in ZooKeeper [7].
func (m *Machine) writeBreadcrumb(t *term) {
	record := m.termRecord(t)
	record.CrumbEpoch, record.CrumbZxid = t.Epoch, 0
	ops := append(overwrite(m.zk.view.Crumb, Op{Znode: CrumbZnode}),
		Op{Kind: Set, Znode: TermZnode, Version: t.Witness.Version, Term: record})
	m.commit(ops, func(sent Instant, result Committed) {
		if m.term == t && m.witnessCommitted(t, result) {
			t.Crumb, t.stage, t.renewalSent, t.renewedInZK = result.Stats[CrumbZnode], verifying, sent, sent
			t.prior = nil
			m.renewed(t, sent)
		}
	})
}

func (m *Machine) keepZooKeeperWitness() {
	switch t := m.term; {
	case !m.canCommit():
	case t == nil:
		m.releaseInZooKeeper()
	case t.held() && !t.witnessLost && !t.lockLost:
		m.renewInZooKeeper(t)
	}
}

func (m *Machine) renewInZooKeeper(t *term) {
	lock := m.zk.view.Lock
	relock := t.seenInView && !m.lockIsForeign() && (lock == nil || lock.Owner != m.zk.session)
	pause := m.cfg.Interval()
	if relock || t.renewedInZK != t.renewalSent {
		pause = retryPause
	}
	if t.renewalSent != 0 && !m.due(t.renewalSent.Add(pause)) {
		return
	}
	ops := []Op{
		{Kind: Set, Znode: TermZnode, Version: t.Witness.Version, Term: m.termRecord(t)},
		// An Apache controller ignores the term znode, but rewrites the breadcrumb.
		{Kind: Check, Znode: CrumbZnode, Version: t.Crumb.Version},
	}
	if relock {
		ops = append(ops, m.lockOps()...)
	}
	t.renewalSent = m.now
	m.commit(ops, func(sent Instant, result Committed) {
		if m.witnessCommitted(t, result) {
			t.renewedInZK = sent
			m.renewed(t, sent)
		}
	})
}

// releaseOps undoes whatever the view shows as ours while we have no term. Only
// a quiet NameNode's term is marked released, and only its breadcrumb removed.
func (m *Machine) releaseOps() []Op {
	// Only our slot can tell whether an earlier daemon left a promotion on its way [11].
	view, quiet := m.zk.view, m.nn.quiet() && (m.disk.recovered || !m.cfg.FileJournal)
	if !quiet && (m.claims() || m.nn.role == "" && m.fault() == "") {
		return nil
	}
	var ops []Op
	if view.Lock != nil && !m.lockIsForeign() {
		ops = append(ops, Op{Kind: Delete, Znode: LockZnode, Version: view.Lock.Version})
	}
	// Under another node's lock the breadcrumb is about to be overwritten; removing it would only delay that.
	if quiet && view.Crumb != nil && view.Crumb.Value == (NodeInfo{Node: m.cfg.Node}) && !m.lockIsForeign() {
		ops = append(ops, Op{Kind: Delete, Znode: CrumbZnode, Version: view.Crumb.Version})
	}
	record := view.record()
	switch {
	case record.Node == m.cfg.Node && !record.Released && (quiet || ops != nil):
		record.Released, record.Cause = quiet, m.lastEnd
		ops = append(ops, Op{Kind: Set, Znode: TermZnode, Version: view.Term.Version, Term: &record})
	case ops != nil && view.Term != nil:
		ops = append(ops, Op{Kind: Check, Znode: TermZnode, Version: view.Term.Version})
	}
	return ops
}

func (m *Machine) releaseInZooKeeper() {
	if ops := m.releaseOps(); ops != nil {
		m.commit(ops, func(Instant, Committed) { m.zk.awaitView() })
	}
}
