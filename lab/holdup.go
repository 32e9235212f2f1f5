package lab

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"zkfc/internal/testkit/freezer"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/testkit/sysfault"
)

// faultyCalls are the system calls of a controller that Node.SetCallPolicy can fail or delay.
var faultyCalls = []int{
	unix.SYS_EXECVE, unix.SYS_OPENAT, unix.SYS_STATX, unix.SYS_PREAD64, unix.SYS_PWRITE64, unix.SYS_GETDENTS64,
	unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_PRLIMIT64, unix.SYS_PIPE2, unix.SYS_SOCKET,
}

// SetCallPolicy has policy decide the system calls of our controller's processes; nil lets them all run.
// It needs Options.FaultyCalls.
func (n *Node) SetCallPolicy(policy sysfault.Policy) { n.callPolicy.Store(&policy) }

func (n *Node) decideCall(call sysfault.Call) sysfault.Fault {
	if policy := n.callPolicy.Load(); policy != nil && *policy != nil {
		return (*policy)(call)
	}
	return sysfault.Fault{}
}

// NoDescriptorFor is a policy under which a daemon cannot open that process, as if it had run out of descriptors.
func NoDescriptorFor(pid int) sysfault.Policy {
	directory := fmt.Sprintf("/proc/%d/", pid)
	return func(call sysfault.Call) sysfault.Fault {
		if call.Number == unix.SYS_OPENAT && call.Path(1) == directory && hasRole(call.Thread, "daemon") {
			return sysfault.Fault{Errno: unix.EMFILE}
		}
		return sysfault.Fault{}
	}
}

// PauseController freezes all the controller's processes in a cgroup, as docker pause
// would, and with them the NameNode if that is asked for. It needs root.
func (n *Node) PauseController(hierarchy freezer.Hierarchy, withNameNode bool) (err error) {
	pids := n.ControllerPidsWithSealer()
	if withNameNode {
		pids = append(pids, n.NameNodePid())
	}
	n.paused, err = hierarchy.Freeze(pids...)
	n.nameNodePaused = withNameNode && err == nil
	return err
}

// Unpause undoes PauseController, if that was called.
func (n *Node) Unpause() error {
	n.nameNodePaused = false
	return n.paused.Thaw()
}

// KillControllerContainer sends SIGKILL to all the controller's processes, the sealer first.
func (n *Node) KillControllerContainer() error {
	sealer := n.sealerPid()
	if sealer == 0 {
		return errors.New(n.Name + " has no sealer")
	}
	// Stopped, the guard cannot start another.
	err := errors.Join(n.SignalController(syscall.SIGSTOP), syscall.Kill(sealer, syscall.SIGKILL))
	n.KillController()
	return err
}

// NameNodeSealed reports whether a guard has left the NameNode unable to write.
func (n *Node) NameNodeSealed() bool { return proc.Sealed(n.NameNodePid()) }

// ContinueNameNode sends SIGCONT, as systemctl stop does, unless the NameNode has ended.
func (n *Node) ContinueNameNode() error {
	if err := n.ThawNameNode(); err != nil && n.NameNodeRunning() && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("continuing the NameNode %s: %w", n.Name, err)
	}
	return nil
}
