//go:build integration

package failover_test

import (
	"net/http"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

// All settings are the defaults here.
func TestFaultsOfTheNameNode(t *testing.T) {
	s := scenario.Start(t, lab.Options{})

	s.Step("endpoints", func(t *testing.T, active, standby *lab.Node) {
		for _, c := range []struct {
			node *lab.Node
			path string
			want int
		}{
			{active, "/active", http.StatusOK}, {standby, "/active", http.StatusServiceUnavailable},
			{standby, "/healthz", http.StatusOK}, {standby, "/metrics", http.StatusOK},
		} {
			if got, body, err := c.node.Get(c.path); err != nil || got != c.want {
				t.Errorf("%s on %s gave %d, want %d: %v %s", c.path, c.node, got, c.want, err, body)
			}
		}
		s.WaitStatus(active, "to be guarded", func(report status.Status) bool { return report.Lease.Guarded })
	})

	s.Step("planned", func(t *testing.T, active, standby *lab.Node) {
		for range 4 {
			began, pid := time.Now(), active.NameNodePid()
			s.WaitReady(standby)
			s.Must(s.HAAdmin(lab.Ours, "", "-failover", active.ID, standby.ID).Err)
			requireTakeover(t, s.WaitTakeover(standby, began), failover.CausePlanned, active, failover.ProofDemoted, failover.ProofReleased)
			if active.NameNodePid() != pid {
				t.Fatal("the old active did not survive")
			}
			active, standby = standby, active
		}
	})

	s.Step("crash", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		active.KillNameNode()
		entry := s.WaitTakeover(standby, began)
		requireTakeover(t, entry, failover.CauseExited, active, failover.ProofReleased)
		if entry.FirstTxid == 0 || entry.LastTxid < entry.FirstTxid {
			t.Errorf("the unfinished segment was not reported as replayed: txids %d to %d", entry.FirstTxid, entry.LastTxid)
		}
		s.Must(active.StartNameNode())
	})

	s.Step("freeze", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		s.Must(active.FreezeNameNode())
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseFrozen, active, failover.ProofReleased)
		waitUntil(s, "the frozen NameNode to be killed, which frees its clients", func() bool { return !active.NameNodeRunning() })
		s.Must(active.StartNameNode())
	})

	s.Step("a freeze with no standby costs no restart", func(_ *testing.T, active, standby *lab.Node) {
		standby.KillNameNode()
		s.Undisturbed(active, func() {
			s.Must(active.FreezeNameNode())
			s.WaitStatus(active, "to stay put", func(report status.Status) bool { return report.Reason.Code == failover.CodeNoSuccessor })
			s.Must(active.ThawNameNode())
		})
		s.Must(standby.StartNameNode())
	})

	s.Step("a second controller touches nothing", func(t *testing.T, active, _ *lab.Node) {
		epoch := s.Status(active).Epoch
		s.Undisturbed(active, func() {
			for _, args := range [][]string{nil, {"-D", active.Key("dfs.ha.zkfc.port") + "=1019", "-D", active.Key("ha.http.address") + "=127.0.0.1:1018"}} {
				result := active.ZKFC(lab.Ours, "", args...)
				if requireContains(t, result.Stderr, "another controller"); result.ExitCode != 1 {
					t.Errorf("exit code %d, want 1", result.ExitCode)
				}
			}
		})
		if now := s.Status(active).Epoch; now != epoch {
			t.Errorf("the epoch went from %d to %d", epoch, now)
		}
	})

	s.Step("a live election is wiped only by force", func(t *testing.T, active, standby *lab.Node) {
		result := standby.ZKFC(lab.Ours, "y\n", "-formatZK")
		if requireContains(t, result.Stderr, "live election"); result.ExitCode != 2 {
			t.Errorf("exit code %d, want 2", result.ExitCode)
		}
		epoch := s.Status(active).Epoch
		s.Undisturbed(active, func() {
			s.Must(standby.ZKFC(lab.Ours, "", "-formatZK", "-force").Err)
			s.WaitStatus(active, "to begin a new term", func(report status.Status) bool {
				return report.Epoch > epoch && report.Reason.Code == failover.CodeServing
			})
		})
	})

	s.Step("refusals at start", func(t *testing.T, _, standby *lab.Node) {
		s.Must(standby.StopController())
		for _, c := range []struct {
			define, says string
			code         int
		}{
			{"ha.zookeeper.parent-znode=/never-formatted", "-formatZK", 3},
			{"dfs.ha.fencing.methods=com.example.PowerSwitch", "shell(", 4},
			{"dfs.ha.automatic-failover.enabled=false", "automatic failover", 5},
			{"ha.lease.duration=soon", "ha.lease.duration", 1},
		} {
			result := standby.ZKFC(lab.Ours, "", "-D", c.define)
			if requireContains(t, result.Stderr, c.says); result.ExitCode != c.code {
				t.Errorf("%s: exit code %d, want %d", c.define, result.ExitCode, c.code)
			}
		}
		s.Must(standby.StartController(lab.Ours))
	})
}
