//go:build integration

package dropin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/status"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/hadoop"
	"zkfc/lab/scenario"
	"zkfc/lab/writer"
)

// lease is short to keep the suite short, yet long enough for a loaded machine.
const lease = 3 * time.Second

var bothKinds = []lab.Controller{lab.Ours, lab.Apache}

func TestMain(m *testing.M) {
	lab.EnterSandbox()
	os.Exit(m.Run())
}

var must = testkit.Must

func release(t *testing.T) *hadoop.Dist {
	t.Helper()
	dist, err := hadoop.Fetch("")
	must(t, err)
	return dist
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	t.Cleanup(cancel)
	return ctx
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func waitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	must(t, proc.WaitFor(what, proc.Patience/2, func() error {
		if condition() {
			return nil
		}
		return errors.New("not yet")
	}))
}

func requireContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// requireRefusal demands that a command failed, and said why.
func requireRefusal(t *testing.T, result lab.Result, exitCode int, says ...string) {
	t.Helper()
	if requireContains(t, result.Stderr, says...); result.ExitCode != exitCode {
		t.Errorf("exit code %d, want %d; it printed:\n%s%s", result.ExitCode, exitCode, result.Stdout, result.Stderr)
	}
}

func requireProof(t *testing.T, entry status.Entry, against *lab.Node, proofs ...failover.Proof) {
	t.Helper()
	if !slices.Contains(proofs, entry.Proofs[against.ID]) {
		t.Errorf("the proofs are %v; want one of %v against %s", entry.Proofs, proofs, against.ID)
	}
}

func stays(n *lab.Node, want string) func() error {
	return func() error {
		if state, err := n.State(); err != nil || state != want {
			return errors.Join(fmt.Errorf("%s is %q, not %s", n, state, want), err)
		}
		return nil
	}
}

// asSuperuser opens the controller's own protocol.
func asSuperuser(t *testing.T, c *lab.Cluster, n *lab.Node) control.Client {
	t.Helper()
	options, err := writer.ClientOptions(c)
	must(t, err)
	rpc := ipc.NewClient(n.ZKFCAddr, control.Protocol, options)
	t.Cleanup(func() { rpc.Close() })
	return control.NewClient(rpc)
}

// waitCandidate waits until the node's controller, of either kind, would take over.
func waitCandidate(t *testing.T, s *scenario.Scenario, n *lab.Node) {
	t.Helper()
	if n.Controller() == lab.Ours {
		s.WaitReady(n)
		return
	}
	// Apache's controller tells nobody but its log.
	after := func(text, mark string) string { return text[max(strings.LastIndex(text, mark), 0):] }
	waitUntil(t, "Apache's controller to find "+n.Name+" healthy", func() bool {
		thisRun := after(n.ControllerLog(), "Failover controller configured")
		return strings.HasPrefix(after(thisRun, "entered state: "), "entered state: SERVICE_HEALTHY")
	})
}

// waitServing waits until the node has acknowledged a new write. Under our
// controller it returns that controller's account of the takeover.
func waitServing(t *testing.T, s *scenario.Scenario, n *lab.Node, since time.Time) status.Entry {
	t.Helper()
	if n.Controller() == lab.Ours {
		return s.WaitTakeover(n, since)
	}
	_, err := s.Writer.WaitAck(n, since)
	must(t, err)
	return status.Entry{}
}

func runHAAdmin(t *testing.T, c *lab.Cluster, kind lab.Controller, env []string, args ...string) lab.Result {
	t.Helper()
	cmd, err := c.HAAdminCommand(kind, args...)
	must(t, err)
	cmd.Env = append(cmd.Env, env...)
	return proc.Run(cmd, "")
}

// handOver fails over with that kind of haadmin. The target, and no node before
// it, must serve next, and the old active must live on as a standby.
func handOver(t *testing.T, s *scenario.Scenario, haadmin lab.Controller, from, to *lab.Node, env ...string) {
	t.Helper()
	waitCandidate(t, s, to)
	began, pid := time.Now(), from.NameNodePid()
	result := runHAAdmin(t, s.Cluster, haadmin, env, "-ns", to.Nameservice, "-failover", from.ID, to.ID)
	must(t, result.Err)
	requireContains(t, result.Stdout, "Failover to NameNode at ", "successful")
	must(t, stays(to, lab.Active)())
	must(t, stays(from, lab.Standby)())
	if entry := waitServing(t, s, to, began); to.Controller() == lab.Ours && entry.Cause != failover.CausePlanned {
		t.Errorf("the cause is %q, want %q", entry.Cause, failover.CausePlanned)
	}
	if acks := s.Writer.Acks().Since(began); len(acks) != len(acks.From(from))+len(acks.From(to)) {
		t.Errorf("a third node served on the way from %s to %s", from, to)
	}
	if from.NameNodePid() != pid {
		t.Fatalf("the NameNode of %s did not survive", from)
	}
}

// crash kills the active NameNode, waits for the standby to serve, and starts the dead one again.
func crash(t *testing.T, s *scenario.Scenario, active, standby *lab.Node) status.Entry {
	t.Helper()
	waitCandidate(t, s, standby)
	began := time.Now()
	active.KillNameNode()
	entry := waitServing(t, s, standby, began)
	must(t, active.StartNameNode())
	return entry
}

// restartControllers stops a pair's controllers, the standby's first so that no
// role moves, runs change, and starts ours.
func restartControllers(t *testing.T, active, standby *lab.Node, change func()) {
	t.Helper()
	must(t, standby.StopController())
	must(t, active.StopController())
	change()
	must(t, active.StartController(lab.Ours))
	must(t, standby.StartController(lab.Ours))
}
