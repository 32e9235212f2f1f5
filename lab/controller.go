package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"zkfc/internal/testkit/proc"
	"zkfc/internal/testkit/sysfault"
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
	if err == nil && kind == Ours && n.cluster.Options.FaultyCalls {
		err = sysfault.Wrap(cmd, faultyCalls, n.decideCall)
	}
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

// ControllerPids lists the living processes of the controller's process group.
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
		if program(pid) == "zkfc" && hasRole(pid, role) {
			return pid
		}
	}
	return 0
}

func hasRole(pid int, role string) bool {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return slices.Contains(strings.Split(string(env), "\x00"), "ZKFC_GUARD_ROLE="+role)
}

// sealerPid is our guard's sealer, which is in a process group of its own, or 0.
func (n *Node) sealerPid() int {
	if guard := n.GuardPid(); guard != 0 {
		for _, pid := range proc.Tree(guard) {
			if hasRole(pid, "sealer") {
				return pid
			}
		}
	}
	return 0
}

// ControllerPidsWithSealer lists all the controller's living processes.
func (n *Node) ControllerPidsWithSealer() []int {
	if sealer := n.sealerPid(); sealer != 0 {
		return append(n.ControllerPids(), sealer)
	}
	return n.ControllerPids()
}

// ControllerMemory sums the proportional set size (PSS) of the controller's processes, in bytes.
// A page that several processes share is divided among them.
func (n *Node) ControllerMemory() (int64, error) {
	var total int64
	for _, pid := range n.ControllerPidsWithSealer() {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if err != nil {
			return 0, err
		}
		_, field, _ := strings.Cut(string(text), "\nPss:")
		var kib int64
		if _, err := fmt.Sscanf(field, "%d kB", &kib); err != nil {
			return 0, fmt.Errorf("reading the PSS of %d: %w", pid, err)
		}
		total += kib << 10
	}
	return total, nil
}
