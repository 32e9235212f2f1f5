//go:build integration && privileged

package systemd

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/systemd"
	"zkfc/lab/writer"
)

// A step begins with a guarded active and a ready standby, under continuous writes.
type step func(t *testing.T, w *writer.Writer, active, standby host)

// All of zkfc's settings are the defaults here.
func TestTheUnitUnderSystemd(t *testing.T) {
	c, hosts := startHosts(t)
	settle(t, hosts)
	w := writer.StartTest(t, c)
	for _, s := range []struct {
		name string
		run  step
	}{
		{"it runs confined and feeds the watchdog", runsConfined},
		{"stop", stopHandsOver},
		{"restart", handsOver("restart")},
		{"SIGTERM to all", handsOver("kill")},
		{"SIGKILL to the main process", handsOver("kill", "--signal=SIGKILL", "--kill-who=main")},
		{"SIGKILL to all", killAllAndRestart},
		{"SIGSTOP to all", stopAllBySignal},
		{"the active NameNode is stopped", stopActiveNameNode},
		{"the host shuts down", shutDown},
		{"a suspended and replaced NameNode is stopped", stopReplacedNameNode},
		{"the controller is frozen for a lease", freezeController},
		{"the last controller leaves its NameNode serving", stopLastController},
	} {
		passed := t.Run(s.name, func(t *testing.T) {
			active, standby := settle(t, hosts)
			s.run(t, w, active, standby)
		})
		if !passed {
			return
		}
	}
}

func runsConfined(t *testing.T, w *writer.Writer, active, _ host) {
	status := active.procFile(t, controller, "status")
	for _, want := range []string{fmt.Sprintf("Uid:\t%d\t", systemd.UID), "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
		if !strings.Contains(status, want) {
			t.Errorf("%q is missing from the guard's status:\n%s", want, status)
		}
	}
	// In a container, systemd goes on without the mounts if it cannot make them.
	if mounts := active.procFile(t, controller, "mounts"); !strings.Contains(mounts, " /usr overlay ro,") {
		t.Errorf("the guard can write to /usr:\n%s", mounts)
	}
	const fed = "WatchdogTimestampMonotonic"
	active.waitChange(t, controller, fed, active.property(t, controller, fed))
	w.Require(t, active.node)
}

func stopHandsOver(t *testing.T, w *writer.Writer, active, standby host) {
	active.systemctl(t, "stop", controller)
	requireCleanStop(t, active)
	w.Require(t, standby.node)
	active.waitState(t, lab.Standby)
	active.systemctl(t, "start", controller)
	// The unit is ready only once the controller listens.
	must(t, proc.Listening(active.node.ZKFCAddr)())
}

// handsOver is a systemctl command after which the unit runs again, and which costs no NameNode.
func handsOver(command ...string) step {
	return func(t *testing.T, w *writer.Writer, active, standby host) {
		active.restartBy(t, command...)
		w.Require(t, standby.node)
		// Nothing restarts a NameNode here, so this is the same process.
		active.waitState(t, lab.Standby)
	}
}

// The new controller resumes the NameNode, which keeps the role if its lease has not run out.
func killAllAndRestart(t *testing.T, w *writer.Writer, active, standby host) {
	active.restartBy(t, "kill", "--signal=SIGKILL")
	next, _ := settle(t, []host{active, standby})
	w.Require(t, next.node)
}

// The guard's alarm continues it, and it replaces the silent daemon.
func stopAllBySignal(t *testing.T, w *writer.Writer, active, standby host) {
	active.systemctl(t, "kill", "--signal=SIGSTOP", controller)
	next, _ := settle(t, []host{active, standby})
	w.Require(t, next.node)
}

func stopActiveNameNode(t *testing.T, w *writer.Writer, active, standby host) {
	active.systemctl(t, "stop", nameNode)
	w.Require(t, standby.node)
	active.systemctl(t, "start", nameNode)
}

// Every service conflicts with shutdown.target, so starting that stops them all in order.
func shutDown(t *testing.T, w *writer.Writer, active, standby host) {
	const demotion = "Stopping services started for active state"
	before := len(active.node.NameNodeLog())
	active.systemctl(t, "start", "shutdown.target")
	requireCleanStop(t, active)
	w.Require(t, standby.node)
	beforeSignal, _, _ := strings.Cut(active.node.NameNodeLog()[before:], "RECEIVED SIGNAL 15")
	if !strings.Contains(beforeSignal, demotion) {
		t.Error("the NameNode was stopped before it had handed over")
	}
	active.systemctl(t, "start", nameNode, controller)
}

var noFileSize = regexp.MustCompile(`Max file size +0 `)

// Here no process of the controller is left to stop the NameNode a second time.
func stopReplacedNameNode(t *testing.T, w *writer.Writer, active, standby host) {
	const noRestart = "/etc/systemd/system/zkfc.service.d/no-restart.conf"
	must(t, active.Run("sh", "-c", `printf '[Service]\nRestart=no\n' >`+noRestart).Err)
	active.systemctl(t, "daemon-reload")
	// systemd signals one process after another. Stopped, none can act on another's death.
	active.systemctl(t, "kill", "--signal=SIGSTOP", controller)
	active.systemctl(t, "kill", "--signal=SIGKILL", controller)
	active.waitProperty(t, controller, "ActiveState", "failed")
	w.Require(t, standby.node)
	if status := active.procFile(t, nameNode, "status"); !strings.Contains(status, "State:\tT") {
		t.Fatalf("the replaced NameNode is not suspended:\n%s", status)
	}
	// An unsealed NameNode may happen to exit before it writes, so the writer alone could miss this.
	if limits := active.procFile(t, nameNode, "limits"); !noFileSize.MatchString(limits) {
		t.Errorf("the replaced NameNode is not sealed:\n%s", limits)
	}

	active.systemctl(t, "stop", nameNode)
	w.Require(t, standby.node)

	must(t, active.Run("rm", noRestart).Err)
	active.systemctl(t, "daemon-reload")
	active.systemctl(t, "start", nameNode, controller)
}

// No process of the controller can run, so the kernel alone ends the NameNode.
func freezeController(t *testing.T, w *writer.Writer, active, standby host) {
	// "systemctl freeze" does the same, but needs D-Bus.
	freezer := "/sys/fs/cgroup" + active.property(t, controller, "ControlGroup") + "/cgroup.freeze"
	must(t, active.Run("sh", "-c", "echo 1 >"+freezer).Err)
	w.Require(t, standby.node)
	active.waitProperty(t, nameNode, "Result", "signal")
	must(t, active.Run("sh", "-c", "echo 0 >"+freezer).Err)
	active.systemctl(t, "start", nameNode)
}

func stopLastController(t *testing.T, w *writer.Writer, active, standby host) {
	standby.systemctl(t, "stop", controller)
	active.systemctl(t, "stop", controller)
	requireCleanStop(t, active)
	w.Require(t, active.node)
}

func requireCleanStop(t *testing.T, h host) {
	t.Helper()
	if result := h.property(t, controller, "Result"); result != "success" {
		t.Errorf("the unit on %s ended with the result %s", h, result)
	}
}
