package failover

import (
	"fmt"
	"slices"
)

// heartbeat keeps this controller's member znode fresh.
type heartbeat struct {
	// joined: no other controller is running for this NameNode. Until then nothing is touched.
	joined    bool
	pending   uint64
	sentAt    Instant
	sent      Member
	changedAt Instant // Since when the member has differed from what was sent.
	failed    bool

	lastOK      Instant // When the last heartbeat that committed was sent.
	streakSince Instant // Since when they have committed without a gap.

	twin      Stat // A member znode under our name from another host.
	twinSince Instant
}

// online reports that our own heartbeats are committing, which no read can show.
func (m *Machine) online() bool {
	return m.zk.session != 0 && m.beat.lastOK != 0 &&
		m.now < m.beat.lastOK.Add(m.cfg.Interval()+m.cfg.CommitTimeout())
}

func (m *Machine) member() Member {
	member := Member{
		Node: m.cfg.Node, Instance: m.cfg.Instance, Host: m.cfg.Host, Lease: m.cfg.Lease,
		NameNode: m.nn.role, Claims: m.claims(), Priority: m.cfg.Priority,
		Ready:    m.term == nil && m.unready().None() && m.now >= m.campaign.retryAt,
		SafeMode: m.fitness.SafeMode, Behind: m.fitness.Backlog >= behindTxns, Segment: m.fitness.Segment,
	}
	if m.term != nil {
		member.Term = m.term.ID
	}
	for _, fence := range m.fencers {
		member.Fencing = append(member.Fencing, fence.Node)
	}
	return member
}

// equal compares the fields that can change while a daemon runs.
func (a *Member) equal(b *Member) bool {
	return a.NameNode == b.NameNode && a.Term == b.Term && a.Claims == b.Claims && a.Ready == b.Ready &&
		a.SafeMode == b.SafeMode && a.Behind == b.Behind && a.Segment == b.Segment && slices.Equal(a.Fencing, b.Fencing)
}

// claims reports whether the others should leave the role to this node.
func (m *Machine) claims() bool {
	t := m.term
	switch {
	case m.nn.quiet():
		return t != nil
	case t == nil && (m.nn.role == "" || m.guard.suspended):
		return m.now < m.started.Add(m.cfg.Lease) // A restarted daemon may be about to adopt it.
	case m.guard.suspended:
		return !t.held() || m.now < t.deadline
	case t == nil:
		return m.now >= m.campaign.retryAt && m.fault() == ""
	}
	// Without ZooKeeper it cannot tell whether a standby is ready, so it lets them judge.
	return m.online() || m.fault() == ""
}

func (m *Machine) keepHeartbeat() {
	b := &m.beat
	if m.zk.session == 0 || b.pending != 0 || m.requests.exited {
		return
	}
	member := m.member()
	next := b.sentAt.Add(m.cfg.Interval())
	if b.failed {
		next = min(next, b.sentAt.Add(retryPause))
	}
	if !member.equal(&b.sent) {
		if b.changedAt == 0 {
			b.changedAt = m.now
		}
		next = min(next, b.changedAt.Add(announceDelay))
	}
	if b.sentAt != 0 && !m.due(next) {
		return
	}
	ops := m.heartbeatOps(member)
	if ops == nil {
		return
	}
	b.pending, b.sentAt, b.sent, b.changedAt = m.nextSerial(), m.now, member, 0
	m.do(Commit{b.pending, m.zk.session, ops})
}

func (m *Machine) heartbeatOps(member Member) []Op {
	name := MemberPrefix + m.cfg.Node
	create := Op{Kind: Create, Znode: name, Member: &member}
	existing, exists := m.zk.view.Members[m.cfg.Node]
	switch {
	case !exists:
		return []Op{create}
	case existing.Owner == m.zk.session:
		return []Op{{Kind: Set, Znode: name, Version: -1, Member: &member}}
	case !m.beat.joined && existing.Value.Host != m.cfg.Host && !m.twinIsDead(existing):
		return nil
	}
	// On this host the daemon's own lock has shown that the znode's owner is gone.
	return []Op{{Kind: Delete, Znode: name, Version: existing.Version}, create}
}

func (m *Machine) twinIsDead(twin Znode[Member]) bool {
	b := &m.beat
	if b.twinSince == 0 {
		b.twin, b.twinSince = twin.Stat, m.now
	}
	if twin.Stat != b.twin {
		m.exit(fmt.Sprintf("another controller for %s is running on %s", m.cfg.Node, twin.Value.Host))
		return false
	}
	return m.due(b.twinSince.Add(twin.Value.Lease))
}

func (m *Machine) heartbeatCommitted(outcome Outcome) {
	b := &m.beat
	b.pending, b.failed = 0, outcome != Done
	if b.failed {
		return
	}
	if b.lastOK == 0 || m.now.Sub(b.lastOK) > m.cfg.Interval()*5/2 {
		b.streakSince = m.now
	}
	b.joined, b.lastOK = true, b.sentAt
}

func (m *Machine) notJoined() Reason {
	if m.zk.session == 0 && m.justStarted() {
		return Because(CodeStarting, "connecting to ZooKeeper")
	}
	if m.zk.session == 0 {
		return Because(CodeZooKeeperLost, "waiting for a ZooKeeper session before doing anything")
	}
	return Because(CodeStarting, "making sure that no other controller is running for %s", m.cfg.Node)
}
