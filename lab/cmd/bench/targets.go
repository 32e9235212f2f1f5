package main

import (
	"fmt"
	"time"
)

// overFloor is how much longer than the floor's our median gap may be.
var overFloor = map[string]time.Duration{"kill": 25 * time.Millisecond, "planned": 15 * time.Millisecond, "backlog": 50 * time.Millisecond}

// leastRatio is how many times shorter than Apache's our median gap must be after a silent fault.
func leastRatio(c Case) float64 {
	if c.Row == "freeze" && c.Settings == "defaults" {
		return 15
	}
	return 5
}

// compare returns a line's ratio to Apache and its excess over the floor, and marks the one that misses its target.
func compare(c Case, apache, ours, direct samples) (ratio, excess string) {
	apacheGap, _ := spread(apache, gapOf)
	oursGap, _ := spread(ours, gapOf)
	floorGap, _ := spread(direct, gapOf)
	if oursGap > 0 && apacheGap > 0 {
		times := float64(apacheGap) / float64(oursGap)
		ratio = markIf(c.silent() && times < leastRatio(c), fmt.Sprintf("%.1f", times))
	}
	if oursGap > 0 && floorGap > 0 {
		excess = markIf(oursGap-floorGap > overFloor[c.Row], fmt.Sprintf("%+.0f ms", (oursGap-floorGap).Seconds()*1000))
	}
	return ratio, excess
}

func markIf(missed bool, figure string) string {
	if missed {
		return "**" + figure + ", missed**"
	}
	return figure
}
