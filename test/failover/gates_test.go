//go:build integration

package failover_test

import (
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

func TestGates(t *testing.T) {
	s := scenario.Start(t, lab.Options{Isolated: true, HostNames: true, Conf: shortLease()})
	unpublish := func(n *lab.Node) {
		for _, server := range s.DNS {
			s.Must(server.Remove(t.Context(), n.HostName))
		}
	}
	publish := func(n *lab.Node) {
		for _, server := range s.DNS {
			s.Must(server.Set(t.Context(), n.HostName, n.IP))
		}
	}
	barredUntilMended := func(code failover.Code, breakIt, mend func(*lab.Node)) func(*testing.T, *lab.Node, *lab.Node) {
		return func(t *testing.T, active, standby *lab.Node) {
			s.Undisturbed(active, func() { // A failing gate demotes nobody.
				breakIt(active)
				breakIt(standby)
				s.WaitUnready(standby, code)
				s.WaitStatus(active, "to notice", func(report status.Status) bool {
					return report.Gates[0].Verdict == "fail" || report.Gates[1].Verdict == "fail"
				})
			})
			began := time.Now()
			active.KillNameNode()
			s.Throughout(2*lease, staysStandby(standby))
			mend(standby)
			requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseExited, active, failover.ProofReleased)
			mend(active)
			s.Must(active.StartNameNode())
		}
	}

	s.Step("a skewed clock", barredUntilMended(failover.CodeClock,
		func(n *lab.Node) { n.SkewClock(time.Minute) }, func(n *lab.Node) { n.SkewClock(0) }))
	s.Step("a broken name", barredUntilMended(failover.CodeDNS, unpublish, publish))

	s.Step("silent DNS and NTP servers block nothing", func(t *testing.T, active, standby *lab.Node) {
		s.Must(standby.Cut(lab.Services))
		s.WaitStatus(standby, "to warn", func(report status.Status) bool { return len(report.Gates[0].Warnings) > 0 })
		began := time.Now()
		s.Must(s.HAAdmin(lab.Ours, "", "-failover", active.ID, standby.ID).Err)
		s.WaitTakeover(standby, began)
		s.Must(standby.Heal())
	})

	s.Step("a dead peer's vanished name blocks nothing", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		unpublish(active)
		s.Must(active.LoseHost())
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofLeaseLapsed)
	})
}
