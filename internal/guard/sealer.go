package guard

import (
	"errors"
	"os/signal"
	"time"

	"zkfc/internal/process"
)

const (
	// sealerName must not contain "zkfc", so that pkill misses it.
	sealerName = "nn-sealer"
	// sealerPause spaces the starts of sealers that keep dying.
	sealerPause = time.Second
	// A sealer tries this often to finish its work.
	sealAttempts = 100
	sealPause    = 10 * time.Millisecond
)

// sealer is the guard's hold on the process that seals the target if the guard dies.
// The kernel then stops the target, but only a process can seal it.
type sealer struct {
	child     *child
	startedAt time.Time
}

// ensure starts one unless there is one. A failure is met again at a later call.
func (s *sealer) ensure() {
	if s.child != nil && s.child.hasEnded() {
		s.child.link.close()
		s.child = nil
	}
	if s.child == nil && time.Since(s.startedAt) >= sealerPause {
		s.child, _ = spawn(roleSealer)
		s.startedAt = time.Now()
	}
}

// runSealer is the whole life of that process.
func runSealer(guard *link) (int, error) {
	signal.Ignore(forwardedSignals...)
	signal.Ignore(crashSignals...)
	<-guard.in // The guard sends nothing, so this is its end.
	var err error
	for range sealAttempts {
		if _, err = SealAbandoned(); err == nil {
			return 0, nil
		}
		time.Sleep(sealPause)
	}
	return 1, err
}

// SealAbandoned suspends and seals each process of this user and network namespace whose
// guard has died while armed, and lists them. The next controller can resume them.
func SealAbandoned() ([]process.Identity, error) {
	pids, failures := process.Marked()
	var done []process.Identity
	for _, pid := range pids {
		target, err := process.OpenPID(pid)
		if err == nil {
			var abandoned bool
			if abandoned, err = sealIfAbandoned(target); abandoned && err == nil {
				done = append(done, target.Identity)
			}
			target.Close()
		}
		if !errors.Is(err, process.ErrGone) {
			failures = errors.Join(failures, err)
		}
	}
	return done, failures
}

// sealIfAbandoned may meet a new guard that is taking the target over. That one changes the
// mark, and then resumes the target only when nobody who read the old mark is still at work.
func sealIfAbandoned(target *process.Process) (bool, error) {
	defer target.BeginSealing()()
	if abandoned, err := target.Abandoned(); !abandoned {
		return false, err
	}
	if err := target.Suspend(); err != nil {
		return true, err
	}
	target.AwaitHalt()
	return true, target.Seal()
}
