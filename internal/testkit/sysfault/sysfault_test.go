package sysfault_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/internal/testkit/sysfault"
)

func failOpening(path string, fault sysfault.Fault) sysfault.Policy {
	return func(call sysfault.Call) sysfault.Fault {
		if call.Path(1) == path {
			return fault
		}
		return sysfault.Fault{}
	}
}

func TestOnlyTheChosenCallOfTheWorkIsHit(t *testing.T) {
	dir := t.TempDir()
	const delay = 20 * time.Millisecond
	var hit, spared error
	began := time.Now()
	err := sysfault.Run([]int{unix.SYS_OPENAT}, failOpening(dir, sysfault.Fault{Delay: delay, Errno: unix.EMFILE}), func() {
		_, hit = os.ReadDir(dir)
		_, spared = os.ReadDir(filepath.Dir(dir))
	})
	if err != nil || !errors.Is(hit, unix.EMFILE) || spared != nil || time.Since(began) < delay {
		t.Fatalf("%v; the chosen call gave %v after %v, and another %v", err, hit, time.Since(began), spared)
	}
	if _, err := os.ReadDir(dir); err != nil {
		t.Fatalf("afterwards: %v", err)
	}
}

func TestADescendantOfACommandIsHit(t *testing.T) {
	cmd := exec.Command("sh", "-c", "LC_ALL=C cat /dev/null; echo went on")
	if err := sysfault.Wrap(cmd, []int{unix.SYS_OPENAT}, failOpening("/dev/null", sysfault.Fault{Errno: unix.EIO})); err != nil {
		t.Fatal(err)
	}
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.HasSuffix(string(output), "Input/output error\nwent on\n") {
		t.Fatalf("%v: %s", err, output)
	}
}
