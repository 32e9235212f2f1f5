package failover

import (
	"fmt"
	"slices"
	"strings"
	"time"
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

// term is one unbroken tenure of the lock, from the bid to the release. It passes from
// role to role, and is never revived [6].
type term struct {
	Tenure
	stage       stage
	lease       lease
	proved      bool       // Its bid has a proof against every suspect.
	guarded     bool       // Its slot has promised the guard.
	predecessor TermRecord // What the term znode said before our bid.

	confirmation pacing // The check of the replay.

	report   Transition // Grows into the history's entry.
	markedAt Instant
}

// stage is how far a term has come with the witnesses.
type stage int

const (
	locking stage = iota // Taking the lock, and with it the term znode [1].
	barring              // Writing our epoch into the shared directory [2].
	proving              // Getting the proofs, then writing the breadcrumb [7].
	held                 // The term is won, and renews its lease.
)

// endTerm notes why the role was given up. The term is nil if the NameNode had none.
func (m *Machine) endTerm(t *term, cause Cause) {
	if t != nil && len(m.fencers) > 0 {
		m.do(CancelFences{t.ID})
	}
	m.lastEnd = cause
}

// mark closes a phase of the report.
func (t *term) mark(now Instant, phase string) {
	t.report.Phases = append(t.report.Phases, Phase{phase, now.Sub(t.markedAt)})
	t.markedAt = now
}

// provedBy lists the nodes against which the term holds that proof.
func (t *term) provedBy(proof Proof) []string {
	return slices.DeleteFunc(sortedKeys(t.report.Proofs), func(node string) bool { return t.report.Proofs[node] != proof })
}

func (t *term) biddingReason() Reason {
	return Because(CodeTakingOver, "bidding for epoch %d (%s)", t.Epoch, t.Cause)
}

func (t *term) provedReason() Reason {
	return Because(CodeTakingOver, "taking over in epoch %d: %s", t.Epoch, describeProofs(t.report.Proofs))
}

func describeProofs(proofs map[string]Proof) string {
	if len(proofs) == 0 {
		return "no other NameNode can be active"
	}
	var parts []string
	for _, node := range sortedKeys(proofs) {
		parts = append(parts, fmt.Sprintf("%s %s", node, proofs[node]))
	}
	return strings.Join(parts, ", ")
}
