//go:build integration

package apache_test

import (
	"regexp"
	"strings"
	"testing"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/hadoop"
)

// row is one invocation, which both programs run from the same roles.
type row struct {
	roles  string // Of nn1 and nn2 beforehand; "" leaves them.
	args   string
	answer string
	exit   int
	stderr string // Both must print this.
}

// The reason after this prefix is a Java exception's text in one, and ours in the other.
var connectFailure = regexp.MustCompile(`(Failed to connect: ).+`)

type comparison struct {
	*lab.Cluster
	apache   *reference
	setRoles func(t *testing.T, roles string)
}

func (c comparison) roles(t *testing.T) string {
	t.Helper()
	var roles []string
	for _, n := range c.Nodes {
		state, err := "down", error(nil)
		if n.NameNodeRunning() {
			state, err = n.State()
		}
		if err != nil {
			t.Fatal(err)
		}
		roles = append(roles, state)
	}
	return strings.Join(roles, " ")
}

func (c comparison) compare(t *testing.T, rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Log("haadmin", r.args)
		observe := func(who string, run func() lab.Result) (stdout, roles string) {
			if r.roles != "" && r.roles != c.roles(t) {
				c.setRoles(t, r.roles)
			}
			result := run()
			if result.ExitCode != r.exit || !strings.Contains(result.Stderr, r.stderr) {
				t.Errorf("%s haadmin %s: exit %d, want %d and %q in:\n%s", who, r.args, result.ExitCode, r.exit, r.stderr, result.Stderr)
			}
			return connectFailure.ReplaceAllString(result.Stdout, "$1"), c.roles(t)
		}
		theirs, theirRoles := observe("Apache's", func() lab.Result { return c.apache.run(t, r.answer, r.args) })
		ours, ourRoles := observe("our", func() lab.Result { return c.HAAdmin(lab.Ours, r.answer+"\n", strings.Fields(r.args)...) })
		if ours != theirs || ourRoles != theirRoles {
			t.Errorf("haadmin %s\nApache's left %s and printed %q\nours left %s and printed %q", r.args, theirRoles, theirs, ourRoles, ours)
		}
	}
}

// The comparisons use the default release: older ones word their usage differently.
func TestManualClusterAgainstApache(t *testing.T) {
	cluster := lab.StartTest(t, lab.Options{
		Version: hadoop.DefaultVersion, Manual: true, ServicePort: true,
		// A standby that is asking a dead peer for a roll holds up its own transition.
		Conf: lab.Conf{"dfs.ha.log-roll.period": "-1"},
	})
	c := comparison{Cluster: cluster, apache: startReference(t, cluster)}
	c.setRoles = func(t *testing.T, roles string) {
		for _, step := range []string{lab.Standby, lab.Observer, lab.Active} {
			for i, role := range strings.Fields(roles) {
				if role == step || step == lab.Standby && role != "down" {
					args := map[string]string{lab.Standby: "-transitionToStandby ", lab.Observer: "-transitionToObserver ", lab.Active: "-transitionToActive --forceactive "}
					if result := c.apache.run(t, "", args[step]+c.Nodes[i].ID); result.ExitCode != 0 {
						t.Fatal(result.Stderr)
					}
				}
			}
		}
	}
	const automatic = "-D dfs.ha.automatic-failover.enabled.lab=true "
	c.compare(t, []row{
		{args: "", exit: 255, stderr: "Usage: haadmin"},
		{args: "-help"}, {args: "-help failover"}, {args: "-help -checkHealth"}, {args: "-help getAllServiceState"},
		{args: "-help getServiceState"}, {args: "-help help"}, {args: "-help transitionToActive"},
		{args: "-help transitionToStandby"}, {args: "-ns lab -help transitionToObserver"},
		{args: "-help bogus", exit: 255, stderr: "-bogus: Unknown command"},
		{args: "-help a b", exit: 255, stderr: "[-help <command>]"},
		{args: "-bogus", exit: 255, stderr: "bogus: Unknown command"},
		{args: "getServiceState nn1", exit: 255, stderr: "Bad command 'getServiceState'"},
		{args: "-ns", exit: 255, stderr: "Missing nameservice ID"},
		{args: "-ns lab", exit: 255, stderr: "Missing command"},
		{args: "-ns lab -D a=b -getServiceState nn1", exit: 255, stderr: "D: Unknown command"},
		{args: "-ns other -getServiceState nn1", exit: 255, stderr: "Illegal argument: "},
		{args: "-ns other -getAllServiceState", exit: 255},
		{args: "-D dfs.nameservices=lab,other -getServiceState nn1", exit: 255, stderr: "-ns"},
		{args: "-D ha.failover-controller.cli-check.rpc-timeout.ms=soon -getServiceState nn1", exit: 1},
		{args: "-getServiceState", exit: 255, stderr: "getServiceState: incorrect number of arguments"},
		{args: "-getServiceState --forcemanual nn1", exit: 255, stderr: "getServiceState: incorrect arguments"},
		{args: "-getServiceState nn9", exit: 255, stderr: "Illegal argument: Unable to determine service address for namenode 'nn9'"},
		{args: "-failover nn1", exit: 255, stderr: "failover: incorrect arguments"},

		{roles: "active standby", args: "-getServiceState nn1"},
		{args: "-Ddfs.nameservices=lab,other -ns lab -getServiceState -- nn2"},
		{args: "-getAllServiceState"}, {args: "-getAllServiceState ignored"},
		{args: "-checkHealth nn2"},
		{args: "-transitionToActive nn1"},
		{args: "-transitionToActive nn2", exit: 255, stderr: "transitionToActive: Node nn1 is already active"},
		{args: "-transitionToObserver nn1", exit: 255, stderr: "transitionToObserver failed! "},
		{args: "-failover nn1 nn1", exit: 255, stderr: "Failover failed: "},
		{args: "-failover nn2 nn1", exit: 255, stderr: "Failover failed: "},
		{args: "-D dfs.ha.fencing.methods=# -D dfs.ha.fencing.methods.lab=missing.Fencer -failover nn1 nn2", exit: 255, stderr: "failover requires a fencer"},
		{args: automatic + "-transitionToStandby nn1", exit: 255, stderr: "Automatic failover is enabled for NameNode at"},
		{args: automatic + "-transitionToActive nn2", exit: 255, stderr: "Automatic failover is enabled for NameNode at"},
		{args: automatic + "-transitionToStandby --forcemanual nn1", answer: "No", exit: 255, stderr: "Are you sure you want to continue? (Y or N) "},
		{args: automatic + "-failover --forcefence nn1 nn2", exit: 255, stderr: "forcefence and forceactive flags not supported"},
		{roles: "active standby", args: automatic + "-transitionToStandby nn1 -forcemanual", answer: "YES"},
		{roles: "standby standby", args: "-transitionToActive nn2"},
		{roles: "active standby", args: "-failover nn1 nn2"},
		{roles: "active standby", args: "-failover --forcefence --forceactive nn1 nn2"},
		{roles: "active standby", args: "-D dfs.ha.fencing.methods=shell(false) -failover --forcefence nn1 nn2", exit: 255, stderr: "Failover failed: "},
		{roles: "active standby", args: "-transitionToObserver nn2"},
		{roles: "active observer", args: "-getAllServiceState"},
		{args: "-failover nn1 nn2", exit: 255, stderr: "Failover failed: "},
		{args: "-transitionToActive --forceactive nn2", exit: 255, stderr: "Operation failed: "},
	})

	c.setRoles(t, "active standby")
	c.Nodes[0].KillNameNode()
	const quickly = "-D ipc.client.connect.retry.interval=1 "
	c.compare(t, []row{
		{args: quickly + "-getServiceState nn1", exit: 255, stderr: "Operation failed: "},
		{args: quickly + "-getAllServiceState"},
		{args: quickly + "-checkHealth nn1", exit: 255, stderr: "Operation failed: "},
		{args: quickly + "-transitionToActive nn2", exit: 255, stderr: "Unexpected error occurred  "},
		{args: quickly + "-failover nn2 nn1", exit: 255, stderr: "Failover failed: "},
		{args: quickly + "-D dfs.ha.fencing.methods=shell(false) -failover nn1 nn2", exit: 255, stderr: "Failover failed: "},
		{roles: "down standby", args: quickly + "-failover nn1 nn2"},
		{roles: "down standby", args: "-transitionToActive --forceactive nn2"},
	})
}

func TestAutomaticClusterAgainstApache(t *testing.T) {
	cluster := lab.StartTest(t, lab.Options{
		Version: hadoop.DefaultVersion, Controller: lab.Apache,
		// A node is named differently with a lifeline port than without.
		LifelinePort: true, Conf: lab.Conf{"dfs.namenode.lifeline.rpc-address.lab.nn1": lab.Unset},
	})
	c := comparison{Cluster: cluster, apache: startReference(t, cluster)}
	c.setRoles = func(t *testing.T, roles string) {
		args := map[string]string{"active standby": "-failover nn2 nn1", "standby active": "-failover nn1 nn2"}[roles]
		// A controller that has just started, or just ceded, may refuse for a moment.
		if err := proc.WaitFor(args, proc.Patience, func() error { return c.HAAdmin(lab.Ours, "", strings.Fields(args)...).Err }); err != nil {
			t.Fatal(err)
		}
	}
	c.setRoles(t, "standby active")
	c.compare(t, []row{
		{roles: "active standby", args: "-failover nn1 nn2"},
		{roles: "standby active", args: "-failover nn1 nn2"},
		{roles: "standby active", args: "-failover nn2 nn1"},
		{args: "-transitionToObserver nn2", exit: 255, stderr: "Automatic failover is enabled for NameNode at"},
		{args: "-D dfs.ha.automatic-failover.enabled=false -transitionToStandby nn1", exit: 255, stderr: "Operation failed: "},
	})
	c.Nodes[0].KillController()
	c.compare(t, []row{{args: "-D ipc.client.connect.retry.interval=1 -failover nn2 nn1", exit: 255, stderr: "Operation failed: "}})
}

func TestKerberosClusterAgainstApache(t *testing.T) {
	cluster := lab.StartTest(t, lab.Options{Version: hadoop.DefaultVersion, Manual: true, Kerberos: true, Protection: "privacy"})
	comparison{Cluster: cluster, apache: startReference(t, cluster)}.compare(t, []row{
		// First, because Apache's JVM would reuse a standing connection.
		{args: "-D hadoop.rpc.protection=authentication -D ipc.client.connect.max.retries.on.sasl=0 -getServiceState nn1", exit: 255, stderr: "Operation failed: "},
		{args: "-getAllServiceState"},
		{args: "-checkHealth nn1"},
		{args: "-transitionToStandby nn2"},
	})
}
