//go:build privileged

package guard

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/clock"
	"zkfc/internal/testkit"
)

func TestAHostsTCPTuningDoesNotShortenAFuse(t *testing.T) {
	t.Parallel()
	runtime.LockOSThread() // Never undone, so the network namespace ends with the test.
	testkit.Must(t, unix.Unshare(unix.CLONE_NEWNET))
	testkit.Must(t, exec.Command("ip", "link", "set", "lo", "up").Run())
	const longestProbe = time.Second
	// A kernel that lacks the setting probes after 120 s.
	if err := os.WriteFile("/proc/sys/net/ipv4/tcp_rto_max_ms", []byte("1000"), 0); !errors.Is(err, os.ErrNotExist) {
		testkit.Must(t, err)
	}
	f, err := new(fuseBox).light(clock.Now().Add(maxFuse), time.Second)
	testkit.Must(t, err)
	defer f.close()
	time.Sleep(2 * longestProbe)
	if f.burnt() {
		t.Fatal("it burnt early")
	}
}
