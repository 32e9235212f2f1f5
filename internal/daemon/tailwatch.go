package daemon

import "time"

const (
	// worthCatchingUp is the backlog whose replay would be felt, at some tens of milliseconds.
	worthCatchingUp = 25_000
	// worthRolling is the length of the open segment whose replay takes a few milliseconds.
	worthRolling = 1_000
	rollInterval = 2 * time.Second
	// tailEnded is how long the standby's txid must stand still. It moves once per segment, and a short one loads in far less.
	tailEnded = 200 * time.Millisecond
)

type catchUpStep int

const (
	keepWaiting catchUpStep = iota
	rollLog
	handOver
)

// tailWatch decides when a planned failover has gained all that it can from waiting. When its timer
// fires, a standby loads the segments that are finished by then; its promotion must load the rest.
type tailWatch struct {
	open, lastFinished int64 // The first txids of the segments that our last two rolls began.
	rolledAt           time.Time
	applied            int64
	appliedAt          time.Time // When applied last moved.
	looked             bool
}

func (w *tailWatch) decide(now time.Time, written, applied int64) catchUpStep {
	if w.looked && applied != w.applied {
		w.appliedAt = now
	}
	w.applied, w.looked = applied, true
	loadedAllBefore := func(segment int64) bool { return segment != 0 && applied >= segment-1 }
	still := now.Sub(w.appliedAt)
	switch {
	case loadedAllBefore(w.open):
		return handOver
	// The last roll may have come just too late for this tail. While one runs, even a small backlog is many segments to open.
	case still >= tailEnded && (loadedAllBefore(w.lastFinished) || written-applied < worthCatchingUp):
		return handOver
	// A roll during a tail would only give the promotion one more segment to open.
	case min(still, now.Sub(w.rolledAt)) >= rollInterval && written-w.open >= worthRolling:
		return rollLog
	}
	return keepWaiting
}

func (w *tailWatch) rolled(now time.Time, segment int64) {
	w.open, w.lastFinished, w.rolledAt = segment, w.open, now
}
