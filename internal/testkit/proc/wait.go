package proc

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"
)

// Patience is how long the lab waits for anything that should happen. It is
// generous because a loaded machine must not fail a test.
const Patience = 3 * time.Minute

const (
	pollInterval = 50 * time.Millisecond
	maxTailBytes = 64 << 10
)

// WaitFor polls check until it returns nil. After limit it gives up with
// check's last error.
func WaitFor(what string, limit time.Duration, check func() error) error {
	return waitFor(what, limit, nil, check)
}

// WaitReady is WaitFor on a server: it gives up at once if the server exits,
// and its error holds the end of the log.
func (p *Process) WaitReady(what string, check func() error) error {
	if err := waitFor(what, Patience, p.done, check); err != nil {
		return fmt.Errorf("%w\n%s", err, Tail(p.LogPath, 30))
	}
	return nil
}

func waitFor(what string, limit time.Duration, exited <-chan struct{}, check func() error) error {
	deadline := time.Now().Add(limit)
	for {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s: %w", limit, what, err)
		}
		select {
		case <-exited:
			return fmt.Errorf("waiting for %s: the process exited: %w", what, err)
		case <-time.After(pollInterval):
		}
	}
}

// Listening returns a check that passes when addr accepts TCP connections.
func Listening(addr string) func() error {
	return func() error {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// Tail returns the last lines of a log, or why it cannot be read.
func Tail(path string, lines int) string {
	f, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer f.Close()
	_, _ = f.Seek(-maxTailBytes, io.SeekEnd) // Fails on a shorter file, which is then read whole.
	data, err := io.ReadAll(f)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimRight(string(data), "\n"), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
