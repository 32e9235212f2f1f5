package wait

import (
	"context"
	"fmt"
	"time"
)

// Timeout is a limit together with the setting that it came from.
type Timeout struct {
	Key      string
	Duration time.Duration // Zero or less: no limit.
}

// Context bounds ctx. On expiry its cause, which calls report, is a *TimeoutError.
func (t Timeout) Context(ctx context.Context) (context.Context, context.CancelFunc) {
	if t.Duration <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, t.Duration, &TimeoutError{t})
}

// TimeoutError reports an expired Timeout. It matches context.DeadlineExceeded.
type TimeoutError struct{ Limit Timeout }

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("timed out after %v (%s)", e.Limit.Duration, e.Limit.Key)
}

func (e *TimeoutError) Unwrap() error { return context.DeadlineExceeded }
