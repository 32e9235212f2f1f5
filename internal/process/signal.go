package process

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Signal sends sig, or returns ErrGone.
func (p *Process) Signal(sig unix.Signal) error {
	var err error
	if p.pidfd != nil {
		err = withFD(p.pidfd, func(fd int) error { return unix.PidfdSendSignal(fd, sig, nil, 0) })
	} else if _, err = p.thread(p.PID); err == nil {
		err = unix.Kill(p.PID, sig)
	}
	if vanished(err) {
		err = ErrGone
	}
	if err != nil {
		return fmt.Errorf("signalling %v: %w", p.Identity, err)
	}
	return nil
}

// Kill sends SIGKILL. A process that is already gone is no error.
func (p *Process) Kill() error {
	if err := p.Signal(unix.SIGKILL); !errors.Is(err, ErrGone) {
		return err
	}
	return nil
}

// Suspend sends SIGSTOP to the process and to each of its threads. The kernel
// hands a process's signal to one thread, and while that one is stuck on a
// mount or frozen, the others would run on.
func (p *Process) Suspend() error {
	if err := p.Signal(unix.SIGSTOP); err != nil {
		return err
	}
	tids, err := p.threadIDs()
	if err != nil { // With no descriptor to spare, say. Continued looks at this one thread.
		tids = []int{p.PID}
	}
	for _, tid := range tids {
		_ = unix.Tgkill(p.PID, tid, unix.SIGSTOP) // The thread may have ended since.
	}
	return nil
}

// Thaw unseals the process and continues it. A dead guard's mark goes too, or it would be sealed again.
func (p *Process) Thaw() error {
	if abandoned, _ := p.Abandoned(); abandoned {
		if err := p.Unmark(); err != nil {
			return err
		}
	}
	if err := p.Unseal(); err != nil {
		return err
	}
	return p.Signal(unix.SIGCONT)
}

// Continued reports whether something has undone the latest Suspend.
func (p *Process) Continued() bool {
	// The kernel samples the state before the queue, so one reading can miss the moment of stopping.
	for range 2 {
		t, err := p.thread(p.PID)
		if err != nil || t.doomed() || t.pending&signalBit(unix.SIGSTOP) != 0 || t.state != 'R' && t.state != 'S' {
			return false
		}
	}
	return true
}

// ErrShielded means that this process will never be able to stop and seal that one.
var ErrShielded = errors.New("it is out of reach")

// CanSignal returns nil if this process can stop, seal and kill p, both by a call and
// through a descriptor's F_SETOWN. If it never can, the error matches ErrShielded and
// gives the remedy. Any other error may pass.
func (p *Process) CanSignal() error {
	shielded := func(format string, args ...any) error {
		return fmt.Errorf("%v: %w: %s", p.Identity, ErrShielded, fmt.Sprintf(format, args...))
	}
	locks, err := p.limit(markLimit)
	if errors.Is(err, unix.EPERM) {
		return shielded("run both as the same user and group")
	} else if err != nil {
		return err
	}
	if locks.Max != unix.RLIM_INFINITY {
		return shielded("its hard limit of file locks is %d; start it with `ulimit -x unlimited`", locks.Max)
	}
	status, err := p.status()
	if err != nil {
		return err
	}
	if pids := status.values("NSpid"); p.PID == 1 || len(pids) > 0 && pids[len(pids)-1] == "1" {
		return shielded("it is the first process of its PID namespace, which the kernel shields from signals; " +
			"start it under an init (docker run --init)")
	}
	uids := status.values("Uid") // Real, effective, saved, filesystem.
	if len(uids) < 3 {
		return fmt.Errorf("cannot read the owner of %v", p.Identity)
	}
	// F_SETOWN takes no account of CAP_KILL.
	ours := func(uid string) bool { return uid == strconv.Itoa(os.Getuid()) || uid == strconv.Itoa(os.Geteuid()) }
	if !ours(uids[0]) && !ours(uids[2]) && !hostRoot() {
		return shielded("it belongs to user %s; run both as the same user", uids[0])
	}
	return nil
}

// hostRoot tells the machine's root from the root of a user namespace.
func hostRoot() bool {
	text, err := os.ReadFile("/proc/self/uid_map")
	unmapped := errors.Is(err, os.ErrNotExist) || slices.Equal(strings.Fields(string(text)), []string{"0", "0", "4294967295"})
	return os.Geteuid() == 0 && unmapped
}
