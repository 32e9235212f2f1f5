package failover

import "time"

// Cause is why a term ended, and so why the next began.
type Cause string

// The causes.
const (
	CauseVacant       Cause = "no-active"
	CauseExited       Cause = "namenode-exited"
	CauseFrozen       Cause = "namenode-frozen"
	CauseUnresponsive Cause = "namenode-unresponsive"
	CauseUnhealthy    Cause = "namenode-unhealthy"
	CauseMountHung    Cause = "shared-dir-hung"
	CauseHostSilent   Cause = "host-silent"
	CausePlanned      Cause = "planned"
	CauseShutdown     Cause = "controller-stopped"
	CauseDeposed      Cause = "deposed"
	CauseDemoted      Cause = "demoted"
	CauseSuperseded   Cause = "superseded"
	CauseBadPromotion Cause = "promotion-failed"
	CauseAdopted      Cause = "already-active"
)

// slow causes may be load that would follow the role to the next node.
func (c Cause) slow() bool { return c == CauseUnresponsive || c == CauseUnhealthy }

// Proof is how a successor knows that a NameNode can acknowledge no more writes.
type Proof string

// The proofs.
const (
	ProofReleased     Proof = "released"
	ProofDemoted      Proof = "demoted"
	ProofJournalEpoch Proof = "journal-epoch"
	ProofLeaseLapsed  Proof = "lease-lapsed"
	ProofFenced       Proof = "fenced"
	ProofExited       Proof = "exited"
	ProofOperator     Proof = "assumed-fenced"
)

// Result is how a Transition ended.
type Result string

// The results.
const (
	Promoted    Result = "promoted"
	Adopted     Result = "adopted"
	Blocked     Result = "blocked"
	SteppedDown Result = "stepped-down"
)

// Transition is one change of role, or one attempt at it.
type Transition struct {
	Result Result           `json:"result"`
	From   string           `json:"from,omitempty"`
	To     string           `json:"to,omitempty"`
	Epoch  uint64           `json:"epoch"`
	Cause  Cause            `json:"cause"`
	By     string           `json:"by,omitempty"` // Who asked, if anyone did.
	Proofs map[string]Proof `json:"proofs,omitempty"`
	Reason Reason           `json:"reason"`
	// The transactions replayed during promotion; both zero if none were, or on JournalNodes.
	FirstTxid int64   `json:"first_txid,omitempty"`
	LastTxid  int64   `json:"last_txid,omitempty"`
	Phases    []Phase `json:"phases,omitempty"`
}

// Phase is one timed step of a Transition: lock, bar, proof, verify, promote, confirm, or step-down.
type Phase struct {
	Name string        `json:"name"`
	Took time.Duration `json:"took_ns"`
}

// Took is the sum of the phases.
func (t Transition) Took() time.Duration {
	var total time.Duration
	for _, phase := range t.Phases {
		total += phase.Took
	}
	return total
}
