package writer

import (
	"testing"
	"time"

	"zkfc/lab"
)

func TestGapHandoverAndOverlap(t *testing.T) {
	a, b := &lab.Node{Name: "a"}, &lab.Node{Name: "b"}
	start := time.Now()
	at := func(ms int) time.Time { return start.Add(time.Duration(ms) * time.Millisecond) }
	ack := func(n *lab.Node, attempt, sent, done int) Ack {
		return Ack{Node: n, Attempt: attempt, Sent: at(sent), Done: at(done)}
	}
	for name, c := range map[string]struct {
		acks                   Acks
		gap, handover, overlap time.Duration
	}{
		"a clean failover": {Acks{ack(a, 0, 0, 1), ack(a, 1, 10, 11), ack(b, 9, 90, 111), ack(b, 10, 112, 113)}, 100, 100, 0},
		"there and back":   {Acks{ack(a, 0, 0, 1), ack(b, 5, 50, 51), ack(b, 6, 60, 61), ack(a, 20, 200, 201)}, 140, 50, 0},
		"a late answer":    {Acks{ack(a, 0, 0, 1), ack(b, 5, 50, 51), ack(a, 1, 10, 55), ack(b, 6, 60, 61)}, 50, 50, 0},
		"two writers":      {Acks{ack(a, 0, 0, 1), ack(b, 1, 10, 11), ack(a, 1, 20, 21), ack(b, 2, 30, 31)}, 10, 10, 9},
	} {
		handover, _ := c.acks.Handover(a, at(5))
		got := [3]time.Duration{c.acks.Gap(at(5)), handover, c.acks.Overlap()}
		if want := [3]time.Duration{c.gap * time.Millisecond, c.handover * time.Millisecond, c.overlap * time.Millisecond}; got != want {
			t.Errorf("%s: gap, handover and overlap are %v, want %v", name, got, want)
		}
	}
}
