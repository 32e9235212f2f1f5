package proc

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

// Ports come from below Linux's ephemeral range, so that no outgoing
// connection can take one while its server is down.
const (
	firstPort = 12000
	portCount = 20000
)

// claims keeps the lock files reachable: a collected file would drop its lock.
var claims sync.Map

// FreePort claims a port, for TCP and UDP on every address, until this process
// exits. Concurrent labs never get the same one.
func FreePort() (int, error) {
	dir := filepath.Join(os.TempDir(), "zkfc-lab-ports-"+strconv.Itoa(os.Getuid()))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	start := rand.IntN(portCount)
	for i := range portCount {
		port := firstPort + (start+i)%portCount
		f, err := os.OpenFile(filepath.Join(dir, strconv.Itoa(port)), os.O_RDONLY|os.O_CREATE, 0o644)
		if err != nil {
			return 0, err
		}
		if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil &&
			bindable(syscall.SOCK_STREAM, port) && bindable(syscall.SOCK_DGRAM, port) {
			claims.Store(port, f)
			return port, nil
		}
		f.Close()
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
