package process

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// A mark says, on a process itself, which process guards it. So whoever comes after a
// dead guard can find what it guarded, with no configuration and no file.
//
// The mark is the soft RLIMIT_LOCKS, which Linux has stored but not enforced since 2.4.25.
// It names the marked process too, because children inherit limits.
type mark uint64

const (
	markLimit = unix.RLIMIT_LOCKS

	pidBits   = 22 // Linux has no larger pid.
	startBits = 18 // Of the guard's start time: enough to tell it from a later owner of its pid.
	markTag   = 1 << (2*pidBits + startBits)
)

func newMark(pid int, guard Identity) mark {
	return mark(markTag | (guard.StartTime%(1<<startBits))<<(2*pidBits) | uint64(guard.PID)<<pidBits | uint64(pid))
}

// isOn tells a mark of that very process from an ordinary limit, and from one that it inherited.
func (m mark) isOn(pid int) bool { return m/markTag == 1 && int(m%(1<<pidBits)) == pid }

func (m mark) guardPID() int { return int((m >> pidBits) % (1 << pidBits)) }

// Mark records on the process that guard guards it, in place of any earlier guard.
func (p *Process) Mark(guard Identity) error {
	return p.changeSoftLimit(markLimit, func(unix.Rlimit) uint64 { return uint64(newMark(p.PID, guard)) })
}

// Unmark records that the process needs no guard.
func (p *Process) Unmark() error {
	return p.changeSoftLimit(markLimit, func(limit unix.Rlimit) uint64 { return limit.Max })
}

// Abandoned reports whether the process bears the mark of a guard that has died.
func (p *Process) Abandoned() (bool, error) {
	limit, err := p.limit(markLimit)
	found := mark(limit.Cur)
	if err != nil || !found.isOn(p.PID) {
		return false, err
	}
	guard, err := OpenPID(found.guardPID())
	if errors.Is(err, ErrGone) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer guard.Close()
	return newMark(p.PID, guard.Identity) != found || guard.Dying(), nil
}

// Marked lists the marked processes of this user and network namespace.
func Marked() ([]int, error) {
	pids, err := allPIDs()
	var marked []int
	for _, pid := range pids {
		var limit unix.Rlimit
		switch failure := unix.Prlimit(pid, markLimit, nil, &limit); {
		case errors.Is(failure, unix.ESRCH), errors.Is(failure, unix.EPERM): // Gone, or another user's.
		case failure != nil:
			err = errors.Join(err, os.NewSyscallError("prlimit", failure))
		case mark(limit.Cur).isOn(pid) && !inOtherNetwork(pid):
			marked = append(marked, pid)
		}
	}
	return marked, err
}

func inOtherNetwork(pid int) bool {
	ours, ourErr := os.Readlink("/proc/self/ns/net")
	theirs, theirErr := os.Readlink(procPath(pid, "ns/net"))
	return ourErr == nil && theirErr == nil && ours != theirs
}
