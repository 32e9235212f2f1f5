// Package netsvc runs the lab's DNS and NTP servers: real dnsmasq and chronyd
// processes, on unprivileged ports and without root.
package netsvc

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	readyTimeout = time.Minute
	probeTimeout = 250 * time.Millisecond
	probePause   = 10 * time.Millisecond
)

// Options places one server.
type Options struct {
	Dir  string         // For its configuration and log. Created if missing; one directory a server.
	Addr netip.AddrPort // Where it listens. The caller must be able to reach this address.
	// Prefix goes before the command, such as "ip netns exec NAME". It must exec the command, not fork it.
	Prefix []string
}

// server is a child process that can be stopped and started again.
type server struct {
	opts    Options
	program string
	debian  string // The package that holds the program.
	args    []string
	probe   func() error

	mu     sync.Mutex // Guards the fields below.
	cmd    *exec.Cmd
	exited chan struct{}
}

// Addr returns host:port, as ha.dns.servers and ha.ntp.servers take it.
func (s *server) Addr() string { return s.opts.Addr.String() }

// Start starts a stopped server again and waits until it answers.
func (s *server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cmd != nil {
		return nil
	}
	path, err := exec.LookPath(s.program)
	if err != nil { // An ordinary user's PATH lacks sbin.
		if path, err = exec.LookPath("/usr/sbin/" + s.program); err != nil {
			return fmt.Errorf("%s is not installed; on Debian it is in the package %s", s.program, s.debian)
		}
	}
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	argv := slices.Concat(s.opts.Prefix, []string{path}, s.args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	s.cmd, s.exited = cmd, exited
	if err := s.awaitLocked(ctx, s.probe); err != nil {
		s.stopLocked()
		return err
	}
	return nil
}

// Stop kills the server and waits for it to go. It may be called twice.
func (s *server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked()
}

func (s *server) stopLocked() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		<-s.exited
		s.cmd = nil
	}
}

func (s *server) awaitLocked(ctx context.Context, probe func() error) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		err := probe()
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			output, _ := os.ReadFile(s.logPath())
			return fmt.Errorf("%s on %s exited: %s", s.program, s.Addr(), output)
		case <-ctx.Done():
			return fmt.Errorf("%s on %s is not ready (see %s): %w", s.program, s.Addr(), s.logPath(), err)
		case <-time.After(probePause):
		}
	}
}

func (s *server) logPath() string { return filepath.Join(s.opts.Dir, s.program+".log") }

// prepare creates the server's directory and makes its path absolute.
func (o *Options) prepare() (err error) {
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return err
	}
	return os.MkdirAll(o.Dir, 0o755)
}
