//go:build privileged

package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// These tests need root: go test -tags privileged.

func TestWatchSeesTheFreezer(t *testing.T) {
	if len(freezerMounts()) == 0 {
		t.Fatal("no cgroup hierarchy with a freezer is mounted")
	}
	for _, mount := range freezerMounts() {
		t.Run(mount.dir, func(t *testing.T) {
			controller, file, freeze, thaw := ":freezer:", "freezer.state", "FROZEN", "THAWED"
			if mount.v2 {
				controller, file, freeze, thaw = "0::", "cgroup.freeze", "1", "0"
			}
			_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/cgroup"))), controller)
			own, _, _ := strings.Cut(rest, "\n")
			dir := must(os.MkdirTemp(filepath.Join(mount.dir, must(filepath.Rel(mount.root, own))), "process-test"))
			t.Cleanup(func() { os.Remove(dir) })
			write := func(file string, value any) {
				if err := os.WriteFile(filepath.Join(dir, file), fmt.Append(nil, value), 0); err != nil {
					t.Error(err)
				}
			}
			c := startChild(t, "127.0.0.1:0")
			defer write(file, thaw)
			write("cgroup.procs", c.PID)
			expect := watchStates(t, c.Process, 5*time.Millisecond, sentinels)
			expect(Running)
			write(file, freeze)
			expect(Stopped)
			write(file, thaw)
			expect(Running)

			// Under v1 a frozen process cannot exit, like one stuck on a mount.
			write(file, freeze)
			expect(Stopped)
			_ = c.Kill()
			expect(Dying)
		})
	}
}

func TestTheFirstProcessOfANamespaceCannotBeSignalled(t *testing.T) {
	cmd := exec.Command("sleep", "600")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }()
	if err := must(OpenPID(cmd.Process.Pid)).CanSignal(); err == nil || !strings.Contains(err.Error(), "--init") {
		t.Errorf("got %v", err)
	}
}
