//go:build integration

package apache_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/ensemble"
	"zkfc/lab/hadoop"
)

func TestFormatZKAgainstApache(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	binary, err := lab.Binary("zkfc")
	check(err)
	dist, err := hadoop.Fetch(hadoop.DefaultVersion)
	check(err)
	zk, err := ensemble.Start(ensemble.Options{Dir: t.TempDir(), Dist: dist})
	check(err)
	t.Cleanup(zk.Close)

	const nobody = "127.0.0.1:1"
	dir := t.TempDir()
	check(lab.WriteConfDir(dir, lab.Conf{
		"dfs.nameservices": "ns", "dfs.ha.namenodes.ns": "nn1,nn2", "dfs.ha.namenode.id": "nn1",
		"dfs.namenode.rpc-address.ns.nn1": nobody, "dfs.namenode.rpc-address.ns.nn2": "127.0.0.1:2",
		"dfs.ha.automatic-failover.enabled.ns": "true", "ha.zookeeper.quorum.ns": zk.Quorum(),
		"dfs.namenode.shared.edits.dir": t.TempDir(), "hadoop.tmp.dir": t.TempDir(),
		"dfs.ha.zkfc.port": "0", "ha.http.address": "127.0.0.1:0", "ha.dns.servers": nobody, "ha.ntp.servers": nobody,
	}))

	// The rows build on each other, so each program has a parent znode of its own.
	const fenced = "-D dfs.ha.fencing.methods=shell(true) "
	for _, r := range []row{
		{args: fenced, exit: 3},
		{args: "-formatZK -nonInteractive"},
		{args: "-formatZK -nonInteractive", exit: 2},
		{args: "-formatZK", answer: "n", exit: 2, stderr: "Proceed formatting /"},
		{args: "-formatZK", answer: "y", stderr: "(Y or N) "},
		{args: "-formatZK -force -nonInteractive"},
		{args: "-formatZK -bogus", exit: 1},
		{args: "", exit: 4},
		{args: "-D dfs.ha.automatic-failover.enabled.ns=false -formatZK", exit: 5},
		{args: "-D dfs.ha.namenode.id=nn9 -formatZK", exit: 1},
		{args: "-D ha.zookeeper.quorum.ns=" + nobody + " -D ha.zookeeper.session-timeout.ms=500 -formatZK", exit: 6},
	} {
		args := func(parent string) []string {
			return slices.Concat([]string{"-D", "ha.zookeeper.parent-znode=" + parent}, strings.Fields(r.args))
		}
		cmd := exec.Command(binary, args("/ours/ha")...)
		cmd.Env = []string{"HADOOP_CONF_DIR=" + dir}
		ours := proc.Run(cmd, r.answer+"\n")
		theirs := proc.Run(dist.Command(dir, hadoop.ZKFC, args("/apache/ha")...), r.answer+"\n")
		for who, result := range map[string]lab.Result{"our": ours, "Apache's": theirs} {
			if result.ExitCode != r.exit || !strings.Contains(result.Stderr, r.stderr) {
				t.Errorf("%s zkfc %s: exit %d, want %d and %q in:\n%s", who, r.args, result.ExitCode, r.exit, r.stderr, result.Stderr)
			}
		}
		if ours.Stdout != theirs.Stdout {
			t.Errorf("zkfc %s: Apache's printed %q, ours %q", r.args, theirs.Stdout, ours.Stdout)
		}
	}
}
