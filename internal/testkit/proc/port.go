package proc

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Ports come from below Linux's ephemeral range, so that no outgoing
// connection can take one while its server is down.
const (
	firstPort = 12000
	portCount = 20000
)

var (
	// claimed holds this process's ports: its own locks do not exclude it.
	claimed sync.Map

	// claimFile has one lockable byte for each port.
	claimFile = sync.OnceValues(func() (*os.File, error) {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(filepath.Join(cache, "zkfc"), 0o755); err != nil {
			return nil, err
		}
		return os.OpenFile(filepath.Join(cache, "zkfc", "ports.lock"), os.O_RDWR|os.O_CREATE, 0o644)
	})
)

// FreePort claims a port, for TCP and UDP on every address, until this process
// exits. One user's concurrent labs never get the same one.
func FreePort() (int, error) {
	f, err := claimFile()
	if err != nil {
		return 0, err
	}
	start := rand.IntN(portCount)
	for i := range portCount {
		port := firstPort + (start+i)%portCount
		if _, taken := claimed.LoadOrStore(port, true); taken {
			continue
		}
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(port), Len: 1}
		if unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &lock) == nil &&
			bindable(syscall.SOCK_STREAM, port) && bindable(syscall.SOCK_DGRAM, port) {
			return port, nil
		}
	}
	return 0, fmt.Errorf("no free port from %d to %d", firstPort, firstPort+portCount-1)
}

// FreePorts claims n ports.
func FreePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		var err error
		if ports[i], err = FreePort(); err != nil {
			return nil, err
		}
	}
	return ports, nil
}

// bindable binds without listening, so the probe accepts nothing.
func bindable(kind, port int) bool {
	// A child forked meanwhile would hold the port until it executes.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, kind|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	return syscall.Bind(fd, &syscall.SockaddrInet4{Port: port}) == nil
}
