package failover

import (
	"slices"
	"time"
)

// campaign paces this node's bids.
type campaign struct {
	retryAt   Instant
	backoff   time.Duration
	openSince Instant // Since when nothing but a better standby has kept us from bidding.
}

// unready says why this node's NameNode could not be promoted now.
func (m *Machine) unready() Reason {
	switch n := &m.nn; {
	case m.requests.stopping != 0:
		return Because(CodeStopping, "the controller is stopping")
	case m.cfg.NeverPromote:
		return Because(CodeNeverPromote, "ha.failover.never-promote is set for %s", m.cfg.Node)
	case m.policy.Drained:
		return Because(CodeDrained, "%s is drained; `haadmin resume %[1]s` ends that", m.cfg.Node)
	case n.role == Gone || n.stopped || n.silent != "":
		return Because(CodeNameNodeDown, "the NameNode is down: %s", n.trouble())
	case n.role == Observer:
		return Because(CodeObserver, "the NameNode is an observer")
	case n.role == Active:
		return Because(CodeServing, "the NameNode is active already")
	case n.role != Standby || n.doubt || n.demoting:
		return Because(CodeStarting, "the NameNode has not yet answered as a standby")
	case !m.online() && m.justStarted():
		return Because(CodeStarting, "the first heartbeat has not yet reached ZooKeeper")
	case !m.online():
		return Because(CodeZooKeeperLost, "heartbeats to ZooKeeper are not committing")
	case !m.diskWorks() && m.disk.problem != "":
		return Because(CodeSharedDirLost, "the shared directory cannot be used: %s", m.disk.problem)
	case !m.diskWorks() && m.justStarted():
		return Because(CodeUnchecked, "the shared directory has not yet answered")
	case !m.diskWorks():
		return Because(CodeSharedDirLost, "the shared directory is not answering")
	case n.unhealthy != "":
		return Because(CodeNameNodeUnhealthy, "the NameNode is unhealthy: %s", n.unhealthy)
	case !m.fitness.Blocker.None():
		return m.fitness.Blocker
	case m.lockIsForeign() && !m.badCrumb().None(): // With the lock free it bids, so that the history shows the block.
		return m.badCrumb()
	case m.now < m.requests.cededUntil:
		return Because(CodeCeded, "%s asked this node to stay out of the election", m.requests.cededBy)
	}
	for _, cfg := range m.cfg.Peers {
		if word := m.latestWord(m.peers[cfg.Node]); word != nil && slices.Contains(word.Fencing, m.cfg.Node) {
			return Because(CodeBeingFenced, "%s is still running its fencing methods against this node", cfg.Node)
		}
	}
	return Reason{}
}

// considerBid starts a term if this node should have one, and otherwise says why not.
func (m *Machine) considerBid() Reason {
	if !m.nn.quiet() && m.nn.role != "" {
		return m.considerAdopting()
	}
	waitingSince := m.campaign.openSince
	m.campaign.openSince = 0
	cause, obstacle := m.vacancy()
	if m.requests.takeOver != nil && m.canDepose() {
		cause, obstacle = CausePlanned, Reason{}
	}
	if obstacle.Code == CodeStandingBy && m.roleIsFilled() {
		m.blocked, m.campaign.backoff = Reason{}, 0
	}
	m.due(m.requests.cededUntil)
	switch unready := m.unready(); {
	case !unready.None():
		return Because(unready.Code, "not a candidate: %s", unready.Sentence)
	case !m.due(m.campaign.retryAt) && !m.blocked.None():
		return m.blocked
	case !obstacle.None():
		return obstacle
	case m.policy.Paused && m.requests.takeOver == nil:
		return Because(CodePaused, "not taking over: failover is paused; `haadmin resume` ends that")
	}
	if m.campaign.openSince = waitingSince; waitingSince == 0 {
		m.campaign.openSince = m.now
	}
	if better := m.betterStandby(); better != "" && m.requests.takeOver == nil && !m.due(m.campaign.openSince.Add(preferenceWait)) {
		return Because(CodeBetterStandby, "letting %s go first: it is the better standby", better)
	}
	if m.due(m.campaign.retryAt) && m.canCommit() {
		m.bid(cause, false)
	}
	return Because(CodeTakingOver, "about to bid for the lock")
}

// roleIsFilled reports that the lock's holder has got as far as an active NameNode.
func (m *Machine) roleIsFilled() bool {
	p := m.peers[m.zk.view.Lock.Value.Node]
	return p != nil && (m.fresh(p) && p.member.NameNode == Active || p.probed() && p.probe.NameNode == Active)
}

// considerAdopting finds a term for a NameNode that is active without one: after
// an upgrade, a migration, or the death of daemon and guard. Gates do not apply,
// since they never demote.
func (m *Machine) considerAdopting() Reason {
	if m.mayAdopt() {
		m.bid(CauseAdopted, true)
	}
	if m.guard.suspended {
		return m.suspendedReason()
	}
	return Because(CodeNoTerm, "the NameNode is active without a term; it stays so until the lock can be had or another node takes it")
}

func (m *Machine) mayAdopt() bool {
	if !m.online() || !m.diskWorks() || !m.due(m.campaign.retryAt) || !m.canCommit() {
		return false
	}
	if m.requests.stopping != 0 && (!m.guard.armed || m.guard.leaving) {
		return false
	}
	if !m.guard.suspended {
		return !m.lockIsForeign() // It is the incumbent for whom the others wait.
	}
	_, obstacle := m.vacancy()
	return obstacle.None()
}

// considerRebid replaces a held term that has lost a witness, as when ZooKeeper is wiped.
func (m *Machine) considerRebid() {
	t := m.term
	if t.held() && (t.adopting || t.called) && (t.witnessLost || t.outbid || t.lockLost) && !m.nn.promoting && m.mayAdopt() {
		m.bid(CauseAdopted, true)
		m.term.prior, m.term.Unconfirmed, m.term.Verified = t, t.Unconfirmed, t.Verified
	}
}

func (m *Machine) bid(cause Cause, adopting bool) {
	epoch := max(m.disk.epoch, m.zk.view.record().Epoch)
	for _, other := range m.disk.others {
		epoch = max(epoch, other.Slot.Epoch)
	}
	t := &term{
		ID: m.newTermID(), Epoch: epoch + 1, Cause: cause, Lease: m.recordedLease(),
		session: m.zk.session, began: m.now, markedAt: m.now, adopting: adopting,
		guarded: m.cfg.FileJournal && m.nn.signalable, inquiries: map[string]*inquiry{},
	}
	t.report = Transition{From: m.formerHolder(), To: m.cfg.Node, Epoch: t.Epoch, Cause: cause}
	if request := m.requests.takeOver; request != nil {
		t.report.By = request.By
	}
	m.term, m.campaign.openSince = t, 0
	m.takeLock(t)
}

func (m *Machine) formerHolder() string {
	if crumb := m.zk.view.Crumb; crumb != nil {
		return crumb.Value.Node
	}
	if m.zk.lastHolder != "" {
		return m.zk.lastHolder
	}
	return m.zk.view.record().Node
}

// betterStandby names a ready peer that should be preferred. It only gets a head
// start, so no preference can deadlock an election.
func (m *Machine) betterStandby() string {
	rank := func(member Member) []int {
		return []int{zeroIf(member.SafeMode), member.Priority, zeroIf(member.Behind)}
	}
	own := rank(m.member())
	for _, cfg := range m.cfg.Peers {
		if p := m.peers[cfg.Node]; m.fresh(p) && p.member.Ready && slices.Compare(rank(p.member), own) > 0 {
			return cfg.Node
		}
	}
	return ""
}

func zeroIf(drawback bool) int {
	if drawback {
		return 0
	}
	return 1
}
