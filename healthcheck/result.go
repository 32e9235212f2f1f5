// Package healthcheck decides whether this node may become active. Its checks
// run in the background, so that a promotion only reads their verdicts.
package healthcheck

import (
	"time"

	"zkfc/clock"
)

// Verdict is the outcome of a check. Only Pass allows a promotion.
type Verdict = clock.Verdict

// The verdicts. The zero value is Unknown.
const (
	Unknown = clock.Unknown
	Pass    = clock.Pass
	Fail    = clock.Fail
)

// The names that ha.promotion.checks takes.
const (
	CheckDNS   = "dns"
	CheckClock = "clock"
	CheckNone  = "none"
)

// Stable codes for metrics and the runbook. The clock's are in package clock.
const (
	CodeOpen           = "checks_ok"        // Every check passes.
	CodeDNSOK          = "dns_ok"           // The names resolve.
	CodeDNSUnconfirmed = "dns_unconfirmed"  // No server has answered yet.
	CodeDNSMissing     = "dns_name_missing" // This node's name does not exist.
	CodeDNSElsewhere   = "dns_wrong_host"   // This node's name leads to another host.
	CodeDNSReverse     = "dns_reverse"      // This node's address has no matching reverse record.
	CodeDNSQuorum      = "dns_journal"      // Too few JournalNodes' names resolve.
)

// Result is the state of one check.
type Result struct {
	Check    string
	Code     string
	Verdict  Verdict
	Detail   string    // One sentence: what was seen and, unless it passes, what to try.
	Since    time.Time // When this verdict began.
	Warnings []string  // Troubles that do not decide the verdict.
	Servers  []Server
	// ClockOffset is positive if this host is ahead. Only the clock check sets it, unless its verdict is Unknown.
	ClockOffset time.Duration
}

// Server describes one DNS or NTP server: its Address, whether it is OK, and a Detail.
type Server = clock.ServerStatus
