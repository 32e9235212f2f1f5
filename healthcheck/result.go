// Package healthcheck decides whether this node may become active. Its checks
// run in the background, so that a promotion only reads their verdicts.
package healthcheck

import (
	"time"

	"zkfc/clock/ntp"
	"zkfc/internal/codes"
)

// Verdict is the outcome of a check. Only Pass allows a promotion.
type Verdict = ntp.Verdict

// The verdicts. The zero value is Unknown.
const (
	Unknown = ntp.Unknown
	Pass    = ntp.Pass
	Fail    = ntp.Fail
)

// The names of the checks.
const (
	CheckDNS   = "dns"
	CheckClock = "clock"
)

// The codes of a Result, beside those of the clock. The runbook explains each.
var (
	CodeOpen           = codes.ChecksOK
	CodeDNSOK          = codes.DNSOK
	CodeDNSUnconfirmed = codes.DNSUnconfirmed
	CodeDNSMissing     = codes.DNSMissing
	CodeDNSElsewhere   = codes.DNSElsewhere
	CodeDNSReverse     = codes.DNSReverse
	CodeDNSQuorum      = codes.DNSQuorum
)

// Result is the state of one check.
type Result struct {
	Check    string
	Code     codes.Code
	Verdict  Verdict
	Detail   string    // One sentence: what was seen and, unless it passes, what to try.
	Since    time.Time // When this verdict began.
	Warnings []string  // Troubles that do not decide the verdict.
	// ClockOffset is positive if this host is ahead. Only the clock check sets it, unless its verdict is Unknown.
	ClockOffset time.Duration
}
