// Package wait holds the ways to wait under a context: a sleep that the context
// cuts short, and a time limit that names its setting.
package wait

import (
	"context"
	"time"
)

// For waits for the time, or for wake, which may be nil. It reports false if ctx ended first.
func For(ctx context.Context, duration time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Nudge wakes whoever waits on a channel of capacity one, now or next.
func Nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
