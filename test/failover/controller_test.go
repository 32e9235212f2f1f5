//go:build integration

package failover_test

import (
	"syscall"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

func TestTheControllerCausesNoOutage(t *testing.T) {
	s := scenario.Start(t, lab.Options{Isolated: true, LifelinePort: true, Conf: lab.Conf{"ha.lease.duration": "4s"}})

	s.Step("a restarted NameNode is found, though its lifeline port opens first", func(_ *testing.T, _, standby *lab.Node) {
		standby.KillNameNode()
		s.Must(standby.StartNameNode())
		s.WaitStatus(standby, "to know the process", func(report status.Status) bool { return report.NameNode.PID == standby.NameNodePid() })
	})

	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "crashed": syscall.SIGQUIT} {
		s.Step("daemon "+name, func(t *testing.T, active, _ *lab.Node) {
			before := s.Status(active)
			s.Undisturbed(active, func() {
				s.Must(syscall.Kill(before.DaemonPID, signal))
				after := s.WaitStatus(active, "to have a new daemon", func(report status.Status) bool {
					return report.DaemonPID != before.DaemonPID && report.Serving && report.ZooKeeper.Online
				})
				if after.Epoch != before.Epoch {
					t.Errorf("the term was not continued: epoch %d became %d", before.Epoch, after.Epoch)
				}
			})
		})
	}

	for name, signal := range map[string]syscall.Signal{"terminated": syscall.SIGTERM, "killed": syscall.SIGKILL} {
		s.Step("guard "+name, func(t *testing.T, active, standby *lab.Node) {
			began, pid := time.Now(), active.NameNodePid()
			s.Must(syscall.Kill(active.GuardPid(), signal))
			requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseShutdown, active, failover.ProofReleased)
			waitUntil(s, "the controller to exit", func() bool { return !active.ControllerRunning() })
			if s.Must(active.WaitState(lab.Standby)); active.NameNodePid() != pid {
				t.Error("the old active did not survive")
			}
			s.Must(active.StartController(lab.Ours))
		})
	}

	for name, pidOf := range map[string]func(*lab.Node) int{
		"daemon": (*lab.Node).DaemonPid, "guard": (*lab.Node).GuardPid, "process group": func(n *lab.Node) int { return -n.GuardPid() },
	} {
		s.Step(name+" stopped", func(_ *testing.T, active, _ *lab.Node) {
			s.Undisturbed(active, func() {
				s.Must(syscall.Kill(pidOf(active), syscall.SIGSTOP))
				s.Throughout(5*time.Second, keepsRunning(active))
			})
		})
	}

	s.Step("both killed with no standby", func(_ *testing.T, active, standby *lab.Node) {
		s.Must(standby.StopController())
		s.Undisturbed(active, func() {
			active.KillController()
			waitUntil(s, "the NameNode to be stopped and sealed", func() bool { return active.NameNodeSuspended() && active.NameNodeSealed() })
			s.Must(active.StartController(lab.Ours))
		})
		s.Must(standby.StartController(lab.Ours))
	})

	s.Step("upgraded with no standby", func(_ *testing.T, active, standby *lab.Node) {
		s.Must(standby.StopController())
		s.Undisturbed(active, func() {
			s.Must(active.StopController())
			s.Throughout(5*time.Second, keepsRunning(active))
			s.Must(active.StartController(lab.Ours))
			s.WaitStatus(active, "to be guarded again", func(report status.Status) bool { return report.Serving && report.Lease.Guarded })
		})
		s.Must(standby.StartController(lab.Ours))
	})

	s.Step("an unguarded active is demoted if it answers", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		leaveUnguarded(s, active, standby)
		s.Must(standby.StartController(lab.Ours))
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofDemoted)
		s.Must(active.StartController(lab.Ours))
	})

	s.Step("an unguarded lost host needs the operator's word", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		leaveUnguarded(s, active, standby)
		s.Must(active.LoseHost())
		s.Must(standby.StartController(lab.Ours))
		report := s.WaitStatus(standby, "to stay put", func(report status.Status) bool { return report.Blocked.Code == failover.CodeNoProof })
		requireContains(t, report.Blocked.Sentence, "--assume-fenced "+active.ID)
		if declined := s.HAAdmin(lab.Ours, "n\n", "failover", "--assume-fenced", active.ID); declined.Err == nil {
			t.Error("it went ahead after a no")
		}
		s.Throughout(time.Second, staysStandby(standby))
		s.Must(s.HAAdmin(lab.Ours, "y\n", "failover", "--assume-fenced", active.ID).Err)
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CausePlanned, active, failover.ProofOperator)
		s.Must(active.RestoreHost(lab.Ours))
	})
}

// leaveUnguarded stops both controllers, the active's last, so that it has nobody to hand over to.
func leaveUnguarded(s *scenario.Scenario, active, standby *lab.Node) {
	s.Must(standby.StopController())
	s.WaitStatus(active, "to see its peer gone", func(report status.Status) bool { return !report.Peers[0].Heartbeat })
	s.Must(active.StopController())
}
