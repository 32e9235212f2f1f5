// Package clock gives the monotonic time that leases run on. The check of the
// wall clock is in clock/ntp.
package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Instant is a reading of CLOCK_BOOTTIME in nanoseconds. It never steps, it
// counts time spent suspended, and every process on a host shares it, so the
// daemon can hand a deadline to the guard. The zero Instant means "never happened".
type Instant int64

// Now reads the monotonic clock.
func Now() Instant {
	var ts unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &ts); err != nil {
		panic("reading CLOCK_BOOTTIME: " + err.Error()) // No lease is safe without it.
	}
	return Instant(ts.Nano())
}

// Add returns the instant d after i.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d) }

// Sub returns the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration { return time.Duration(i - earlier) }
