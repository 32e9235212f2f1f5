//go:build integration

package dropin

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/lab"
	"zkfc/lab/scenario"
	"zkfc/lab/writer"
)

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// daemonTalksTo reports whether the node's daemon has a connection to addr.
func daemonTalksTo(t *testing.T, n *lab.Node, addr string) bool {
	t.Helper()
	sockets := n.Run("ss", "-Htnp", "state", "established", "dst", addr)
	must(t, sockets.Err)
	return strings.Contains(sockets.Stdout, fmt.Sprintf("pid=%d,", n.DaemonPid()))
}

func TestJournalNodesAndEveryPort(t *testing.T) {
	s := scenario.Start(t, lab.Options{
		JournalNodes: 3, Isolated: true, ServicePort: true, LifelinePort: true, BindHosts: true,
		Conf: lab.Conf{"ha.lease.duration": lease.String()},
	})

	s.Step("service and lifeline ports", func(t *testing.T, _, _ *lab.Node) {
		for _, n := range s.Nodes {
			waitUntil(t, n.Name+" to use both ports", func() bool {
				return daemonTalksTo(t, n, n.LifelineAddr) && daemonTalksTo(t, n, n.ServiceAddr)
			})
			if daemonTalksTo(t, n, n.RPCAddr) {
				t.Errorf("the controller of %s uses the clients' port", n)
			}
		}
		states := s.HAAdmin(lab.Ours, "", "-getAllServiceState")
		must(t, states.Err)
		requireContains(t, states.Stdout, ":"+portOf(s.Nodes[0].ServiceAddr), ":"+portOf(s.Nodes[1].ServiceAddr))
	})

	s.Step("the controller listens on the bind host", func(t *testing.T, active, _ *lab.Node) {
		must(t, active.Run("nc", "-z", "127.0.0.1", portOf(active.ZKFCAddr)).Err)
	})

	s.Step("planned", func(t *testing.T, active, standby *lab.Node) {
		handOver(t, s, lab.Ours, active, standby)
		handOver(t, s, lab.Apache, standby, active)
	})

	s.Step("crash", func(t *testing.T, active, standby *lab.Node) {
		requireProof(t, crash(t, s, active, standby), active, failover.ProofReleased)
	})

	s.Step("lost host", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		must(t, active.LoseHost())
		requireProof(t, s.WaitTakeover(standby, began), active, failover.ProofJournalEpoch)
		must(t, active.RestoreHost(lab.Ours))
	})

	s.Step("a partitioned active acknowledges nothing more", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		must(t, active.Cut(lab.ZooKeeper|lab.Peers)) // Clients and JournalNodes still reach it.
		requireProof(t, s.WaitTakeover(standby, began), active, failover.ProofJournalEpoch)
		first, err := s.Writer.WaitAck(standby, began)
		must(t, err)
		waitUntil(t, "the old active to give up", func() bool {
			return !active.NameNodeRunning() || stays(active, lab.Standby)() == nil
		})
		must(t, active.Heal())
		for _, ack := range s.Writer.Acks().From(active) {
			if ack.Sent.After(first.Done) {
				t.Fatalf("%s acknowledged %s after its successor had begun", active, ack.Path)
			}
		}
	})
}

func standbysOf(active *lab.Node) (standbys []*lab.Node) {
	for _, n := range active.Peers() {
		if !n.Observer && n.NameNodeRunning() {
			standbys = append(standbys, n)
		}
	}
	return standbys
}

func TestFiveNameNodesWithAnObserver(t *testing.T) {
	s := scenario.Start(t, lab.Options{
		NameNodes: 5, Observers: 1, JournalNodes: 1, Isolated: true,
		Conf: lab.Conf{"ha.lease.duration": lease.String()},
	})
	observer := s.Node("nn5")

	s.Step("a planned failover lands on each target", func(t *testing.T, active, _ *lab.Node) {
		for _, target := range standbysOf(active) {
			handOver(t, s, lab.Ours, active, target)
			active = target
		}
	})

	s.Step("an observer is no target", func(t *testing.T, active, _ *lab.Node) {
		s.WaitUnready(observer, failover.CodeObserver)
		s.Undisturbed(active, func() {
			requireRefusal(t, s.HAAdmin(lab.Ours, "", "-failover", active.ID, observer.ID), 255, "observer")
		})
	})

	s.Step("and with a third host lost", func(t *testing.T, active, _ *lab.Node) {
		standbys := standbysOf(active)
		must(t, standbys[0].LoseHost())
		handOver(t, s, lab.Ours, active, standbys[2])
		handOver(t, s, lab.Apache, standbys[2], standbys[1])
	})

	s.Step("crashes use up the standbys and spare the observer", func(t *testing.T, active, _ *lab.Node) {
		for len(standbysOf(active)) > 0 {
			active.KillNameNode()
			active = s.Active()
			s.Writer.Require(t, active)
		}
		active.KillNameNode()
		s.Throughout(lease, stays(observer, lab.Observer))

		began := time.Now()
		must(t, s.HAAdmin(lab.Ours, "y\n", "-transitionToStandby", "--forcemanual", observer.ID).Err)
		s.WaitTakeover(observer, began)
	})
}

func TestThreeNameNodesOneUnderApache(t *testing.T) {
	s := scenario.Start(t, lab.Options{NameNodes: 3, Controllers: map[string]lab.Controller{"nn3": lab.Apache}})
	first, second, apache := s.Nodes[0], s.Nodes[1], s.Nodes[2]

	s.Step("a planned failover lands on each target", func(t *testing.T, active, _ *lab.Node) {
		waitCandidate(t, s, apache)
		// Every pairing of the two kinds, with a third node eager to take over.
		for _, target := range []*lab.Node{first, second, apache, first, apache, second} {
			if target != active {
				handOver(t, s, lab.Ours, active, target)
			}
			active = target
		}
	})

	s.Step("and with a third node dead", func(t *testing.T, _, _ *lab.Node) {
		handOver(t, s, lab.Ours, second, apache)
		second.KillController()
		second.KillNameNode()
		handOver(t, s, lab.Apache, apache, first)
	})
}

func TestFederationWithIdsReused(t *testing.T) {
	// As in production all hosts have the same files, and find themselves by address.
	s := scenario.Start(t, lab.Options{
		Nameservices: []string{"east", "west"}, Isolated: true,
		Conf: lab.Conf{"dfs.nameservice.id": lab.Unset, "dfs.ha.namenode.id": lab.Unset},
	})
	westWriter, err := writer.StartIn(s.Cluster, "west")
	must(t, err)
	t.Cleanup(westWriter.Stop)
	inWest := func(t *testing.T) (*scenario.Scenario, *lab.Node) {
		west := *s
		west.Writer = westWriter
		active, err := s.WaitActiveIn("west")
		must(t, err)
		westWriter.Require(t, active)
		return &west, active
	}

	s.Step("each controller knows its place", func(t *testing.T, _, _ *lab.Node) {
		for _, n := range s.Nodes {
			if status := s.Status(n); status.Nameservice != n.Nameservice || status.Node != n.ID || len(status.Peers) != 1 {
				t.Errorf("%s takes itself for %s of %s, with the peers %v", n, status.Node, status.Nameservice, status.Peers)
			}
		}
		requireRefusal(t, s.HAAdmin(lab.Ours, "", "-failover", "nn1", "nn2"), 255, "-ns")
	})

	s.Step("west fails over alone", func(t *testing.T, eastActive, _ *lab.Node) {
		west, active := inWest(t)
		s.Undisturbed(eastActive, func() {
			handOver(t, west, lab.Ours, active, active.Peer())
			crash(t, west, active.Peer(), active)
		})
		westWriter.Require(t, active)
	})

	s.Step("east fails over alone", func(t *testing.T, active, standby *lab.Node) {
		west, westActive := inWest(t)
		west.Undisturbed(westActive, func() {
			handOver(t, s, lab.Apache, active, standby)
			s.WaitReady(active)
			began := time.Now()
			standby.KillNameNode()
			s.WaitTakeover(active, began)
		})
		westWriter.Require(t, westActive)
	})
}

func TestManualFailover(t *testing.T) {
	fenced := filepath.Join(t.TempDir(), "fenced")
	c := lab.StartTest(t, lab.Options{Manual: true, Conf: lab.Conf{"dfs.ha.fencing.methods": "shell(echo $target_namenodeid >>" + fenced + ")"}})
	first, second := c.Nodes[0], c.Nodes[1]
	haadmin := func(args ...string) lab.Result { return c.HAAdmin(lab.Ours, "", args...) }

	requireRefusal(t, first.ZKFC(lab.Ours, ""), 5, "automatic failover")
	must(t, haadmin("-transitionToActive", first.ID).Err)
	w := writer.StartTest(t, c)
	requireRefusal(t, haadmin("-transitionToActive", second.ID), 255, "already active")
	w.Require(t, first)

	must(t, haadmin("-failover", first.ID, second.ID).Err)
	w.Require(t, second)
	if _, err := os.Stat(fenced); err == nil {
		t.Error("a NameNode that stepped down was fenced")
	}

	second.KillNameNode()
	requireRefusal(t, haadmin("-D", "dfs.ha.fencing.methods=shell(/bin/false)", "-failover", second.ID, first.ID), 255, "fencing nn2 failed")
	must(t, stays(first, lab.Standby)())
	must(t, haadmin("-failover", second.ID, first.ID).Err)
	w.Require(t, first)
	if targets, err := os.ReadFile(fenced); err != nil || string(targets) != second.ID+"\n" {
		t.Errorf("the fencer ran against %q, %v; want the dead NameNode alone", targets, err)
	}
}
