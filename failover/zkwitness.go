package failover

// zooKeeper is the machine's side of the lock, the breadcrumb and the term znode.
type zooKeeper struct {
	session   int64 // Zero if there is none.
	view      View
	termSince Instant // When we first saw the term znode's present value.
	// lastHolder is the last breadcrumb's node, which a clean release erases.
	lastHolder string

	// One such commit is in flight at a time; heartbeats go beside it.
	pending pendingCommit
	newView bool // One has come since that commit was sent.
	retryAt Instant
}

// pendingCommit says what a Commit was for, so that its answer finds whoever waits for it.
type pendingCommit struct {
	id     uint64
	kind   commitKind
	term   *term // Nil for a release.
	sentAt Instant
}

type commitKind int

const (
	noCommit commitKind = iota
	lockCommit
	breadcrumbCommit
	renewalCommit
	releaseCommit
)

type commitAnswer struct {
	pendingCommit
	Committed
}

func (a *commitAnswer) answers(kind commitKind, t *term) bool { return a.kind == kind && a.term == t }

func (e ZooKeeperSeen) record(f *facts) {
	z := &f.zk
	before, after := z.view.Term, e.View.Term
	if before == nil || after == nil || before.Stat != after.Stat {
		z.termSince = f.now
	}
	if e.Session != z.session {
		f.beat.sentAt, f.beat.lastOK = 0, 0 // A new session has yet to show that it can write.
	}
	z.session, z.view = e.Session, e.View
	z.newView, z.retryAt = true, 0
	if crumb := e.View.Crumb; crumb != nil {
		z.lastHolder = crumb.Value.Node
	}
	f.noteMembers()
}

func (ZooKeeperLost) record(f *facts) { f.zk.session = 0 }

func (e Committed) record(f *facts) {
	if e.ID == 0 {
		return
	}
	z := &f.zk
	switch e.ID {
	case f.beat.pending:
		f.noteHeartbeat(e.Outcome)
	case z.pending.id:
		// On the same view, a commit that failed would fail again, and a release would be sent twice.
		needsView := e.Outcome != Done || z.pending.kind == releaseCommit
		if needsView && !z.newView {
			z.retryAt = z.pending.sentAt.Add(retryPause)
		}
		f.news.commit = commitAnswer{z.pending, e}
		z.pending = pendingCommit{}
	}
}

func (f *facts) canCommit() bool {
	return f.zk.session != 0 && f.zk.pending.kind == noCommit && f.reached(f.zk.retryAt)
}

func (m *Machine) commit(kind commitKind, t *term, ops []Op) {
	z := &m.zk
	z.pending, z.newView = pendingCommit{id: m.nextSerial(), kind: kind, term: t, sentAt: m.now}, false
	m.do(Commit{z.pending.id, z.session, ops})
}

func (f *facts) lockIsForeign() bool {
	lock := f.zk.view.Lock
	return lock != nil && lock.Value.Node != f.cfg.Node
}

// lockNeedsTakingAgain reports that the lock is missing, or belongs to an earlier session of ours.
func (f *facts) lockNeedsTakingAgain() bool {
	lock := f.zk.view.Lock
	return !f.lockIsForeign() && (lock == nil || lock.Owner != f.zk.session)
}

// lockOps makes the lock this session's, whoever has it now.
func (f *facts) lockOps() []Op {
	create := Op{Kind: Create, Znode: LockZnode}
	lock := f.zk.view.Lock
	if lock == nil {
		return []Op{create}
	}
	ops := []Op{{Kind: Delete, Znode: LockZnode, Version: lock.Version}, create}
	if f.lockIsForeign() {
		// The holder's member znode goes with its session. Without this check we
		// could delete a lock that an Apache controller has taken since.
		ops = append(ops, Op{Kind: Check, Znode: MemberPrefix + lock.Value.Node, Version: -1})
	}
	return ops
}

// termRecord is what the term znode should say. Until the term has written a
// breadcrumb of its own, it goes on vouching for the one that its predecessor did.
func (f *facts) termRecord(t *term) *TermRecord {
	record := &TermRecord{Node: f.cfg.Node, ID: t.ID, Epoch: t.Epoch}
	if t.stage == held {
		record.CrumbEpoch, record.CrumbZxid = t.Epoch, t.Crumb.Mzxid
		return record
	}
	record.CrumbEpoch, record.CrumbZxid = t.predecessor.CrumbEpoch, t.predecessor.CrumbZxid
	record.By = t.report.By
	return record
}

// keepZooKeeperWitness renews a held term, and clears away what an ended one has left.
func (m *Machine) keepZooKeeperWitness() {
	if !m.canCommit() {
		return
	}
	t := m.role.stance().term
	if t == nil {
		if ops := m.releaseOps(); ops != nil {
			m.commit(releaseCommit, nil, ops)
		}
		return
	}
	if t.stage == held && t.lease.mayRenewInZooKeeper() {
		m.renewInZooKeeper(t)
	}
}

// releaseOps undoes whatever the view shows as ours while we have no term. Only
// a quiet NameNode's term is marked released, and only its breadcrumb removed.
func (m *Machine) releaseOps() []Op {
	// Only our slot can tell whether an earlier daemon left a promotion on its way [11].
	quiet := m.nn.quiet() && (m.disk.recovered || !m.cfg.FileJournal)
	notYetKnown := m.nn.state == "" && m.fault() == ""
	if !quiet && (m.claims() || notYetKnown) {
		return nil // The lock keeps the place for a NameNode that may be about to be adopted.
	}

	view := m.zk.view
	var ops []Op
	if view.Lock != nil && !m.lockIsForeign() {
		ops = append(ops, Op{Kind: Delete, Znode: LockZnode, Version: view.Lock.Version})
	}
	// Under another node's lock the breadcrumb is about to be overwritten; removing it would only delay that.
	crumbNamesUs := view.Crumb != nil && view.Crumb.Value == NodeInfo{Node: m.cfg.Node}
	if quiet && crumbNamesUs && !m.lockIsForeign() {
		ops = append(ops, Op{Kind: Delete, Znode: CrumbZnode, Version: view.Crumb.Version})
	}
	if view.Term == nil {
		return ops
	}

	record := view.record()
	stillOurs := record.Node == m.cfg.Node && !record.Released
	switch {
	case stillOurs && (quiet || ops != nil):
		record.Released, record.Cause = quiet, m.lastEnd
		ops = append(ops, Op{Kind: Set, Znode: TermZnode, Version: view.Term.Version, Term: &record})
	case ops != nil:
		// A lock's version is always zero, so only this keeps an old view from deleting a successor's lock.
		ops = append(ops, Op{Kind: Check, Znode: TermZnode, Version: view.Term.Version})
	}
	return ops
}
