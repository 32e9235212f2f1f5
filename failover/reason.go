package failover

import (
	"fmt"

	"zkfc/internal/codes"
)

// Code is the stable name of a Reason: a metric label and a runbook anchor.
// Each is defined in internal/codes, with its level, meaning and remedy. Its text, as logs and
// transcripts show it, can differ from its name here: CodeIncumbent is "incumbent-first".
type Code = codes.Code

// Reason says why the controller does what it does, or does nothing.
type Reason struct {
	Code     Code   `json:"code"`
	Sentence string `json:"sentence"`
}

// None reports whether r is the zero Reason.
func (r Reason) None() bool { return r.Code == "" }

// Because builds a Reason.
func Because(code Code, format string, args ...any) Reason {
	return Reason{code, fmt.Sprintf(format, args...)}
}

// What the controller is doing.
var (
	CodeStarting      = codes.Starting
	CodeStandingBy    = codes.StandingBy
	CodeIncumbent     = codes.Incumbent
	CodeBetterStandby = codes.BetterStandby
	CodePaused        = codes.Paused
	CodeTakingOver    = codes.TakingOver
	CodeAwaitingProof = codes.AwaitingProof
	CodePromoting     = codes.Promoting
	CodeServing       = codes.Serving
	CodeNoSuccessor   = codes.NoSuccessor
	CodeDamped        = codes.Damped
	CodeSuspended     = codes.Suspended
	CodeNoTerm        = codes.NoTerm
	CodeSteppingDown  = codes.SteppingDown
	CodeStopping      = codes.Stopping
)

// Why a node cannot be promoted.
var (
	CodeNameNodeDown      = codes.NameNodeDown
	CodeNameNodeUnhealthy = codes.NameNodeUnhealthy
	CodeObserver          = codes.Observer
	CodeNeverPromote      = codes.NeverPromote
	CodeDrained           = codes.Drained
	CodeCeded             = codes.Ceded
	CodeBeingFenced       = codes.BeingFenced
	CodeZooKeeperLost     = codes.ZooKeeperLost
	CodeSharedDirLost     = codes.SharedDirLost
	CodeUnchecked         = codes.Unchecked
	CodeDNS               = codes.DNS
	CodeClock             = codes.Clock
	CodeEditsDamaged      = codes.EditsDamaged
	CodeEditsDropped      = codes.EditsDropped
	CodeEditsDiverged     = codes.EditsDiverged
	CodeEditsGrowing      = codes.EditsGrowing
)

// Why a takeover was given up.
var (
	CodeOutbid          = codes.Outbid
	CodeNoProof         = codes.NoProof
	CodeBadBreadcrumb   = codes.BadBreadcrumb
	CodeSlotUnreadable  = codes.SlotUnreadable
	CodePromotionFailed = codes.PromotionFailed
	CodeReplayShort     = codes.ReplayShort
)
