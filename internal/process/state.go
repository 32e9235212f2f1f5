package process

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// State is what the kernel says of a process.
type State int

const (
	// Running includes sleeping, blocked and collecting garbage, and any doubt.
	Running State = iota
	// Stopped means held by a stop signal, a debugger or a cgroup freezer.
	Stopped
	// Dying means that no thread can ever run its code again. It is final.
	Dying
)

func (s State) String() string { return [...]string{"running", "stopped", "dying"}[s] }

// State reads the present state.
func (p *Process) State() State {
	leader, err := p.thread(p.PID)
	switch {
	case (err != nil || leader.doomed()) && p.Dying():
		return Dying
	case leader.stopped() || p.frozen():
		return Stopped
	}
	return Running
}

// Dying reports whether the whole process can run no more of its own code. That
// holds long before the kernel has freed its memory and closed its sockets, and
// while a thread is stuck on a mount. It serves as proof, so doubt gives false.
func (p *Process) Dying() bool {
	if leader, err := p.thread(p.PID); err == nil && !leader.doomed() {
		return false
	}
	return p.killed() || p.allThreadsDoomed() || p.Exited()
}

// killed looks for SIGKILL in the process's own queue, where it stays to the end.
func (p *Process) killed() bool {
	status, _ := p.status() // Doubt gives false.
	values := status.values("ShdPnd")
	if len(values) != 1 {
		return false
	}
	pending, err := strconv.ParseUint(values[0], 16, 64)
	return err == nil && pending&signalBit(unix.SIGKILL) != 0
}

// allThreadsDoomed does not trust the listing, which can miss threads while
// others end. If the doomed threads that outlive a count are as many as were
// counted, there was no other at that moment, and they can start none.
func (p *Process) allThreadsDoomed() bool {
	listed, _ := p.threadIDs()
	doomed, ok := p.stillDoomed(listed)
	if !ok {
		return false
	}
	leader, err := p.thread(p.PID)
	if err != nil || leader.threads == 0 {
		return false
	}
	doomed, ok = p.stillDoomed(doomed)
	return ok && uint64(len(doomed)) >= leader.threads
}

// stillDoomed returns those of the threads that exist, or false if one of them may run on.
func (p *Process) stillDoomed(tids []int) (doomed []int, ok bool) {
	for _, tid := range tids {
		switch t, err := p.thread(tid); {
		case vanished(err):
		case err != nil || !t.doomed():
			return nil, false
		default:
			doomed = append(doomed, tid)
		}
	}
	return doomed, true
}
