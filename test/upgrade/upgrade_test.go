//go:build upgrade

// Package upgrade_test runs this build beside a released one. Run it with make test-upgrade.
package upgrade_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

func TestMain(m *testing.M) {
	lab.EnterSandbox()
	os.Exit(m.Run())
}

// thisBuild, as a BinDir, has the lab pick the programs of this checkout.
const thisBuild = ""

func TestAPairOfThisBuildAndAReleasedOne(t *testing.T) {
	released := os.Getenv("ZKFC_RELEASED_BIN")
	if released == "" {
		t.Fatal("ZKFC_RELEASED_BIN must name the directory of a released zkfc and haadmin")
	}
	s := scenario.Start(t, lab.Options{Isolated: true, BinDir: released, Conf: lab.Conf{"ha.lease.duration": "2s"}})
	builds := map[*lab.Node]string{s.Nodes[0]: released, s.Nodes[1]: released}
	start := func(n *lab.Node) {
		s.Options.BinDir = builds[n]
		s.Must(n.RestoreHost(lab.Ours))
	}
	failOver := func(_ *testing.T, _, standby *lab.Node) {
		began := time.Now()
		s.Options.BinDir = builds[standby]
		s.Must(s.HAAdmin(lab.Ours, "y\n", "failover", "--to", standby.ID).Err)
		s.WaitTakeover(standby, began)
	}

	s.Step("the released build makes history", failOver)

	s.Step("this build reads all that it stored", func(t *testing.T, active, standby *lab.Node) {
		s.Must(s.HAAdmin(lab.Ours, "y\n", "pause", "--reason", "an upgrade").Err)
		before := s.WaitStatus(standby, "to hear of the pause", func(now status.Status) bool { return now.Policy.Paused != nil })
		s.Must(standby.StopController())
		builds[standby] = thisBuild
		start(standby)
		s.WaitReady(standby) // It would not be with a slot or znode that it could not read.
		after := s.Status(standby)
		if after.Version == before.Version || after.Epoch != before.Epoch || !cmp.Equal(after.Policy, before.Policy) {
			t.Errorf("before: %+v\nafter: %+v", before, after)
		}
		s.WaitStatus(standby, "to have the same history as its peer", func(status.Status) bool {
			_, theirs, _ := active.Get("/history")
			_, ours, _ := standby.Get("/history")
			return ours == theirs && strings.Contains(ours, string(failover.CausePlanned))
		})
		s.Must(s.HAAdmin(lab.Ours, "y\n", "resume").Err)
	})

	// Each step moves the role, so twice is once in each direction.
	for range 2 {
		s.Step("planned", failOver)
	}
	for range 2 {
		s.Step("NameNode killed", func(_ *testing.T, active, standby *lab.Node) {
			began := time.Now()
			active.KillNameNode()
			s.WaitTakeover(standby, began)
			start(active)
		})
	}
	for range 2 {
		s.Step("host lost", func(t *testing.T, active, standby *lab.Node) {
			began := time.Now()
			s.Must(active.LoseHost())
			if entry := s.WaitTakeover(standby, began); entry.Proofs[active.ID] != failover.ProofLeaseLapsed {
				t.Errorf("the proofs are %v", entry.Proofs)
			}
			start(active)
		})
	}
}
