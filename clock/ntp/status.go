// Package ntp measures how far this host's wall clock is from everyone else's.
package ntp

import (
	"time"

	"zkfc/internal/codes"
)

// Verdict is the outcome of a check. The zero value is Unknown, never Pass.
type Verdict int

// The verdicts.
const (
	Unknown Verdict = iota
	Pass
	Fail
)

func (v Verdict) String() string { return [...]string{"unknown", "pass", "fail"}[v] }

// The codes of a Status. The runbook explains each.
var (
	CodeOK          = codes.ClockOK
	CodeHoldover    = codes.ClockHoldover
	CodeZooKeeper   = codes.ClockZooKeeper
	CodeSkewed      = codes.ClockSkewed
	CodeUnconfirmed = codes.ClockUnconfirmed
)

// Status is what is known of the wall clock at one moment.
type Status struct {
	Code     codes.Code
	Verdict  Verdict
	Detail   string
	Offset   time.Duration // Positive if this host is ahead. Not set when the verdict is Unknown.
	Warnings []string
}
