package ntp

import (
	"fmt"
	"math"
	"time"

	"zkfc/clock"
)

// driftDivisor allows the local oscillator to be off by 100 parts in a million.
const driftDivisor = 10_000

// reading is both local clocks at one moment.
type reading struct {
	at   clock.Instant
	wall time.Time
}

func readClocks() reading {
	for {
		// A pause between the two clocks would pass for a step.
		before, wall, after := clock.Now(), time.Now(), clock.Now()
		if after.Sub(before) < time.Millisecond {
			return reading{at: after, wall: wall.Round(0)}
		}
	}
}

// stepSince returns how far the wall clock has jumped since the earlier reading.
func (r reading) stepSince(earlier reading) time.Duration {
	return r.wall.Sub(earlier.wall) - r.at.Sub(earlier.at)
}

// sample is one comparison with a reference. Being tied to the monotonic clock,
// it stays true when the wall clock is stepped, and so shows the step.
type sample struct {
	taken reading
	estimate
}

func (s sample) exists() bool { return s.taken.at != 0 }

// at carries the sample forward. One that does not exist says nothing.
func (s sample) at(now reading) estimate {
	if !s.exists() {
		return estimate{bound: math.MaxInt64}
	}
	return estimate{
		offset: s.offset + now.stepSince(s.taken),
		bound:  s.bound + now.at.Sub(s.taken.at)/driftDivisor,
	}
}

// estimate says that this host is ahead by offset, give or take bound.
type estimate struct{ offset, bound time.Duration }

// judge is Unknown when the limit lies within the error bound.
func (e estimate) judge(limit time.Duration) Verdict {
	switch {
	case e.offset.Abs() <= limit-e.bound:
		return Pass
	case e.offset.Abs()-e.bound > limit:
		return Fail
	}
	return Unknown
}

func (e estimate) String() string {
	direction := "ahead of"
	if e.offset < 0 {
		direction = "behind"
	}
	return fmt.Sprintf("%v (±%v) %s", e.offset.Abs().Round(time.Millisecond), e.bound.Round(time.Millisecond), direction)
}
