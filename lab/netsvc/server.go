// Package netsvc runs the lab's DNS and NTP servers: real dnsmasq and chronyd
// processes, on unprivileged ports and without root.
package netsvc

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"zkfc/internal/testkit/proc"
)

const probeTimeout = 250 * time.Millisecond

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

	mu      sync.Mutex // Guards process.
	process *proc.Process
}

// Addr returns host:port, as ha.dns.servers and ha.ntp.servers take it.
func (s *server) Addr() string { return s.opts.Addr.String() }

// Start starts a stopped server again and waits until it answers.
func (s *server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process.Running() {
		return nil
	}
	path, err := exec.LookPath(s.program)
	if err != nil { // An ordinary user's PATH lacks sbin.
		if path, err = exec.LookPath("/usr/sbin/" + s.program); err != nil {
			return fmt.Errorf("%s is not installed; on Debian it is in the package %s", s.program, s.debian)
		}
	}
	argv := slices.Concat(s.opts.Prefix, []string{path}, s.args)
	s.process, err = proc.Start(exec.Command(argv[0], argv[1:]...), filepath.Join(s.opts.Dir, s.program+".log"))
	if err == nil {
		err = s.awaitLocked(ctx)
	}
	if err != nil {
		s.process.Kill()
	}
	return err
}

// Stop kills the server and waits for it to go. It may be called twice.
func (s *server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.process.Kill()
}

// awaitLocked waits until the server answers, exits, or ctx ends.
func (s *server) awaitLocked(ctx context.Context) error {
	err := s.process.WaitReady(s.program+" on "+s.Addr(), func() error {
		if ctx.Err() == nil {
			return s.probe()
		}
		return nil
	})
	return cmp.Or(err, ctx.Err())
}

// prepare creates the server's directory and makes its path absolute.
func (o *Options) prepare() (err error) {
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return err
	}
	return os.MkdirAll(o.Dir, 0o755)
}
