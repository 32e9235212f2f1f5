package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"zkfc/lab/proc"
)

// exitFormatDeclined is what -formatZK -nonInteractive gives if the znode exists.
const exitFormatDeclined = 2

// Controller says which controller was last started here, or None once it was
// stopped or killed through the lab.
func (n *Node) Controller() Controller { return n.controllerKind }

// StartController starts a controller and waits until it listens. The first in
// a nameservice formats ZooKeeper.
func (n *Node) StartController(kind Controller) error {
	if err := n.launchController(kind); err != nil {
		return err
	}
	return n.waitController()
}

func (n *Node) formatZK(kind Controller) error {
	if kind == None || n.cluster.formatted[n.Nameservice] {
		return nil
	}
	if r := n.ZKFC(kind, "", "-formatZK", "-nonInteractive"); r.Err != nil && r.ExitCode != exitFormatDeclined {
		return r.Err
	}
	n.cluster.formatted[n.Nameservice] = true
	return nil
}

func (n *Node) launchController(kind Controller) error {
	if kind == None {
		return nil
	}
	if n.ControllerRunning() {
		return fmt.Errorf("%s already has a controller", n.Name)
	}
	if err := n.formatZK(kind); err != nil {
		return err
	}
	cmd, err := n.cluster.program(kind, "zkfc", n.ConfDir)
	if err != nil {
		return err
	}
	n.controllerKind = kind
	n.controller, err = proc.Start(n.OnHost(cmd), n.ControllerLogPath())
	return err
}

func (n *Node) waitController() error {
	if n.controllerKind == None {
		return nil
	}
	return n.controller.WaitReady("the controller of "+n.Name, proc.Listening(n.ZKFCAddr))
}

// StopController sends SIGTERM as an init system would, to the process that
// was started, and waits until all the controller's processes have exited.
func (n *Node) StopController() error {
	if n.controller.Running() {
		_ = n.controller.Signal(syscall.SIGTERM)
	} else {
		_ = n.SignalController(syscall.SIGTERM) // The guard was replaced, or all are gone.
	}
	n.controllerKind = None
	return n.waitControllerGone()
}

// KillController sends SIGKILL to all the controller's processes at once.
func (n *Node) KillController() {
	n.controller.Kill()
	n.controllerKind = None
	_ = n.waitControllerGone()
}

func (n *Node) waitControllerGone() error {
	return proc.WaitFor("the controller of "+n.Name+" to exit", proc.Patience, func() error {
		if pids := n.ControllerPids(); len(pids) > 0 || n.controller.Running() {
			return fmt.Errorf("%v remain", pids)
		}
		return nil
	})
}

// SwapController stops the controller and starts another.
func (n *Node) SwapController(kind Controller) error {
	if err := n.StopController(); err != nil {
		return err
	}
	return n.StartController(kind)
}

// SignalController signals all the controller's processes at once.
func (n *Node) SignalController(sig syscall.Signal) error {
	if n.controller == nil {
		return errors.New(n.Name + " has no controller")
	}
	return n.controller.SignalGroup(sig)
}

// ControllerRunning reports whether any of the controller's processes lives.
func (n *Node) ControllerRunning() bool { return len(n.ControllerPids()) > 0 }

// ControllerPids lists the controller's living processes.
func (n *Node) ControllerPids() []int {
	var pids []int
	for _, member := range n.controller.Members() {
		pids = append(pids, member.Pid)
	}
	return pids
}

// GuardPid is our controller's guard: the process that the lab started, or the
// stand-in that the daemon started after losing it. It is 0 if there is neither.
func (n *Node) GuardPid() int {
	if n.controller.Running() {
		return n.controller.Pid()
	}
	return n.pidInRole("stand-in")
}

// DaemonPid is our controller's daemon, or 0.
func (n *Node) DaemonPid() int { return n.pidInRole("daemon") }

// pidInRole reads the environment, since a stopped daemon serves no status.
func (n *Node) pidInRole(role string) int {
	program := func(pid int) string {
		args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		first, _, _ := strings.Cut(string(args), "\x00")
		return filepath.Base(first)
	}
	for _, pid := range n.ControllerPids() {
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if program(pid) == "zkfc" && slices.Contains(strings.Split(string(env), "\x00"), "ZKFC_GUARD_ROLE="+role) {
			return pid
		}
	}
	return 0
}

// ControllerResident sums the resident bytes of the controller's processes.
// Pages that they share count once for each.
func (n *Node) ControllerResident() (int64, error) {
	var total int64
	for _, pid := range n.ControllerPids() {
		text, err := proc.StatusField(pid, "VmRSS")
		if err != nil {
			continue // It has just exited.
		}
		var kib int64
		if _, err := fmt.Sscanf(text, "%d kB", &kib); err != nil {
			return 0, fmt.Errorf("the VmRSS of %d is %q: %w", pid, text, err)
		}
		total += kib << 10
	}
	return total, nil
}
