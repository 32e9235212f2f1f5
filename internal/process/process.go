// Package process finds, watches and signals one local process. A handle stays
// bound to that very process, even once its pid has been given to another.
package process

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// ErrGone means that the process has exited or can run no more of its own code.
var ErrGone = errors.New("the process is gone")

// Identity names one process for the life of a boot, within one PID namespace.
type Identity struct {
	PID       int
	StartTime uint64 // In clock ticks since boot.
}

func (id Identity) String() string { return "pid " + strconv.Itoa(id.PID) }

// Process is a handle on a process. Its methods may be called concurrently,
// and fail harmlessly after Close.
type Process struct {
	Identity
	dir   *os.File // Its directory in /proc.
	pidfd *os.File // Nil before Linux 5.3.
}

// Open returns a handle on exactly that process, or ErrGone.
func Open(id Identity) (*Process, error) {
	p, err := OpenPID(id.PID)
	if err == nil && p.Identity != id {
		p.Close()
		return nil, fmt.Errorf("%v now belongs to another program: %w", id, ErrGone)
	}
	return p, err
}

// OpenPID returns a handle on whichever process has that pid now, or ErrGone.
func OpenPID(pid int) (*Process, error) {
	if pid <= 0 {
		return nil, fmt.Errorf("%d is not a process id", pid)
	}
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc is not mounted for this PID namespace")
	}
	p := &Process{PID: pid}
	if err := p.open(); err != nil {
		p.Close()
		// A missing directory is not enough: hidepid conceals other users' processes.
		if errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			err = ErrGone
		}
		return nil, fmt.Errorf("opening %v: %w", p.Identity, err)
	}
	return p, nil
}

func (p *Process) open() (err error) {
	if p.dir, err = os.Open(procPath(p.PID, "")); err != nil {
		return err
	}
	switch fd, err := unix.PidfdOpen(p.PID, 0); {
	case err == nil:
		p.pidfd = os.NewFile(uintptr(fd), "pidfd")
	case !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM): // An old kernel or seccomp profile.
		return err
	}
	// Reading through the directory after the pidfd was made shows that both are the same process.
	leader, err := p.thread(p.PID)
	p.StartTime = leader.startTime
	return err
}

// Close releases the handle and leaves the process alone.
func (p *Process) Close() {
	_ = p.dir.Close()
	_ = p.pidfd.Close()
}

// Exited reports whether every thread has ended, so that its files are closed.
func (p *Process) Exited() bool {
	if p.pidfd == nil {
		leader, err := p.thread(p.PID)
		return vanished(err) || err == nil && leader.state == 'Z' && leader.threads <= 1
	}
	exited := false
	_ = withFD(p.pidfd, func(fd int) error { exited = readable(fd); return nil })
	return exited
}

func readable(fd int) bool {
	for {
		ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, 0); !errors.Is(err, unix.EINTR) {
			return err == nil && ready[0].Revents&unix.POLLIN != 0
		}
	}
}

// withFD keeps f's descriptor from being closed and reused while use runs.
func withFD(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = use(int(fd)) }); closed != nil {
		return closed
	}
	return err
}

func vanished(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) }

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }
