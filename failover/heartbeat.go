package failover

import (
	"fmt"
	"slices"
)

// heartbeat keeps this controller's member znode fresh.
type heartbeat struct {
	// joined: no other controller is running for this NameNode.
	joined    bool
	pending   uint64 // The Commit in flight; zero if there is none.
	sentAt    Instant
	sent      Member
	changedAt Instant // Since when the member has differed from what was sent.
	failed    bool

	lastOK      Instant // When the last heartbeat that committed was sent.
	streakSince Instant // Since when they have committed without a gap.

	twin      Stat // A member znode under our name from another host, as first seen.
	twinSince Instant
}

// online reports that our own heartbeats are committing, which no read can show.
func (f *facts) online() bool {
	if f.zk.session == 0 || f.beat.lastOK == 0 {
		return false
	}
	return !f.reached(f.beat.lastOK.Add(f.cfg.Interval() + f.cfg.CommitTimeout()))
}

// member is what this controller tells the others of itself.
func (m *Machine) member() Member {
	member := Member{
		Node: m.cfg.Node, Instance: m.cfg.Instance, Host: m.cfg.Host, Lease: m.cfg.Lease,
		NameNode: m.nn.state, Claims: m.claims(), Priority: m.cfg.Priority,
		SafeMode: m.fitness.SafeMode, Behind: m.fitness.Backlog >= behindTxns, Segment: m.fitness.Segment,
	}
	if t := m.role.stance().term; t != nil {
		member.Term = t.ID
	} else {
		member.Ready = !m.backingOff() && m.unready().None()
	}
	for _, fence := range m.fencers {
		member.Fencing = append(member.Fencing, fence.Node)
	}
	return member
}

// equal compares the fields that can change while a daemon runs.
func (a *Member) equal(b *Member) bool {
	sameRole := a.NameNode == b.NameNode && a.Term == b.Term && a.Claims == b.Claims
	sameRank := a.Ready == b.Ready && a.SafeMode == b.SafeMode && a.Behind == b.Behind
	return sameRole && sameRank && a.Segment == b.Segment && slices.Equal(a.Fencing, b.Fencing)
}

// claims reports whether the others should leave the role to this node.
func (m *Machine) claims() bool {
	t, suspended := m.role.stance().term, m.guard.suspended()
	switch {
	case m.nn.quiet():
		return t != nil // It is bidding.
	case t == nil && (m.nn.state == "" || suspended):
		// A restarted daemon may be about to adopt it. One that is still joining says so too, to peers that ask directly.
		return !m.reached(m.started.Add(m.cfg.Lease))
	case suspended:
		return t.stage != held || t.lease.runs(m.now) // It may be about to resume.
	case t == nil:
		return !m.backingOff() && m.fault() == "" // It is about to adopt it.
	}
	// Without ZooKeeper it cannot tell whether a standby is ready, so it lets them judge.
	return m.online() || m.fault() == ""
}

func (m *Machine) keepHeartbeat() {
	b := &m.beat
	if m.zk.session == 0 || b.pending != 0 {
		return
	}
	member := m.member()
	due := b.sentAt.Add(m.cfg.Interval())
	if b.failed {
		due = min(due, b.sentAt.Add(retryPause))
	}
	if !member.equal(&b.sent) {
		if b.changedAt == 0 {
			b.changedAt = m.now
		}
		due = min(due, b.changedAt.Add(announceDelay))
	}
	if b.sentAt != 0 && !m.reached(due) {
		m.wakeAt(due)
		return
	}
	if twin, found := m.twin(); found {
		m.watchTwin(twin)
		if !m.twinIsDead(twin) {
			return
		}
	}
	b.pending, b.sentAt, b.sent, b.changedAt = m.nextSerial(), m.now, member, 0
	m.do(Commit{b.pending, m.zk.session, m.heartbeatOps(member)})
}

func (f *facts) heartbeatOps(member Member) []Op {
	name := MemberPrefix + f.cfg.Node
	create := Op{Kind: Create, Znode: name, Member: &member}
	existing, exists := f.zk.view.Members[f.cfg.Node]
	switch {
	case !exists:
		return []Op{create}
	case existing.Owner == f.zk.session:
		return []Op{{Kind: Set, Znode: name, Version: -1, Member: &member}}
	}
	return []Op{{Kind: Delete, Znode: name, Version: existing.Version}, create}
}

// twin finds a heartbeat under our name that may be a living controller's. One from this
// host is not: there the daemon's own lock has shown that the znode's owner is gone.
func (f *facts) twin() (Znode[Member], bool) {
	if f.beat.joined {
		return Znode[Member]{}, false
	}
	existing, exists := f.zk.view.Members[f.cfg.Node]
	return existing, exists && existing.Owner != f.zk.session && existing.Value.Host != f.cfg.Host
}

// watchTwin ends this daemon if that heartbeat moves.
func (m *Machine) watchTwin(twin Znode[Member]) {
	b := &m.beat
	if b.twinSince == 0 {
		b.twin, b.twinSince = twin.Stat, m.now
	}
	if twin.Stat != b.twin {
		m.exit(fmt.Sprintf("another controller for %s is running on %s", m.cfg.Node, twin.Value.Host))
	}
	m.wakeAt(b.twinSince.Add(twin.Value.Lease))
}

// twinIsDead reports that the heartbeat has been still for its whole lease.
func (f *facts) twinIsDead(twin Znode[Member]) bool {
	return twin.Stat == f.beat.twin && f.reached(f.beat.twinSince.Add(twin.Value.Lease))
}

func (f *facts) noteHeartbeat(outcome Outcome) {
	b := &f.beat
	b.pending, b.failed = 0, outcome != Done
	if b.failed {
		return
	}
	if b.lastOK == 0 || f.now.Sub(b.lastOK) > f.cfg.Interval()*5/2 {
		b.streakSince = f.now
	}
	b.joined, b.lastOK = true, b.sentAt
}
