package failover

import (
	"fmt"
	"time"
)

// stage is how far a term has come.
type stage int

const (
	locking    stage = iota // Taking the lock, and with it the ZooKeeper witness [1].
	barring                 // Writing our epoch into the shared directory [2].
	proving                 // Getting the proofs, then writing the breadcrumb [7].
	verifying               // The term is held from here on, and renews its lease.
	promoting               // Arming the guard, then the one transitionToActive.
	confirming              // Checking that the NameNode replayed everything.
	serving
)

// Tenure is the part of a term that the guard keeps, so that a restarted daemon can continue it.
type Tenure struct {
	ID       string `json:"id"`
	Epoch    uint64 `json:"epoch"`
	Witness  Stat   `json:"witness"` // The term znode, as we last wrote it.
	LockZxid int64  `json:"lock_zxid"`
	Crumb    Stat   `json:"crumb"`
	Cause    Cause  `json:"cause"`
	// Lease is the length that the slot records, which a restarted daemon's setting may not match [13].
	Lease time.Duration `json:"lease_ns"`
	// Promoting: the transitionToActive may have been sent, and has not been seen to land.
	Promoting bool    `json:"promoting"`
	Since     Instant `json:"since"`
	// Unconfirmed is set from the check of the log until the NameNode is seen to have replayed it up to Verified.
	Unconfirmed bool   `json:"unconfirmed,omitzero"`
	Verified    LogEnd `json:"verified,omitzero"`
}

// term is one unbroken tenure of the lock. It is never revived [6].
type term struct {
	Tenure
	stage    stage
	session  int64
	began    Instant
	adopting bool  // The NameNode was active before the bid; such a term never promotes.
	guarded  bool  // Its slot has promised the guard.
	prior    *term // The held term that this one replaces, and that renews until this one is held.

	// The ZooKeeper witness.
	predecessor  TermRecord
	witnessSince Instant // When we first saw the value that our bid overwrote.
	seenInView   bool
	refused      bool
	witnessLost  bool
	lockLost     bool
	renewalSent  Instant
	renewedInZK  Instant // When the last renewal that committed was sent.

	// The shared-directory witness.
	barredAt  Instant                 // When our epoch was first known to be the highest.
	final     map[string]slotSighting // The slots as read after our write.
	hardBar   bool                    // That write forbade older terms to renew.
	outbid    bool                    // Some slot has a higher epoch.
	contested bool                    // And that node has not given up, or has served since.

	deadline   Instant
	regainedAt Instant // When the lease last began after a gap.

	inquiries map[string]*inquiry
	proved    bool
	provedAt  Instant
	edits     preparation
	called    bool
	confirm   pacing

	report   Transition
	markedAt Instant
}

// pacing keeps one call in flight, with a pause after each that failed.
type pacing struct {
	busy    bool
	retryAt Instant
}

func (t *term) held() bool { return t.stage >= verifying }

// heldTerm is the term that the NameNode's lease comes from, if any.
func (m *Machine) heldTerm() *term {
	if t := m.term; t != nil && !t.held() {
		return t.prior
	}
	return m.term
}

// mark closes a phase of the report.
func (t *term) mark(now Instant, phase string) {
	t.report.Phases = append(t.report.Phases, Phase{phase, now.Sub(t.markedAt)})
	t.markedAt = now
}

// renewed extends the lease, counting from when the renewal was sent [3].
func (m *Machine) renewed(t *term, sent Instant) {
	if t.Lease < m.cfg.Lease {
		return // A successor would wait only as long as the slot says.
	}
	if m.now >= t.deadline {
		t.regainedAt = m.now
	}
	t.deadline = max(t.deadline, sent.Add(m.cfg.Lease-margin(m.cfg.Lease)))
}

// reviewTerm ends a term that has lost its point.
func (m *Machine) reviewTerm() {
	t := m.term
	if t == nil || m.down != nil {
		return
	}
	m.reviewWitness(t)
	uncommitted := !t.adopting && !t.called
	switch {
	case !uncommitted && m.nn.quiet():
		m.loseNameNode(CauseDemoted)
	case !t.held() && t.session != m.zk.session:
		m.withdraw(Because(CodeZooKeeperLost, "the ZooKeeper session ended during the takeover"))
	case (!t.held() || uncommitted) && (t.witnessLost || t.lockLost || t.outbid):
		m.withdraw(Because(CodeOutbid, "another controller bid for the role at the same time"))
	case uncommitted && !m.unready().None():
		m.withdraw(m.unready())
	}
}

// loseNameNode ends the term of a NameNode that has exited, or that someone else demoted.
func (m *Machine) loseNameNode(cause Cause) {
	t := m.term
	switch {
	case t.stage == serving || t.adopting:
		m.beginStepDown(cause, "", false)
	case cause == CauseExited:
		m.block(Because(CodePromotionFailed, "the NameNode exited during the takeover; its log says why"))
	default:
		m.block(Because(CodePromotionFailed, "the NameNode is standby again after its promotion"))
	}
}

// withdraw gives up a bid for a reason that may pass in a moment.
func (m *Machine) withdraw(why Reason) {
	m.campaign.retryAt = m.now.Add(retryPause)
	m.reason = why
	if m.term.prior != nil {
		m.campaign.retryAt = m.now.Add(m.cfg.Interval())
	}
	m.abandonBid()
}

// abandonBid goes back to the term that the bid was to replace, which may still have a witness.
func (m *Machine) abandonBid() {
	prior := m.term.prior
	m.endTerm(m.term.Cause)
	m.term = prior
}

// block gives up a takeover that cannot succeed as things stand. The lock goes
// back, so that a node that is better placed can try.
func (m *Machine) block(why Reason) {
	t := m.term
	t.report.Result, t.report.Reason = Blocked, why
	m.do(Report{t.report})
	m.blocked = why
	m.campaign.backoff = min(max(2*m.campaign.backoff, firstBackoff), maxBackoff)
	m.campaign.retryAt = m.now.Add(m.campaign.backoff)
	m.answerTakeOver(why)
	m.abandonBid()
}

func (m *Machine) endTerm(cause Cause) {
	if t := m.term; t != nil && len(m.fencers) > 0 {
		m.do(CancelFences{t.ID})
	}
	m.term, m.lastEnd = nil, cause
}

func (m *Machine) newTermID() string { return fmt.Sprintf("%s-%d", m.cfg.Instance, m.nextSerial()) }
