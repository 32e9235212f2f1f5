//go:build integration && privileged

package failover_test

import (
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/testkit/freezer"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

func TestAFrozenControllerLeavesOneWriter(t *testing.T) {
	hierarchies, err := freezer.Mounted()
	if err != nil {
		t.Fatal(err)
	}
	s := scenario.Start(t, lab.Options{Isolated: true, Conf: shortLease()})
	for _, hierarchy := range hierarchies {
		for whom, withNameNode := range map[string]bool{"alone": false, "with its NameNode": true} {
			s.Step(whom+" in "+hierarchy.String(), func(t *testing.T, active, standby *lab.Node) {
				began := time.Now()
				s.Must(active.Cut(lab.Peers))
				s.Must(active.PauseController(hierarchy, withNameNode))
				requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofLeaseLapsed)
				if !withNameNode {
					continueReplaced(s, active)
				}
				s.Must(active.Unpause())
				rejoin(s, active)
			})

			s.Step(whom+" in "+hierarchy.String()+", with no standby", func(t *testing.T, active, standby *lab.Node) {
				s.Must(standby.StopController())
				s.WaitStatus(active, "to see its peer gone", func(report status.Status) bool { return !report.Peers[0].Heartbeat })
				waitForRenewal(s, active)
				s.Undisturbed(active, func() {
					s.Must(active.PauseController(hierarchy, withNameNode))
					paused := time.Now()
					s.Throughout(lease+lease/2, staysStandby(standby))
					if late := s.Writer.Acks().Since(paused.Add(lease)); len(late) > 0 {
						t.Errorf("it acknowledged %d writes after its lease", len(late))
					}
					s.Must(active.Unpause())
				})
				s.Must(standby.StartController(lab.Ours))
			})
		}
	}
}

// waitForRenewal returns once the lease has been extended twice, by when the guard has heard all that the daemon knows now.
func waitForRenewal(s *scenario.Scenario, n *lab.Node) {
	for range 2 {
		left := lease
		s.WaitStatus(n, "to renew its lease", func(report status.Status) bool {
			grew := report.Lease.Left > left
			left = report.Lease.Left
			return grew
		})
	}
}
