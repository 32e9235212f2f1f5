//go:build integration

package zookeeper_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/zookeeper"
	"zkfc/lab/ensemble"
)

var must = testkit.Must

func wantError(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Fatalf("got error %v, want %v", err, target)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	must(t, proc.WaitFor(what, proc.Patience, func() error {
		if !holds() {
			return errors.New("not yet")
		}
		return nil
	}))
}

func startEnsemble(t *testing.T, o ensemble.Options) *ensemble.Ensemble {
	t.Helper()
	o.Dir = t.TempDir()
	o.Config = append(o.Config, "minSessionTimeout=1000", "maxSessionTimeout=120000")
	e, err := ensemble.Start(o)
	must(t, err)
	t.Cleanup(e.Close)
	return e
}

func config(servers ...string) zookeeper.Config {
	return zookeeper.Config{Servers: servers, SessionTimeout: 2 * time.Minute, SessionTimeoutKey: "the.timeout.key", ACL: openACL}
}

var openACL = []zookeeper.ACL{{Perms: zookeeper.PermAll, Scheme: "world", ID: "anyone"}}

func dial(t *testing.T, cfg zookeeper.Config) *zookeeper.Session {
	t.Helper()
	cfg.Poll = cmp.Or(cfg.Poll, time.Hour) // So that it hides no lost watch.
	// On a loaded machine one Dial can outlast a short session timeout.
	var s *zookeeper.Session
	eventually(t, "a session", func() bool {
		var err error
		if s, err = zookeeper.Dial(t.Context(), cfg); errors.Is(err, zookeeper.ErrAuthFailed) || (err != nil && cfg.SessionTimeout > time.Minute) {
			t.Fatal(err)
		}
		return err == nil
	})
	t.Cleanup(s.Close)
	return s
}

func commit(t *testing.T, s *zookeeper.Session, ops ...zookeeper.Op) []zookeeper.Stat {
	t.Helper()
	stats, err := s.Multi(t.Context(), ops...)
	must(t, err)
	return stats
}

func exists(t *testing.T, s *zookeeper.Session, path string) bool {
	t.Helper()
	found, err := s.Exists(t.Context(), path)
	must(t, err)
	return found
}

// network is a dial function whose names, outages and replies a test controls.
type network struct {
	address  atomic.Value // What the name "zk" leads to; "" for nothing.
	requests atomic.Int64 // Frames written, pings apart.
	replies  sync.RWMutex // Locked to hold them back.
	notified atomic.Int64
	deaf     atomic.Bool // Set to spoil the paths in notifications.
}

func newNetwork(address string) (*network, zookeeper.Config) {
	n := &network{}
	n.address.Store(address)
	cfg := config("gone:2181", "zk:2181")
	cfg.Dial = func(ctx context.Context, _, name string) (net.Conn, error) {
		address := n.address.Load().(string)
		if name != "zk:2181" || address == "" {
			return nil, &net.DNSError{Err: "no such host", Name: name}
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return &tap{Conn: conn, network: n}, err
	}
	return n, cfg
}

// tap relies on the library reading a frame's length and then its body.
type tap struct {
	net.Conn
	network *network
}

func (c *tap) Write(p []byte) (int, error) {
	if len(p) > 12 {
		c.network.requests.Add(1)
	}
	return c.Conn.Write(p)
}

func (c *tap) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if isNotification := strings.HasPrefix(string(p[:n]), "\xff\xff\xff\xff"); isNotification {
		c.network.notified.Add(1)
		if c.network.deaf.Load() {
			copy(p[n-len("/p/a"):], "/z/z")
		}
	} else if n > 4 {
		c.network.replies.RLock()
		defer c.network.replies.RUnlock()
	}
	return n, err
}
