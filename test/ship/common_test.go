//go:build integration

package ship

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"zkfc/internal/control"
	"zkfc/lab"
	"zkfc/lab/proc"
)

const checkout = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

// run has no limit of its own, since some of these commands compile.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return string(out)
}

// pair waits for an active and a standby that could take over.
func pair(t *testing.T, c *lab.Cluster) (active, standby *lab.Node) {
	t.Helper()
	active, err := c.WaitActive()
	must(t, err)
	must(t, proc.WaitFor("a ready standby", proc.Patience, active.Peer().Ready))
	must(t, proc.WaitFor("the active to hear of it", proc.Patience, func() error {
		var status control.Status
		if err := active.Status(&status); err != nil || status.Serving && status.Peers[0].Ready {
			return err
		}
		return fmt.Errorf("%s sees %+v", active, status.Peers)
	}))
	return active, active.Peer()
}
