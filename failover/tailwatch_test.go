package failover

import (
	"testing"
	"time"
)

func TestACatchUpEndsWithTheStandbysTail(t *testing.T) {
	const million = 1_000_000
	const keepWaiting, rollLog, handOver = "wait", "roll", "hand over"
	type look struct {
		ms, written, applied int64
		want                 string
	}
	for name, looks := range map[string][]look{
		"a small backlog costs no wait": {{0, 24_000, 10, handOver}},
		"the short segments are loaded too": {
			{0, million, 10, rollLog}, {1000, million + 5000, 10, keepWaiting}, {2000, million + 6000, 10, rollLog},
			{4000, million + 6900, 10, keepWaiting}, {5000, million + 7100, 10, rollLog},
			{60_000, million + 7500, million, keepWaiting}, {60_050, million + 7510, million + 6000, keepWaiting},
			{60_100, million + 7520, million + 7100, handOver},
		},
		"no roll falls inside a long tail": {
			{0, million, 10, rollLog}, {1500, 2 * million, 300_000, keepWaiting}, {3000, 3 * million, 600_000, keepWaiting},
			{4500, 4 * million, million, handOver},
		},
		"the last roll came too late": {
			{0, million, 10, rollLog}, {2000, 2 * million, 10, rollLog},
			{3000, 2 * million, million, keepWaiting}, {3200, 2 * million, million, handOver},
		},
		"a tail that began before the first roll is not enough": {
			{0, million, 10, rollLog}, {500, million + 100, 900_000, keepWaiting}, {1000, million + 200, 900_000, keepWaiting},
			{9000, million + 2000, 900_000, rollLog}, {61_000, million + 2500, million + 2000, handOver},
		},
		"unless it leaves little": {
			{0, million, 10, rollLog}, {500, million + 100, 990_000, keepWaiting}, {700, million + 140, 990_000, handOver},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var watch tailWatch
			for _, l := range looks {
				now := Instant(1).Add(time.Duration(l.ms) * time.Millisecond)
				watch.looked(now, l.written, l.applied)
				got := keepWaiting
				if watch.hasGainedAll(now) {
					got = handOver
				} else if watch.isWorthARoll(now) {
					got = rollLog
				}
				if got != l.want {
					t.Fatalf("at %d ms the step is %q, want %q", l.ms, got, l.want)
				}
				if l.want == rollLog {
					watch.rolled(now, l.written+1)
				}
			}
		})
	}
}
