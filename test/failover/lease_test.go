//go:build integration

package failover_test

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/testkit/sshkey"
	"zkfc/lab"
	"zkfc/lab/ensemble"
	"zkfc/lab/scenario"
)

// Neither method helps in these faults: one does nothing, and the other cannot reach its target.
func TestLostHostsAndPartitions(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	if err := sshkey.Write(key); err != nil {
		t.Fatal(err)
	}
	for name, method := range map[string]string{"no-op fencing": "shell(/bin/true)", "sshfence": "sshfence"} {
		t.Run(name, func(t *testing.T) {
			conf := shortLease()
			conf["dfs.ha.fencing.methods"], conf["dfs.ha.fencing.ssh.private-key-files"] = method, key
			conf["dfs.ha.fencing.ssh.connect-timeout"] = "2000"
			s := scenario.Start(t, lab.Options{Isolated: true, HangableShared: true, Conf: conf})
			lostHostsAndPartitions(s)
			deadControllersInAPartition(s)
		})
	}
}

func lostHostsAndPartitions(s *scenario.Scenario) {
	s.Step("host lost", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		s.Must(active.LoseHost())
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofLeaseLapsed)
		s.Must(active.RestoreHost(lab.Ours))
	})

	s.Step("cut off from ZooKeeper alone", func(_ *testing.T, active, standby *lab.Node) {
		s.Undisturbed(active, func() {
			s.Must(active.Cut(lab.ZooKeeper))
			s.Throughout(3*lease, staysStandby(standby))
			s.Must(active.Heal())
		})
	})

	s.Step("cut off from ZooKeeper and its peer", func(t *testing.T, active, standby *lab.Node) {
		began, pid := time.Now(), active.NameNodePid()
		s.Must(active.Cut(lab.ZooKeeper | lab.Peers))
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofReleased)
		s.Must(active.WaitState(lab.Standby))
		if s.Must(active.Heal()); active.NameNodePid() != pid {
			t.Error("the old active did not survive")
		}
	})

	s.Step("cut off from everything and taken over", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		s.Must(active.Cut(allButClients))
		entry := s.WaitTakeover(standby, began)
		requireTakeover(t, entry, failover.CauseHostSilent, active, failover.ProofLeaseLapsed)
		s.Must(active.Heal())
		waitUntil(s, "the superseded NameNode to be killed", func() bool { return !active.NameNodeRunning() })
		if late := s.Writer.Acks().Since(entry.Time).From(active); len(late) > 0 {
			t.Errorf("it acknowledged %d writes after the takeover", len(late))
		}
		s.Must(active.StartNameNode())
	})

	s.Step("cut off from everything and not taken over", func(_ *testing.T, active, standby *lab.Node) {
		s.Must(standby.StopController())
		s.Undisturbed(active, func() {
			s.Must(active.Cut(allButClients))
			s.WaitStatus(active, "to suspend its NameNode", func(report status.Status) bool { return report.Lease.Suspended })
			s.Must(active.Heal())
		})
		s.Must(standby.StartController(lab.Ours))
	})
}

func deadControllersInAPartition(s *scenario.Scenario) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGSTOP} {
		s.Step("daemon and guard "+name+" in a partition", func(t *testing.T, active, standby *lab.Node) {
			began := time.Now()
			s.Must(active.Cut(lab.ZooKeeper | lab.Peers))
			s.Must(active.SignalController(signal))
			entry := s.WaitTakeover(standby, began)
			if signal == syscall.SIGKILL {
				requireTakeover(t, entry, failover.CauseHostSilent, active, failover.ProofLeaseLapsed)
				if !active.NameNodeSuspended() {
					t.Error("the kernel did not stop the old active")
				}
			} else {
				// The alarm continues them, so the daemon steps down.
				requireTakeover(t, entry, failover.CauseHostSilent, active, failover.ProofReleased)
			}
			active.KillController()
			s.Must(active.StartController(lab.Ours))
			rejoin(s, active)
		})
	}
}

func TestOutagesThatAllNodesShare(t *testing.T) {
	s := scenario.Start(t, lab.Options{Isolated: true, HangableShared: true, Conf: shortLease(),
		ZooKeeper: ensemble.Options{Size: 3, Tick: 200 * time.Millisecond}}) // Sessions of 4 s at most.
	online := func(nodes ...*lab.Node) {
		for _, n := range nodes {
			s.WaitStatus(n, "to be back in ZooKeeper", func(report status.Status) bool { return report.ZooKeeper.Online && report.Holder != "" })
		}
	}

	s.Step("ZooKeeper down for several sessions", func(_ *testing.T, active, standby *lab.Node) {
		s.Undisturbed(active, func() {
			s.ZooKeeper.Stop()
			s.WaitUnready(standby, failover.CodeZooKeeperLost)
			s.Throughout(5*lease, keepsRunning(active))
			s.Must(s.ZooKeeper.Start())
			online(active, standby)
			s.Throughout(3*lease, staysStandby(standby))
		})
	})

	s.Step("ZooKeeper's leader frozen", func(_ *testing.T, active, standby *lab.Node) {
		s.Undisturbed(active, func() {
			leader, err := s.ZooKeeper.Leader()
			s.Must(err)
			s.Must(leader.Freeze())
			s.Throughout(3*lease, keepsRunning(active))
			s.Must(leader.Thaw())
			online(active, standby)
			s.Throughout(lease, staysStandby(standby))
		})
	})

	s.Step("ZooKeeper wiped", func(_ *testing.T, active, standby *lab.Node) {
		epoch := s.Status(active).Epoch
		s.Undisturbed(active, func() {
			s.Must(s.ZooKeeper.Wipe())
			s.Must(s.ZooKeeper.Start())
			s.WaitStatus(active, "to begin a new term", func(report status.Status) bool { return report.Epoch > epoch && report.Holder == active.ID })
			online(standby)
			s.Throughout(lease, staysStandby(standby))
		})
	})

	s.Step("the shared directory hung for all", func(_ *testing.T, active, standby *lab.Node) {
		s.Undisturbed(active, func() {
			s.Must(active.Cut(lab.SharedEdits))
			s.Must(standby.Cut(lab.SharedEdits))
			s.WaitStatus(active, "to stay put", func(report status.Status) bool { return report.Reason.Code == failover.CodeNoSuccessor })
			s.Throughout(lease, keepsRunning(active))
			s.Must(standby.Heal()) // The standby's mount is back first, which must not tempt anyone.
			s.WaitReady(standby)
			s.Must(active.Heal())
			s.Throughout(3*lease, staysStandby(standby))
		})
	})

	s.Step("the shared directory hung for the active", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		s.Must(active.Cut(lab.SharedEdits))
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseMountHung, active, failover.ProofReleased)
		s.Must(active.Heal())
		waitUntil(s, "the old active to be gone", func() bool { return !active.NameNodeRunning() })
		s.Must(active.StartNameNode())
	})
}
