//go:build integration

package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/admin"
	"zkfc/internal/admin/survey"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/zookeeper"
	"zkfc/lab"
	"zkfc/lab/writer"
)

const patience = 90 * time.Second

// operator sits at a client host. Its t is the running step's.
type operator struct {
	*lab.Cluster
	t      *testing.T
	logDir string // The NameNodes' hadoop.log.dir.
}

// TestCommands shares one cluster among steps, each of which leaves it whole.
func TestCommands(t *testing.T) {
	logDir := t.TempDir()
	cluster := lab.StartTest(t, lab.Options{
		NameNodes:     3,
		NameNodeFlags: []string{"-Dhadoop.log.dir=" + logDir},
		Conf: lab.Conf{
			"ha.lease.duration":            "4s",
			"ha.failover.priority.lab.nn3": "10",
			"dfs.ha.tail-edits.period":     "8",
			"ha.edits.roll-backlog":        "1000000", // The backlog of one step is to build up.
		},
	})
	for _, step := range []struct {
		name string
		run  func(operator)
	}{
		{"Healthy", healthy}, {"Planned", planned}, {"SafeMode", safeMode}, {"Drain", drain}, {"CatchUp", catchUp},
		{"PlantedFaults", plantedFaults}, {"ApacheTarget", apacheTarget}, {"Rollback", rollback}, {"StuckLockAndPause", stuckLockAndPause},
		{"Breadcrumbs", breadcrumbs}, {"History", historySurvives},
	} {
		if !t.Run(step.name, func(t *testing.T) {
			o := operator{cluster, t, logDir}
			o.waitWhole()
			step.run(o)
		}) {
			return
		}
	}
}

func (o operator) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

// try gives a loaded machine more time than the default second.
func (o operator) try(stdin string, args ...string) lab.Result {
	return o.HAAdmin(lab.Ours, stdin, append(args, "--timeout=20s")...)
}

func matches(result lab.Result, code int, wants []string) error {
	output := result.Stdout + result.Stderr
	for _, want := range wants {
		if !strings.Contains(output, want) {
			return fmt.Errorf("no %q in:\n%s", want, output)
		}
	}
	if result.ExitCode != code {
		return fmt.Errorf("exit code %d, want %d:\n%s", result.ExitCode, code, output)
	}
	return nil
}

// run demands an exit code and pieces of output.
func (o operator) run(command string, code int, wants ...string) {
	o.t.Helper()
	result := o.try("", strings.Fields(command)...)
	o.must(matches(result, code, wants))
	o.t.Logf("$ haadmin %s\n%s%s", command, result.Stdout, result.Stderr)
}

// await repeats a command that only reads, until it gives them.
func (o operator) await(command string, code int, wants ...string) {
	o.t.Helper()
	var result lab.Result
	o.wait("haadmin "+command, func() error {
		result = o.try("", strings.Fields(command)...)
		return matches(result, code, wants)
	})
	o.t.Logf("$ haadmin %s\n%s%s", command, result.Stdout, result.Stderr)
}

func (o operator) wait(what string, check func() error) {
	o.t.Helper()
	o.must(proc.WaitFor(what, patience, func() error {
		err := check()
		if err != nil {
			time.Sleep(200 * time.Millisecond) // Each try starts a process.
		}
		return err
	}))
}

func decode[T any](o operator, args ...string) (report T) {
	o.t.Helper()
	result := o.try("", append(args, "--json")...)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		o.t.Fatalf("haadmin %v: %v\n%s%s", args, err, result.Stdout, result.Stderr)
	}
	return report
}

func (o operator) status() *survey.Nameservice {
	return decode[admin.StatusReport](o, "status").Nameservices[0]
}

func (o operator) waitWhole() {
	o.t.Helper()
	o.wait("an active and two ready standbys", func() error {
		ns := o.status()
		ready := ns.With(func(n *survey.Node) bool { return n.Takeover != nil && n.Takeover.Verdict == survey.Ready })
		if ns.Active() == nil || len(ready) != 2 {
			return fmt.Errorf("not yet:\n%s", o.try("", "status").Stdout)
		}
		return nil
	})
}

// activate moves the role, and has the NameNode itself confirm that.
func (o operator) activate(id string) *lab.Node {
	o.t.Helper()
	o.run("failover --to "+id, 0, id+" is active")
	o.requireActive(id)
	o.waitWhole()
	return o.Node(id)
}

func (o operator) requireActive(id string) {
	o.t.Helper()
	if state, err := o.Node(id).State(); state != lab.Active {
		o.t.Fatalf("%s is %q (%v), want active", id, state, err)
	}
}

// call makes a ClientProtocol call on one NameNode, which dfsadmin cannot.
func (o operator) call(ctx context.Context, node *lab.Node, method string, request wire.Message) error {
	options, err := writer.ClientOptions(o.Cluster)
	if err != nil {
		return err
	}
	rpc := ipc.NewClient(node.RPCAddr, namenode.ClientProtocol, options)
	defer rpc.Close()
	_, err = rpc.Call(ctx, method, request)
	return err
}

func (o operator) plantBreadcrumb(data []byte) {
	o.t.Helper()
	ctx := o.t.Context()
	open := []zookeeper.ACL{{Perms: zookeeper.PermAll, Scheme: "world", ID: "anyone"}}
	session, err := zookeeper.Dial(ctx, zookeeper.Config{Servers: o.ZooKeeper.Addrs(), SessionTimeout: 20 * time.Second, ACL: open})
	o.must(err)
	defer session.Close()
	znode := path.Join("/hadoop-ha", o.Nameservice(), failover.CrumbZnode)
	exists, err := session.Exists(ctx, znode)
	o.must(err)
	op := zookeeper.Set(znode, data, zookeeper.AnyVersion)
	if !exists {
		op = zookeeper.Create(znode, data)
	}
	_, err = session.Multi(ctx, op)
	o.must(err)
}

// demote has a controller step down, as Apache's peers ask it to.
func (o operator) demote(node *lab.Node) {
	o.t.Helper()
	options, err := writer.ClientOptions(o.Cluster)
	o.must(err)
	rpc := ipc.NewClient(node.ZKFCAddr, ha.ZKFCProtocol, options)
	defer rpc.Close()
	o.must(ha.NewZKFC(rpc).CedeActive(o.t.Context(), int32(time.Hour.Milliseconds())))
	o.must(node.WaitState(lab.Standby))
	o.must(ha.NewZKFC(rpc).CedeActive(o.t.Context(), -1))
}

func (o operator) freePort() int {
	port, err := proc.FreePort()
	o.must(err)
	return port
}
