// Package proc runs a test's servers as logged children that cannot outlive it.
package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"
)

// Process is a child that leads its own process group.
type Process struct {
	// LogPath is the file that receives the child's output.
	LogPath string

	cmd  *exec.Cmd
	done chan struct{}
	err  error // Set before done closes.

	mu     sync.Mutex
	reaper io.WriteCloser // Nil once the group is gone, as its id may be reused.
}

// spawner runs functions on a thread that never exits: the kernel sends the
// parent-death signal when the forking thread ends, not its process.
var spawner = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	go func() {
		runtime.LockOSThread()
		for job := range jobs {
			job()
		}
	}()
	return jobs
})

// Start runs cmd in a new process group. Whichever of stdout and stderr cmd
// leaves unset is appended to logPath.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	started := make(chan error)
	spawner() <- func() { started <- cmd.Start() }
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	p := &Process{LogPath: logPath, cmd: cmd, done: make(chan struct{})}
	p.reaper, err = startReaper(p.Pid())
	go func() {
		p.err = cmd.Wait()
		_ = p.SignalGroup(0) // Dismisses the reaper if nothing is left.
		close(p.done)
	}()
	if err != nil {
		_ = cmd.Process.Kill()
		return nil, err
	}
	return p, nil
}

// startReaper starts a shell that kills the group when its input ends without
// a line. The parent-death signal does not reach grandchildren; this does.
func startReaper(group int) (io.WriteCloser, error) {
	cmd := exec.Command("/bin/sh", "-c", `read -r line || kill -KILL "-$0"`, strconv.Itoa(group))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }()
	return input, nil
}

// Pid is the child's process id, and its group's.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal signals the child alone.
func (p *Process) Signal(sig syscall.Signal) error { return p.cmd.Process.Signal(sig) }

// SignalGroup signals the child and its descendants. It returns
// os.ErrProcessDone if none is left.
func (p *Process) SignalGroup(sig syscall.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reaper == nil {
		return os.ErrProcessDone
	}
	err := syscall.Kill(-p.Pid(), sig)
	gone := errors.Is(err, syscall.ESRCH)
	if gone || sig == syscall.SIGKILL {
		_, _ = io.WriteString(p.reaper, "\n")
		_ = p.reaper.Close()
		p.reaper = nil
	}
	if gone {
		return os.ErrProcessDone
	}
	return err
}

// Kill ends the whole group and waits for the child. It may be called on a nil
// or finished Process.
func (p *Process) Kill() {
	if p == nil {
		return
	}
	_ = p.SignalGroup(syscall.SIGKILL)
	<-p.done
}

// Wait blocks until the child exits and returns what exec.Cmd.Wait did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Done is closed when the child has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the child was started and has not exited.
func (p *Process) Running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}
