//go:build integration

package dropin

import (
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/lab"
	"zkfc/lab/scenario"
	"zkfc/lab/sshd"
)

// Apache's controller keeps an idle connection for 10 s, and fails its next call on it if
// the NameNode has restarted meanwhile. Only a lab's NameNode restarts that quickly.
var noIdleConnections = lab.Conf{"ipc.client.connection.maxidletime": "200"}

func TestMigrationOnASharedDirectory(t *testing.T) {
	s := scenario.Start(t, lab.Options{Controller: lab.Apache, Conf: noIdleConnections})
	migrateAndRollBack(s)
	mixedPair(s, failover.ProofExited)

	s.Step("a Java fencer is refused with the way out", func(t *testing.T, active, standby *lab.Node) {
		ours, _ := arrange(t, s, active, standby, lab.Apache)
		s.Undisturbed(ours.Peer(), func() {
			must(t, ours.StopController())
			must(t, ours.SetConf(lab.Conf{"dfs.ha.fencing.methods": "sshfence\ncom.example.PowerSwitch(rack7)"}))
			requireRefusal(t, ours.ZKFC(lab.Ours, ""), 4, "dfs.ha.fencing.methods", "com.example.PowerSwitch", "shell(")
		})
	})

	apache := s.Active()
	ours := apache.Peer()
	server, err := sshd.Start(sshd.Options{Dir: t.TempDir(), Host: apache.IP})
	must(t, err)
	t.Cleanup(server.Close)
	must(t, ours.SetConf(lab.Conf{"dfs.ha.fencing.methods": server.Method(), "dfs.ha.fencing.ssh.private-key-files": server.KeyFile}))
	must(t, ours.StartController(lab.Ours))

	s.Step("sshfence finds a crashed active gone", func(t *testing.T, _, _ *lab.Node) {
		requireProof(t, crash(t, s, apache, ours), apache, failover.ProofFenced)
	})

	s.Step("sshfence kills a frozen active", func(t *testing.T, _, _ *lab.Node) {
		handOver(t, s, lab.Ours, ours, apache)
		s.WaitReady(ours)
		began := time.Now()
		must(t, apache.FreezeNameNode())
		apache.KillController() // It would take 45 s to give up.
		requireProof(t, s.WaitTakeover(ours, began), apache, failover.ProofFenced)
		waitUntil(t, "the fenced NameNode to be gone", func() bool { return !apache.NameNodeRunning() })
	})
}

func TestMigrationOnJournalNodes(t *testing.T) {
	s := scenario.Start(t, lab.Options{Controller: lab.Apache, JournalNodes: 1, Conf: noIdleConnections})
	migrateAndRollBack(s)
	mixedPair(s, failover.ProofJournalEpoch)
}

// migrateAndRollBack begins with Apache's controllers and ends with a mixed pair.
func migrateAndRollBack(s *scenario.Scenario) {
	step := func(name string, change func(t *testing.T, active, standby *lab.Node)) {
		s.Step(name, func(t *testing.T, active, standby *lab.Node) {
			pids := [2]int{active.NameNodePid(), standby.NameNodePid()}
			change(t, active, standby)
			if now := [2]int{active.NameNodePid(), standby.NameNodePid()}; now != pids {
				t.Fatalf("the NameNodes were %v, and are now %v", pids, now)
			}
		})
	}
	swapStandby := func(t *testing.T, active, standby *lab.Node, kind lab.Controller) {
		s.Undisturbed(active, func() {
			must(t, standby.SwapController(kind))
			waitCandidate(t, s, standby)
		})
	}
	// The order of docs/migration.md: only a standby's controller is ever replaced.
	nodeByNode := func(kind lab.Controller) func(*testing.T, *lab.Node, *lab.Node) {
		return func(t *testing.T, active, standby *lab.Node) {
			swapStandby(t, active, standby, kind)
			handOver(t, s, kind, active, standby)
			swapStandby(t, standby, active, kind)
			handOver(t, s, kind, standby, active)
		}
	}
	step("migrate", nodeByNode(lab.Ours))
	const sessionKey = "ha.zookeeper.session-timeout.ms"
	s.Must(s.SetConf(lab.Conf{sessionKey: "40000"})) // Apache's lock outlasts the swap in place, however slow.
	step("roll back", nodeByNode(lab.Apache))
	s.Must(s.SetConf(lab.Conf{sessionKey: lab.Unset}))

	step("migrate the active in place", func(t *testing.T, active, standby *lab.Node) {
		swapStandby(t, active, standby, lab.Ours)
		s.Undisturbed(active, func() {
			must(t, active.SwapController(lab.Ours))
			s.Active()
		})
	})
	step("SIGTERM hands over to Apache's", func(t *testing.T, active, standby *lab.Node) {
		swapStandby(t, active, standby, lab.Apache)
		began := time.Now()
		must(t, active.SwapController(lab.Ours))
		waitServing(t, s, standby, began)
	})
}

// arrange makes the node under that kind of controller the active of a mixed pair.
func arrange(t *testing.T, s *scenario.Scenario, active, standby *lab.Node, leader lab.Controller) (ours, apache *lab.Node) {
	t.Helper()
	if active.Controller() != leader {
		handOver(t, s, lab.Ours, active, standby)
	}
	if active.Controller() == lab.Ours {
		return active, standby
	}
	return standby, active
}

func mixedPair(s *scenario.Scenario, proofOfCrash failover.Proof) {
	for _, haadmin := range bothKinds {
		s.Step("there and back with "+string(haadmin)+" as haadmin", func(t *testing.T, active, standby *lab.Node) {
			handOver(t, s, haadmin, active, standby)
			handOver(t, s, haadmin, standby, active)
		})
	}
	s.Step("crash under Apache's", func(t *testing.T, active, standby *lab.Node) {
		ours, apache := arrange(t, s, active, standby, lab.Apache)
		requireProof(t, crash(t, s, apache, ours), apache, proofOfCrash)
	})
	s.Step("crash under ours", func(t *testing.T, active, standby *lab.Node) {
		ours, apache := arrange(t, s, active, standby, lab.Ours)
		crash(t, s, ours, apache)
	})
}
