package failover

import "fmt"

// Code is the stable name of a Reason: a metric label and a runbook anchor.
type Code string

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
const (
	CodeStarting      Code = "starting"
	CodeStandingBy    Code = "standing-by"
	CodeIncumbent     Code = "incumbent-first"
	CodeBetterStandby Code = "better-standby"
	CodePaused        Code = "paused"
	CodeTakingOver    Code = "taking-over"
	CodeAwaitingProof Code = "awaiting-proof"
	CodePromoting     Code = "promoting"
	CodeServing       Code = "serving"
	CodeNoSuccessor   Code = "no-successor"
	CodeDamped        Code = "damped"
	CodeSuspended     Code = "suspended"
	CodeNoTerm        Code = "active-without-term"
	CodeSteppingDown  Code = "stepping-down"
	CodeStopping      Code = "stopping"
)

// Why a node cannot be promoted.
const (
	CodeNameNodeDown      Code = "namenode-down"
	CodeNameNodeUnhealthy Code = "namenode-unhealthy"
	CodeObserver          Code = "observer"
	CodeNeverPromote      Code = "never-promote"
	CodeDrained           Code = "drained"
	CodeCeded             Code = "ceded"
	CodeBeingFenced       Code = "being-fenced"
	CodeZooKeeperLost     Code = "zookeeper-lost"
	CodeSharedDirLost     Code = "shared-dir-unreachable"
	CodeUnchecked         Code = "not-yet-checked"
	CodeDNS               Code = "dns"
	CodeClock             Code = "clock"
	CodeEditsDamaged      Code = "edits-damaged"
	CodeEditsDropped      Code = "shared-dir-dropped"
	CodeEditsDiverged     Code = "edits-diverged"
	CodeEditsGrowing      Code = "edits-still-growing"
)

// Why a takeover was given up.
const (
	CodeOutbid          Code = "outbid"
	CodeNoProof         Code = "no-proof"
	CodeBadBreadcrumb   Code = "bad-breadcrumb"
	CodeSlotUnreadable  Code = "slot-unreadable"
	CodePromotionFailed Code = "promotion-failed"
	CodeReplayShort     Code = "replay-incomplete"
)
