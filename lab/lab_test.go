//go:build integration

package lab_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
)

func TestMain(m *testing.M) {
	lab.EnterSandbox()
	os.Exit(m.Run())
}

var must = testkit.Must

func TestApacheFailsOverOnJournalNodes(t *testing.T) {
	c := lab.StartTest(t, lab.Options{Controller: lab.Apache, JournalNodes: 1, DataNodes: 1, ServicePort: true, LifelinePort: true})
	old, err := c.WaitActive()
	must(t, err)
	old.KillNameNode()
	must(t, old.Peer().WaitState(lab.Active))
	if r := c.HAAdmin(lab.Apache, "", "-getServiceState", old.Peer().ID); r.Stdout != "active\n" {
		t.Errorf("haadmin says %+v", r)
	}
}

func TestCutsAreSilentAndSeparate(t *testing.T) {
	c := lab.StartTest(t, lab.Options{Controller: lab.None, Isolated: true, HostNames: true, BindHosts: true, HangableShared: true})
	n := c.Nodes[0]
	const timedOut = 124
	dial := func(addr string) string { return "exec 3<>/dev/tcp/" + strings.Replace(addr, ":", "/", 1) }
	probes := map[lab.Links]func(limit string) *exec.Cmd{}
	for link, script := range map[lab.Links]string{
		lab.ZooKeeper: dial(c.ZooKeeper.Quorum()), lab.Peers: dial(n.Peer().RPCAddr), lab.Services: dial(c.DNS[1].Addr()),
		lab.SharedEdits: "cat " + n.SharedDir + "/current/VERSION", lab.Clients: dial(n.RPCAddr),
	} {
		probes[link] = func(limit string) *exec.Cmd {
			cmd := exec.Command("timeout", "--foreground", limit, "bash", "-c", script)
			if link == lab.Clients {
				return cmd
			}
			return n.OnHost(cmd)
		}
	}
	for cut := range probes {
		must(t, n.Cut(cut))
		if r := proc.Run(probes[cut]("0.5"), ""); r.ExitCode != timedOut {
			t.Errorf("link %b is cut, yet its probe ended: %+v", cut, r)
		}
		for link, probe := range probes {
			if link != cut {
				must(t, proc.Run(probe("60"), "").Err)
			}
		}
		must(t, n.Heal())
	}
	must(t, n.LoseHost())
	must(t, n.RestoreHost(lab.None))
	must(t, c.HAAdmin(lab.Apache, "y\n", "-transitionToActive", "--forcemanual", n.ID).Err)
	if active, err := c.WaitActive(); active != n || n.Restarts() != 1 {
		t.Errorf("active %v, %d restarts, %v", active, n.Restarts(), err)
	}
}
