package failover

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

// tailWatch tells when a planned failover has gained all that it can from waiting. When its timer
// fires, a standby loads the segments that are finished by then; its promotion must load the rest.
type tailWatch struct {
	open, lastFinished int64 // The first txids of the segments that our last two rolls began.
	rolledAt           Instant

	hasLooked        bool
	written, applied int64
	appliedAt        Instant // When applied last moved.
}

func (w *tailWatch) looked(now Instant, written, applied int64) {
	if w.hasLooked && applied != w.applied {
		w.appliedAt = now
	}
	w.hasLooked, w.written, w.applied = true, written, applied
}

func (w *tailWatch) rolled(now Instant, segment int64) {
	w.open, w.lastFinished, w.rolledAt = segment, w.open, now
}

func (w *tailWatch) backlog() int64 { return w.written - w.applied }

func (w *tailWatch) loadedAllBefore(segment int64) bool {
	return segment != 0 && w.applied >= segment-1
}

func (w *tailWatch) hasGainedAll(now Instant) bool {
	if w.loadedAllBefore(w.open) {
		return true
	}
	if happenedWithin(tailEnded, w.appliedAt, now) {
		return false // While a tail runs, even a small backlog is many segments to open.
	}
	// The last roll may have come just too late for this tail, and the next tail is far off.
	return w.loadedAllBefore(w.lastFinished) || w.backlog() < worthCatchingUp
}

func (w *tailWatch) isWorthARoll(now Instant) bool {
	// A roll during a tail would only give the promotion one more segment to open.
	tooSoon := happenedWithin(rollInterval, max(w.appliedAt, w.rolledAt), now)
	return !tooSoon && w.written-w.open >= worthRolling
}

// happenedWithin is false for the zero Instant, however young the clock is.
func happenedWithin(span time.Duration, at, now Instant) bool { return at != 0 && now.Sub(at) < span }
