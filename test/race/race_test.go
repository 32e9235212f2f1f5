//go:build integration && race

package race

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"zkfc/internal/status"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/hadoop"
	"zkfc/lab/scenario"
)

var must = testkit.Must

// build returns a directory with both programs. extraFile, unless empty, is compiled into each.
func build(t *testing.T, extraFile string) string {
	dir := t.TempDir()
	checkout, err := filepath.Abs("../..")
	must(t, err)
	added := map[string]string{}
	if extraFile != "" {
		for _, program := range []string{"zkfc", "haadmin"} {
			added[filepath.Join(checkout, "cmd", program, "extra.go")] = extraFile
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": added})
	must(t, err)
	overlayFile := filepath.Join(dir, "overlay.json")
	must(t, os.WriteFile(overlayFile, overlay, 0o644))
	must(t, hadoop.Run(exec.Command("go", "build", "-race", "-buildvcs=false", "-overlay", overlayFile, "-o", dir, "zkfc/cmd/zkfc", "zkfc/cmd/haadmin")))
	return dir
}

// reports holds the detector's findings, in one file for each process that has any.
// An exit status would not do: most of these processes are killed, or are not our children.
type reports struct{ dir string }

func (r reports) env() string {
	return "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(r.dir, "pid")
}

// byPid returns the text of every report so far.
func (r reports) byPid(t *testing.T) map[string]string {
	files, err := os.ReadDir(r.dir)
	must(t, err)
	found := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(r.dir, file.Name()))
		must(t, err)
		found[strings.TrimPrefix(file.Name(), "pid.")] = string(text)
	}
	return found
}

func TestFailoversHaveNoRace(t *testing.T) {
	races := reports{t.TempDir()}
	// This runs after the cluster has closed, and also if a race has broken a step.
	t.Cleanup(func() {
		for pid, text := range races.byPid(t) {
			t.Errorf("process %s reports:\n%s", pid, text)
		}
	})
	s := scenario.Start(t, lab.Options{BinDir: build(t, ""), Env: []string{races.env()}})

	s.Step("planned", func(_ *testing.T, active, standby *lab.Node) {
		began := time.Now()
		s.Must(s.HAAdmin(lab.Ours, "", "-failover", active.ID, standby.ID).Err)
		s.WaitTakeover(standby, began)
	})
	s.Step("reports", func(_ *testing.T, active, _ *lab.Node) {
		for _, command := range []string{"status", "history", "-getAllServiceState"} {
			s.Must(s.HAAdmin(lab.Ours, "", command).Err)
		}
		for _, path := range []string{"/", "/metrics"} {
			_, _, err := active.Get(path)
			s.Must(err)
		}
	})
	s.Step("ZooKeeper restarts", func(*testing.T, *lab.Node, *lab.Node) {
		s.ZooKeeper.Stop()
		for _, n := range s.Nodes {
			s.WaitStatus(n, "to lose ZooKeeper", func(report status.Status) bool { return !report.ZooKeeper.Online })
		}
		s.Must(s.ZooKeeper.Start())
		for _, n := range s.Nodes {
			s.WaitStatus(n, "to regain ZooKeeper", func(report status.Status) bool { return report.ZooKeeper.Online })
		}
	})
	s.Step("the daemon is killed", func(_ *testing.T, active, _ *lab.Node) {
		old := s.Status(active).DaemonPID
		s.Must(syscall.Kill(old, syscall.SIGKILL))
		s.WaitStatus(active, "to have a new daemon", func(report status.Status) bool { return report.DaemonPID != old })
	})
	s.Step("the guard is killed", func(_ *testing.T, active, standby *lab.Node) {
		began := time.Now()
		s.Must(syscall.Kill(s.Status(active).GuardPID, syscall.SIGKILL))
		s.WaitTakeover(standby, began)
		s.Must(active.SwapController(lab.Ours))
	})
	s.Step("the NameNode is killed", func(_ *testing.T, active, standby *lab.Node) {
		began := time.Now()
		active.KillNameNode()
		s.WaitTakeover(standby, began)
	})
	for _, n := range s.Nodes {
		s.Must(n.StopController())
	}
}

// Without this, a process that lost GORACE from its environment could race unseen.
func TestARaceInAnyProcessIsReported(t *testing.T) {
	planted, err := filepath.Abs("testdata/planted.go")
	must(t, err)
	races, bin := reports{t.TempDir()}, build(t, planted)
	c := lab.StartTest(t, lab.Options{Controller: lab.None, BinDir: bin, Env: []string{races.env() + " exitcode=0"}})

	c.HAAdmin(lab.Ours, "", "-getAllServiceState")
	if len(races.byPid(t)) != 1 {
		t.Errorf("haadmin left these reports: %v", races.byPid(t))
	}

	n := c.Nodes[0]
	must(t, n.StartController(lab.Ours))
	must(t, n.WaitState(lab.Active))
	pids := processesOf(filepath.Join(bin, "zkfc"))
	for _, known := range []int{n.GuardPid(), n.DaemonPid()} {
		if !slices.Contains(pids, fmt.Sprint(known)) {
			t.Fatalf("the controller's processes %v do not include %d", pids, known)
		}
	}
	must(t, proc.WaitFor(fmt.Sprint("a report from each of ", pids), proc.Patience, func() error {
		found := races.byPid(t)
		for _, pid := range pids {
			if !strings.Contains(found[pid], "DATA RACE") {
				return fmt.Errorf("there is none from %s", pid)
			}
		}
		return nil
	}))
	t.Logf("all %d processes reported", len(pids))
}

// processesOf lists the pids that run a program, whatever their session or parent.
func processesOf(program string) []string {
	var pids []string
	links, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == program {
			pids = append(pids, filepath.Base(filepath.Dir(link)))
		}
	}
	return pids
}
