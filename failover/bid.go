package failover

import (
	"fmt"
	"maps"
	"time"
)

// bid is the effort to win a term, which takingOver and adopting share. It takes the
// term through its stages: lock, bar, proofs, breadcrumb.
type bid struct {
	term    *term
	session int64 // The lock is ephemeral, and lasts no longer than this.
	began   Instant

	overwritten  *Znode[TermRecord] // The term znode that the bid replaces. Nil if there was none.
	witnessSince Instant            // The last holder's last renewal in ZooKeeper was sent before this.

	barredAt Instant                 // When our epoch was first known to be the highest.
	final    map[string]slotSighting // The slots as read after our write.
	hardBar  bool                    // That write forbade older terms to renew.

	inquiries map[string]*inquiry
	provedAt  Instant // When the last proof came.
}

// placeBid begins a term by asking for the lock. The caller has made sure of canCommit.
func (m *Machine) placeBid(cause Cause) *bid {
	t := &term{
		ID: fmt.Sprintf("%s-%d", m.cfg.Instance, m.nextSerial()), Epoch: m.nextEpoch(), Cause: cause, Lease: m.recordedLease(),
		stage: locking, guarded: m.cfg.FileJournal && m.guardable(), predecessor: m.zk.view.record(), markedAt: m.now,
	}
	t.report = Transition{From: m.formerHolder(), To: m.cfg.Node, Epoch: t.Epoch, Cause: cause}
	if request := m.requests.takeOver; request != nil {
		t.report.By = request.By
	}
	b := &bid{
		term: t, session: m.zk.session, began: m.now,
		overwritten: m.zk.view.Term, witnessSince: m.zk.termSince, inquiries: map[string]*inquiry{},
	}
	m.commit(lockCommit, t, append(m.lockOps(), m.rule1OverwriteTerm(b)...))
	return b
}

// nextEpoch is above every epoch in either witness. A damaged record that holds the
// highest number of all wraps around, and so does not count.
func (f *facts) nextEpoch() uint64 {
	next := max(f.disk.epoch+1, f.zk.view.record().Epoch+1)
	for _, other := range f.disk.others {
		next = max(next, other.Slot.Epoch+1)
	}
	return next
}

func (f *facts) formerHolder() string {
	if crumb := f.zk.view.Crumb; crumb != nil {
		return crumb.Value.Node
	}
	if f.zk.lastHolder != "" {
		return f.zk.lastHolder
	}
	return f.zk.view.record().Node
}

// rule1OverwriteTerm goes into the transaction that takes the lock, so that the last term can renew there no more.
func (f *facts) rule1OverwriteTerm(b *bid) []Op {
	return overwrite(b.overwritten, Op{Znode: TermZnode, Term: f.termRecord(b.term)})
}

// lockFailed reports that the news is a refusal of the bid, or a timeout.
func (f *facts) lockFailed(b *bid) bool {
	return f.news.commit.answers(lockCommit, b.term) && f.news.commit.Outcome != Done
}

// sessionEnded reports that the bid's lock has gone. A held term outlives its session, and takes the lock again.
func (f *facts) sessionEnded(b *bid) bool { return b.term.stage != held && b.session != f.zk.session }

// readyToProve waits for a view that shows the bid, since an older one might show an older breadcrumb.
func (b *bid) readyToProve() bool { return b.term.stage == proving && b.term.lease.seenInView }

// heedBid takes the term to its next stage, if the news is the answer that it waits for.
func (m *Machine) heedBid(b *bid) {
	t, answer := b.term, &m.news.commit
	switch {
	case answer.answers(lockCommit, t) && answer.Outcome == Done:
		t.Witness = answer.Stats[TermZnode]
		t.LockZxid = t.Witness.Mzxid
		b.witnessSince = m.rule8WaitBegins(b)
		t.mark(m.now, "lock")
		m.beginBarring(b)
	case answer.answers(breadcrumbCommit, t):
		t.noteWitnessCommit(answer.Committed)
		if t.rule7StillOurs(answer.Committed) {
			m.hold(t, answer)
		}
	case m.news.slotsRead && m.disk.writing != nil:
		m.noteBarWritten(b, *m.disk.writing)
	default:
		b.heedPeers(&m.news, m.now)
	}
}

// rule8WaitBegins is when we first saw the value that the bid overwrote. If the znode was missing
// or has been made anew, the holder's last renewal may have come at any time until now.
func (f *facts) rule8WaitBegins(b *bid) Instant {
	if b.overwritten == nil || !b.overwritten.sameZnode(b.term.Witness) {
		return f.now
	}
	return b.witnessSince
}

// beginBarring follows a won lock. keepSlot writes what is decided here. A holder whose slot is still moving
// is only shown our epoch at first, so that it steps down, and is not suspended halfway and made to restart.
func (m *Machine) beginBarring(b *bid) {
	t := b.term
	if !m.cfg.FileJournal {
		t.stage = proving
		return
	}
	t.stage = barring
	m.disk.announce(t.Epoch)
	// A planned bid expects a live holder, even one too new for our last reading to show.
	if t.Cause != CausePlanned && m.reached(m.disk.holdersSilentAt(m.disk.others)) {
		m.disk.bar(t.Epoch)
	}
}

// hardenBar forbids older terms to renew, once they have gone quiet or had their time to step down.
func (m *Machine) hardenBar(b *bid, holdersLease time.Duration) {
	patienceEnds := b.barredAt.Add(m.cfg.GracefulTimeout + holdersLease)
	barAt := min(m.disk.holdersSilentAt(b.final), patienceEnds)
	if m.reached(barAt) {
		m.disk.bar(b.term.Epoch)
	}
	m.wakeAt(barAt)
}

// noteBarWritten takes the slots read after our write as the ones to find proofs for [5]. That
// happens when our epoch is first written, and once more if the bar comes in a later write.
func (m *Machine) noteBarWritten(b *bid, wrote Slot) {
	t := b.term
	if wrote.Epoch != t.Epoch || t.lease.outbid {
		return
	}
	barred := wrote.Barred == t.Epoch
	switch {
	case t.stage == barring:
		b.final, b.hardBar = maps.Clone(m.disk.others), barred
		t.stage, b.barredAt = proving, m.now
		t.mark(m.now, "bar")
	case t.stage == proving && barred && !b.hardBar:
		b.final, b.hardBar = maps.Clone(m.disk.others), true
	}
}

// writeBreadcrumb records the takeover, and renews the term in the same transaction.
func (m *Machine) writeBreadcrumb(t *term) {
	record := m.termRecord(t)
	record.CrumbEpoch, record.CrumbZxid = t.Epoch, 0
	ops := overwrite(m.zk.view.Crumb, Op{Znode: CrumbZnode})
	m.commit(breadcrumbCommit, t, append(ops, t.compareAndSet(record)))
}

// rule7StillOurs reads the answer to writeBreadcrumb. As a renewal made after the slots
// were read, its success shows that no rival has overtaken us in ZooKeeper.
func (t *term) rule7StillOurs(answer Committed) bool { return t.renewedBy(answer) }

// hold is the moment at which a term is won, and its lease begins.
func (m *Machine) hold(t *term, breadcrumb *commitAnswer) {
	t.stage = held
	t.Crumb = breadcrumb.Stats[CrumbZnode]
	t.lease.renewalSent = breadcrumb.sentAt
	t.lease.renewedInZK = breadcrumb.sentAt
	m.extendLease(t, breadcrumb.sentAt)
}
