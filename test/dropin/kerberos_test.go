//go:build integration

package dropin

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/control"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

// atEveryLevel holds the steps for each value of hadoop.rpc.protection.
func atEveryLevel(s *scenario.Scenario) {
	s.Step("planned by ticket cache, by keytab and by Apache's haadmin", func(t *testing.T, active, standby *lab.Node) {
		noCache := "KRB5CCNAME=FILE:" + filepath.Join(t.TempDir(), "none")
		requireRefusal(t, runHAAdmin(t, s.Cluster, lab.Ours, []string{noCache}, "-failover", active.ID, standby.ID), 255, "kinit")
		handOver(t, s, lab.Ours, active, standby)
		handOver(t, s, lab.Ours, standby, active, noCache, "KRB5KEYTAB="+s.Keytab, "KRB5PRINCIPAL="+s.KDC.Principal(lab.Superuser))
		handOver(t, s, lab.Apache, active, standby)
	})
	s.Step("crash", func(t *testing.T, active, standby *lab.Node) {
		requireProof(t, crash(t, s, active, standby), active, failover.ProofReleased)
	})
	// Each kind of controller must ask the other to cede.
	s.Step("to and from Apache's controller", func(t *testing.T, active, standby *lab.Node) {
		must(t, standby.SwapController(lab.Apache))
		handOver(t, s, lab.Ours, active, standby)
		handOver(t, s, lab.Ours, standby, active)
		must(t, standby.SwapController(lab.Ours))
	})
}

func TestKerberosAuthentication(t *testing.T) {
	s := scenario.Start(t, lab.Options{
		Kerberos: true, Isolated: true, HostNames: true,
		Conf:    lab.Conf{"ha.lease.duration": lease.String()},
		Prepare: restrictAccess,
	})
	atEveryLevel(s)
	accessIsRestricted(s)

	s.Step("a keytab without the principal", func(t *testing.T, active, standby *lab.Node) {
		keytab, err := s.KDC.Keytab("wrong.keytab", "HTTP/"+standby.HostName, lab.Superuser+"/"+active.HostName)
		must(t, err)
		requireRefusal(t, standby.ZKFC(lab.Ours, "", "-D", "dfs.namenode.keytab.file="+keytab), 1, keytab,
			s.KDC.Principal(lab.Superuser+"/"+standby.HostName), // What _HOST came to.
			s.KDC.Principal("HTTP/"+standby.HostName), s.KDC.Principal(lab.Superuser+"/"+active.HostName))
	})

	outages(s)
	webServerWantsSPNEGO(t, s)
}

// outages takes the KDC away until each failover is over, so one that waited for it would never end.
func outages(s *scenario.Scenario) {
	during := func(name string, begin func() error, step func(t *testing.T, active, standby *lab.Node, controller control.Client)) {
		s.Step(name, func(t *testing.T, active, standby *lab.Node) {
			controller := asSuperuser(t, s.Cluster, standby)
			_, err := controller.Ping(patient(t)) // The operator gets a ticket in time.
			must(t, err)
			must(t, begin())
			step(t, active, standby, controller)
			s.KDC.Stop()
			must(t, s.KDC.Start())
			must(t, standby.StartNameNode())
		})
	}
	failOverTwice := func(t *testing.T, active, standby *lab.Node, controller control.Client) {
		s.Undisturbed(active, func() { s.Throughout(lease, stays(active, lab.Active)) })
		began := time.Now()
		result, err := controller.TakeOver(patient(t), control.TakeOverRequest{})
		if err != nil || !result.Refusal.None() {
			t.Fatalf("the planned failover gave %v, %v", result.Refusal, err)
		}
		s.WaitTakeover(standby, began)
		s.WaitReady(active)
		began = time.Now()
		standby.KillNameNode()
		s.WaitTakeover(active, began)
	}
	during("the KDC is stopped", func() error { s.KDC.Stop(); return nil }, failOverTwice)
	during("the KDC is frozen", s.KDC.Freeze, failOverTwice)
	during("a daemon that restarts without a KDC demotes nobody", s.KDC.Freeze, func(t *testing.T, active, _ *lab.Node, _ control.Client) {
		s.Undisturbed(active, func() {
			old := s.Status(active).DaemonPID
			must(t, syscall.Kill(old, syscall.SIGKILL))
			s.WaitStatus(active, "to restart", func(report status.Status) bool { return report.DaemonPID != old })
			s.Throughout(3*lease, stays(active, lab.Active))
		})
	})
}

// webServerWantsSPNEGO comes last, since the lab itself then cannot ask for a NameNode's state.
func webServerWantsSPNEGO(t *testing.T, s *scenario.Scenario) {
	active := s.Active()
	standby := active.Peer()
	must(t, standby.SetConf(lab.Conf{
		"hadoop.http.filter.initializers":               "org.apache.hadoop.security.AuthenticationFilterInitializer",
		"hadoop.http.authentication.type":               "kerberos",
		"hadoop.http.authentication.kerberos.principal": s.KDC.Principal("HTTP/_HOST"),
		"hadoop.http.authentication.kerberos.keytab":    s.Keytab,
	}))
	must(t, standby.StopController())
	standby.KillNameNode()
	must(t, standby.LaunchNameNode())
	must(t, standby.StartController(lab.Ours))
	s.WaitReady(standby) // On a shared directory that takes an answer from JMX.
	if _, err := standby.State(); err == nil || !strings.Contains(err.Error(), "401") {
		t.Fatalf("without a login the web server gave %v, want 401", err)
	}
	began := time.Now()
	active.KillNameNode()
	s.WaitTakeover(standby, began)
	s.Writer.Require(t, standby)
}

func TestKerberosIntegrity(t *testing.T) {
	s := scenario.Start(t, lab.Options{
		Kerberos: true, Protection: "integrity", JournalNodes: 1, Isolated: true, HostNames: true,
		Conf: lab.Conf{"ha.lease.duration": lease.String()},
	})
	atEveryLevel(s)

	// On JournalNodes only the active's direct answer keeps the standby from taking over.
	s.Step("our controllers talk when ZooKeeper cannot carry it", func(t *testing.T, active, standby *lab.Node) {
		s.Undisturbed(active, func() {
			must(t, active.Cut(lab.ZooKeeper))
			s.WaitStatus(standby, "to hear from the active", func(report status.Status) bool {
				return report.Holder == "" && strings.Contains(report.Reason.Sentence, active.ID+" is serving")
			})
			s.Throughout(lease, stays(standby, lab.Standby))
			must(t, active.Heal())
			s.WaitStatus(standby, "to see the lock taken again", func(report status.Status) bool { return report.Holder == active.ID })
		})
	})
}

func TestKerberosPrivacy(t *testing.T) {
	var secured election
	s := scenario.Start(t, lab.Options{Kerberos: true, Protection: "privacy", Prepare: func(c *lab.Cluster) error {
		secured = kerberizeZooKeeper(t, c)
		return nil
	}})
	atEveryLevel(s)

	s.Step("a lower level is refused", func(t *testing.T, active, standby *lab.Node) {
		s.Undisturbed(active, func() {
			result := s.HAAdmin(lab.Ours, "", "-D", "hadoop.rpc.protection=authentication", "-failover", active.ID, standby.ID)
			requireRefusal(t, result, 255, "hadoop.rpc.protection")
		})
	})
	s.Step("ZooKeeper by SASL from the JAAS file", func(t *testing.T, active, standby *lab.Node) {
		secured.require(t, s, active, standby)
	})
}

func TestTicketsAreRenewed(t *testing.T) {
	const life = 15 * time.Second
	s := scenario.Start(t, lab.Options{Kerberos: true, TicketLife: life})

	// Servers allow minutes of skew, so only the KDC can tell whether tickets are fresh.
	// Nothing but a controller asks for a ticket to itself.
	issued := func() map[*lab.Node]int {
		log, err := os.ReadFile(filepath.Join(filepath.Dir(s.KDC.ConfPath), "kdc.log"))
		must(t, err)
		counts := map[*lab.Node]int{}
		for _, n := range s.Nodes {
			self := s.KDC.Principal(lab.Superuser + "/" + n.Host)
			for line := range strings.Lines(string(log)) {
				if strings.Contains(line, "ISSUE") && strings.Contains(line, self+" for "+self) {
					counts[n]++
				}
			}
		}
		return counts
	}
	s.Step("across the end of every ticket", func(t *testing.T, active, standby *lab.Node) {
		s.Undisturbed(active, func() { s.Throughout(life, stays(active, lab.Active)) })
		before := issued()
		waitUntil(t, "both idle controllers to renew", func() bool {
			now := issued()
			maps.DeleteFunc(now, func(n *lab.Node, count int) bool { return count == before[n] })
			return len(now) == len(s.Nodes)
		})
		crash(t, s, active, standby)
		handOver(t, s, lab.Ours, standby, active, "KRB5KEYTAB="+s.Keytab, "KRB5PRINCIPAL="+s.KDC.Principal(lab.Superuser))
	})
}
