//go:build integration

package failover_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

// Clients stay connected, so that any write which the old active acknowledged would be seen.
const allButClients = lab.Everything &^ lab.Clients

// continueReplaced does to a replaced NameNode what systemctl stop does, and waits for its end.
// The step's own check then finds any write that it acknowledged.
func continueReplaced(s *scenario.Scenario, old *lab.Node) {
	waitUntil(s, "the replaced NameNode to end", func() bool {
		s.Must(old.ContinueNameNode())
		return !old.NameNodeRunning()
	})
}

func TestNoSIGCONTRevivesAReplacedNameNode(t *testing.T) {
	s := scenario.Start(t, lab.Options{Isolated: true, HangableShared: true, Conf: shortLease()})

	s.Step("its guard lives", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		s.Must(active.Cut(allButClients))
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofLeaseLapsed)
		s.Must(active.SignalController(syscall.SIGSTOP)) // So that it is the seal that holds, and not the guard's kill.
		s.Must(active.Mend(lab.SharedEdits))
		continueReplaced(s, active)
		s.Must(active.SignalController(syscall.SIGCONT))
		s.Must(active.RestoreHost(lab.Ours))
	})

	s.Step("guard and daemon were killed", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		active.KillController()
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofLeaseLapsed)
		continueReplaced(s, active)
		s.Must(active.RestoreHost(lab.Ours))
	})

	s.Step("a controller that cannot start seals it, and the next resumes it", func(t *testing.T, active, standby *lab.Node) {
		s.Must(standby.StopController())
		s.Undisturbed(active, func() {
			s.Must(active.KillControllerContainer())
			requireContains(t, failToStart(t, active), "malformed XML", "It stays suspended")
			if !active.NameNodeSealed() {
				t.Error("the NameNode is not sealed")
			}
			s.Must(active.StartController(lab.Ours))
		})
		s.Must(standby.StartController(lab.Ours))
	})

	s.Step("a controller that cannot start kills it once it is replaced", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		s.Must(active.KillControllerContainer())
		s.WaitTakeover(standby, began)
		requireContains(t, failToStart(t, active), "malformed XML", "so it was killed")
		waitUntil(s, "the replaced NameNode to end", func() bool { return !active.NameNodeRunning() })
		s.Must(active.RestoreHost(lab.Ours))
	})

	for name, order := range map[string][]func(*lab.Node) int{
		"the NameNode first": {(*lab.Node).NameNodePid, (*lab.Node).DaemonPid, (*lab.Node).GuardPid},
		"the daemon first":   {(*lab.Node).DaemonPid, (*lab.Node).NameNodePid, (*lab.Node).GuardPid},
	} {
		s.Step("all stopped, and continued with "+name, func(_ *testing.T, active, standby *lab.Node) {
			began := time.Now()
			s.Must(active.Cut(lab.ZooKeeper | lab.Peers))
			s.Must(active.FreezeNameNode())
			s.Must(active.SignalController(syscall.SIGSTOP))
			s.WaitTakeover(standby, began)
			for _, pidOf := range order {
				if pid := pidOf(active); pid != 0 {
					_ = syscall.Kill(pid, syscall.SIGCONT) // It may just have ended.
				}
			}
			rejoin(s, active)
		})
	}
}

// failToStart runs a controller on a half-edited file, and returns what it said.
func failToStart(t *testing.T, n *lab.Node) string {
	halfEdited := filepath.Join(t.TempDir(), "half-edited.xml")
	if err := os.WriteFile(halfEdited, []byte("<configuration><property>"), 0o644); err != nil {
		t.Fatal(err)
	}
	result := n.ZKFC(lab.Ours, "", "-conf", halfEdited)
	if result.ExitCode != 1 {
		t.Fatalf("exit status %d: %s", result.ExitCode, result.Stderr)
	}
	return result.Stderr
}

// rejoin heals a replaced node, and restarts its NameNode unless that has become a standby.
func rejoin(s *scenario.Scenario, n *lab.Node) {
	s.Must(n.Heal())
	s.WaitStatus(n, "to end its old term", func(report status.Status) bool {
		return report.NameNode.Role == failover.Standby || report.NameNode.Role == failover.Gone && !n.NameNodeRunning()
	})
	s.Must(n.StartNameNode())
}
