package guard

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// parentFD is a child's end of the socket pair.
	parentFD = 3
	// closedEarly is how many further descriptors a child closes before its execve, which a
	// sick disk can hold up. Until then its copies would keep the tripwire from firing.
	// The guard has about forty, and the kernel gives out the lowest numbers.
	closedEarly = 100
	// signalBacklog is how many signals may wait for a child that has not started.
	signalBacklog = 8
)

// child is this very binary, run again in another role, even if an upgrade has replaced its file.
// Nothing here makes the parent wait.
type child struct {
	link    *link
	cmd     *exec.Cmd
	signals chan os.Signal
	started chan struct{} // Closed once its execve has returned. Then err and cmd.Process may be read.
	ended   chan struct{} // Closed once it has exited or failed to start. Then cmd.ProcessState may be read.
	err     error         // Why it did not start.
}

func spawn(role string) (*child, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("starting the %s: %w", role, err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "guard socket")
	link, err := newLink(os.NewFile(uintptr(fds[0]), "guard socket"))
	if err != nil {
		theirs.Close()
		return nil, fmt.Errorf("starting the %s: %w", role, err)
	}
	c := &child{
		link: link, cmd: command(role, theirs), signals: make(chan os.Signal, signalBacklog),
		started: make(chan struct{}), ended: make(chan struct{}),
	}
	go func() {
		defer close(c.ended)
		if err := startWithoutPausing(c.cmd); err != nil {
			c.err = fmt.Errorf("starting the %s: %w", role, err)
		}
		theirs.Close()
		close(c.started)
		if c.err == nil {
			go c.deliverSignals()
			_ = c.cmd.Wait() // The parent reads the ProcessState.
		}
	}()
	return c, nil
}

func command(role string, socket *os.File) *exec.Cmd {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NOTIFY_SOCKET=") })
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: os.Args, Env: append(env, roleVariable+"="+role)}
	// The child closes the descriptors of nil files.
	cmd.ExtraFiles = append([]*os.File{socket}, make([]*os.File, closedEarly)...)
	if role == roleSealer {
		// What kills the controller by name or by process group must miss this one, and what stopped it must be undone.
		cmd.Args, cmd.SysProcAttr = []string{sealerName}, &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGCONT}
	} else {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	}
	return cmd
}

// starting lets one child start at a time, so that one of the guard's two processors stays free.
var starting sync.Mutex

// startWithoutPausing keeps the rest of this process running. Until the child's execve returns, Go
// cannot interrupt the thread that forked, so a garbage collection would make all others wait for it.
func startWithoutPausing(cmd *exec.Cmd) error {
	starting.Lock()
	defer starting.Unlock()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	return cmd.Start()
}

func (c *child) deliverSignals() {
	for {
		select {
		case sig := <-c.signals:
			_ = c.cmd.Process.Signal(sig) // It may have ended.
		case <-c.ended:
			return
		}
	}
}

// signal has sig delivered once the child has started. A nil child gets none.
func (c *child) signal(sig os.Signal) {
	if c == nil {
		return
	}
	select {
	case c.signals <- sig:
	default:
	}
}

func (c *child) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}
