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
	Bound    time.Duration // The true offset is within this of Offset.
	Warnings []string
	Servers  []ServerStatus
}

// ServerStatus describes one NTP server.
type ServerStatus struct {
	Address string
	OK      bool // Its latest answer was usable.
	Detail  string
}
