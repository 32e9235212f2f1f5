package process

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/internal/testkit/sysfault"
)

var fallibleCalls = []int{
	unix.SYS_OPENAT, unix.SYS_READ, unix.SYS_READLINKAT, unix.SYS_GETDENTS64, unix.SYS_PPOLL, unix.SYS_KILL, unix.SYS_TGKILL,
	unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_PRLIMIT64,
}

// underFaults runs work for each seed, on a thread whose system calls fail or wait at random.
func underFaults(t *testing.T, work func(seed uint64)) {
	for seed := range uint64(150) {
		odds := []float64{0.02, 0.2, 0.9}[seed%3]
		policy := sysfault.Random(seed, odds, 20*time.Microsecond, unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.EIO, unix.EACCES, unix.EBADF)
		if err := sysfault.Run(fallibleCalls, policy, func() { work(seed) }); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNoFailedCallPassesForDeath(t *testing.T) {
	c := startChild(t, "127.0.0.1:0")
	isChild := func(pid int) (bool, error) { return pid == c.PID, nil }
	failures := 0
	underFaults(t, func(seed uint64) {
		opened, openErr := Open(c.Identity)
		found, findErr := FindListenerMatching(c.port, netip.MustParseAddr("127.0.0.1"), isChild)
		for _, p := range []*Process{opened, found} {
			if p != nil {
				p.Close()
			}
		}
		_, sealedErr := c.Sealed()
		err := errors.Join(openErr, findErr, sealedErr, c.CanSignal(), c.Suspend(), c.Thaw())
		if err != nil {
			failures++
		}
		if errors.Is(err, ErrGone) || errors.Is(err, ErrNoListener) || errors.Is(err, ErrShielded) {
			t.Errorf("seed %d: %v", seed, err)
		}
		if c.Dying() || c.Exited() || c.State() == Dying {
			t.Errorf("seed %d: it was taken for dead", seed)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Millisecond)
		defer cancel()
		c.Watch(ctx, time.Millisecond, func(state State) {
			if state == Dying {
				t.Errorf("seed %d: the watch reported its death", seed)
			}
		})
	})
	if failures == 0 {
		t.Error("no call failed")
	}
}

func TestNoFailedCallHidesDeathForGood(t *testing.T) {
	c := startChild(t, "127.0.0.1:0")
	_ = c.Kill()
	underFaults(t, func(seed uint64) {
		if seed%3 == 2 {
			return // With nearly every call failing, this would only take long.
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		if c.Watch(ctx, time.Millisecond, func(State) {}); ctx.Err() != nil {
			t.Errorf("seed %d: the watch never reported its death", seed)
		}
	})
}

func TestNoFailedCallPassesForADeadGuard(t *testing.T) {
	target, guard := startChild(t, "127.0.0.1:0"), startChild(t, "127.0.0.1:0")
	if err := target.Mark(guard.Identity); err != nil {
		t.Fatal(err)
	}
	underFaults(t, func(seed uint64) {
		if abandoned, _ := target.Abandoned(); abandoned {
			t.Errorf("seed %d: it was taken for abandoned", seed)
		}
	})
	_ = guard.Kill()
	if abandoned, err := target.Abandoned(); !abandoned {
		t.Errorf("after the guard's death: %v", err)
	}
	if err := target.Thaw(); err != nil || must(target.Abandoned()) {
		t.Errorf("thawed, it would be sealed again: %v", err)
	}
}
