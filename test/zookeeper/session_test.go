//go:build integration

package zookeeper_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/internal/zookeeper"
	"zkfc/lab/ensemble"
)

func TestOneServer(t *testing.T) {
	e := startEnsemble(t, ensemble.Options{Tick: 500 * time.Millisecond})
	for _, test := range []struct {
		name string
		run  func(*testing.T, *ensemble.Server)
	}{
		{"calls", testCalls},
		{"chroot", testChroot},
		{"digest auth", testDigestAuth},
		{"close", testClose},
		{"watch", testWatch},
		{"watch takes one round trip", testWatchRoundTrips},
		{"watch never shows half a multi", testWatchAtomicity},
		{"watch survives a lost notification", testWatchPoll},
		{"expiry", testExpiry},
		{"unknown outcome", testUnknownOutcome},
		{"wipe", testWipe},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, e.Servers[0]) })
	}
}

func testCalls(t *testing.T, server *ensemble.Server) {
	cfg := config(server.Addr)
	cfg.SessionTimeout = time.Hour
	s := dial(t, cfg)
	if s.Timeout() != 2*time.Minute || s.Server() != server.Addr {
		t.Errorf("timeout %v on %q, want the server's maximum on %s", s.Timeout(), s.Server(), server.Addr)
	}
	must(t, s.EnsurePath(t.Context(), "/calls/a/b", false))
	stats := commit(t, s, zookeeper.CreateEphemeral("/calls/e", nil), zookeeper.Check("/calls", 0), zookeeper.Set("/calls/e", []byte("x"), 0))
	data, stat, err := s.Get(t.Context(), "/calls/e")
	must(t, err)
	if string(data) != "x" || stat != stats[2] || stat.Version != 1 || stat.EphemeralOwner != s.ID() || stats[0] != (zookeeper.Stat{}) {
		t.Errorf("read %q with %+v after a multi that gave %+v", data, stat, stats)
	}

	for want, op := range map[error]zookeeper.Op{
		zookeeper.ErrNoNode:     zookeeper.Check("/calls/none", zookeeper.AnyVersion),
		zookeeper.ErrNodeExists: zookeeper.Create("/calls/a", nil),
		zookeeper.ErrBadVersion: zookeeper.Set("/calls/e", nil, 7),
		zookeeper.ErrNotEmpty:   zookeeper.Delete("/calls/a", 0),
		zookeeper.ErrNotApplied: zookeeper.Set("/calls/e", make([]byte, zookeeper.MaxRequestBytes), 1),
	} {
		_, err := s.Multi(t.Context(), zookeeper.Create("/calls/first", nil), op, zookeeper.Create("/calls/last", nil))
		wantError(t, err, want, zookeeper.ErrNotApplied)
		if failure, _ := errors.AsType[*zookeeper.Error](err); failure.Index != 1 {
			t.Errorf("%v blames op %d, want 1", err, failure.Index)
		}
	}
	commit(t, s, zookeeper.Set("/calls/e", make([]byte, zookeeper.MaxRequestBytes-300), 1))
	if names, err := s.Children(t.Context(), "/calls"); err != nil || !slices.Equal(names, []string{"a", "e"}) {
		t.Errorf("children %v, %v", names, err)
	}
	must(t, s.DeleteTree(t.Context(), "/calls"))
	must(t, s.DeleteTree(t.Context(), "/calls"))
	if exists(t, s, "/calls") {
		t.Error("the tree is still there")
	}
}

func testChroot(t *testing.T, server *ensemble.Server) {
	cfg := config(server.Addr)
	outside := dial(t, cfg)
	cfg.Chroot = "/jail"
	inside := dial(t, cfg)
	if err := inside.EnsurePath(t.Context(), "/a", false); err == nil || !strings.Contains(err.Error(), "chroot /jail") {
		t.Errorf("got %v, want the missing chroot named", err)
	}
	commit(t, outside, zookeeper.Create("/jail", nil))
	w := watch(t, inside, "/")
	w.await(t, "[]")
	commit(t, inside, zookeeper.Create("/a", []byte("1")))
	w.await(t, "[a=1]")
	commit(t, outside, zookeeper.Set("/jail/a", []byte("2"), 0))
	w.await(t, "[a=2]")
}

func testDigestAuth(t *testing.T, server *ensemble.Server) {
	stranger := dial(t, config(server.Addr))
	must(t, stranger.EnsurePath(t.Context(), "/private", false))
	cfg := config(server.Addr)
	cfg.ACL, cfg.Auth = nil, []zookeeper.Auth{{Scheme: "digest", Secret: "hdfs:hunter2"}}
	owner := dial(t, cfg)
	must(t, owner.EnsurePath(t.Context(), "/private/ns", false))
	wantError(t, <-watch(t, stranger, "/private").ended, zookeeper.ErrNoAuth)

	must(t, owner.EnsurePath(t.Context(), "/private/ns", true))
	_, err := stranger.Multi(t.Context(), zookeeper.Delete("/private/ns", zookeeper.AnyVersion))
	wantError(t, err, zookeeper.ErrNoAuth, zookeeper.ErrNotApplied)
	owner.Kick()
	if acl, err := owner.GetACL(t.Context(), "/private"); err != nil || fmt.Sprint(acl) != "[digest:hdfs:***:rwcda]" {
		t.Errorf("after a reconnect the ACL reads %v, %v", acl, err)
	}
	commit(t, owner, zookeeper.Create("/private/ns/x", nil))

	cfg.Auth = []zookeeper.Auth{{Scheme: "hdfs", Secret: "hunter2"}}
	_, err = zookeeper.Dial(t.Context(), cfg)
	wantError(t, err, zookeeper.ErrAuthFailed)
}

func testClose(t *testing.T, server *ensemble.Server) {
	s, observer := dial(t, config(server.Addr)), dial(t, config(server.Addr))
	commit(t, s, zookeeper.CreateEphemeral("/closing", nil))
	w := watch(t, s, "/nowhere")
	w.await(t, "missing")
	s.Close()
	wantError(t, <-w.ended, zookeeper.ErrClosed)
	_, err := s.Multi(t.Context(), zookeeper.Create("/late", nil))
	wantError(t, err, zookeeper.ErrClosed, zookeeper.ErrNotApplied)
	// Expiry would take two minutes.
	must(t, proc.WaitFor("the ephemeral's removal", time.Minute, func() error {
		if exists(t, observer, "/closing") {
			return errors.New("still there")
		}
		return nil
	}))
}

func testExpiry(t *testing.T, server *ensemble.Server) {
	wire, cfg := newNetwork(server.Addr)
	cfg.SessionTimeout = 6 * time.Second
	s, observer := dial(t, cfg), dial(t, config(server.Addr))
	id := s.ID()
	commit(t, s, zookeeper.CreateEphemeral("/expiring", nil))
	wire.address.Store("")
	s.Kick()
	queued := make(chan error)
	go func() {
		_, err := s.Multi(t.Context(), zookeeper.CreateEphemeral("/queued", nil))
		queued <- err
	}()
	eventually(t, "the expiry", func() bool { return !exists(t, observer, "/expiring") })
	wire.address.Store(server.Addr)
	wantError(t, <-queued, zookeeper.ErrNotApplied)
	// On a slow machine the client may give up before it hears of the expiry.
	if err := s.Err(); (!errors.Is(err, zookeeper.ErrExpired) && !errors.Is(err, zookeeper.ErrUnreachable)) || !strings.Contains(err.Error(), "the.timeout.key") {
		t.Errorf("the session ended with %v", err)
	}
	t.Log(s.Err())
	if s.ID() != id || s.Server() != "" || exists(t, observer, "/queued") {
		t.Error("the session was replaced")
	}
}

func testUnknownOutcome(t *testing.T, server *ensemble.Server) {
	wire, cfg := newNetwork(server.Addr)
	s, observer := dial(t, cfg), dial(t, config(server.Addr))
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	func() {
		wire.replies.Lock()
		defer wire.replies.Unlock()
		go func() {
			_, err := s.Multi(ctx, zookeeper.Create("/unknown", nil))
			result <- err
		}()
		eventually(t, "the write", func() bool { return exists(t, observer, "/unknown") })
		cancel()
		wantError(t, <-result, zookeeper.ErrOutcomeUnknown, context.Canceled)
	}()

	// A call given up while disconnected is withdrawn for good.
	wire.address.Store("")
	s.Kick()
	ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := s.Multi(ctx, zookeeper.Create("/withdrawn", nil))
	wantError(t, err, zookeeper.ErrNotApplied, context.DeadlineExceeded)
	wire.address.Store(server.Addr)
	if exists(t, s, "/withdrawn") {
		t.Error("the withdrawn write was applied")
	}
}

func testWipe(t *testing.T, server *ensemble.Server) {
	cfg := config(server.Addr)
	cfg.SessionTimeout = 6 * time.Second
	s := dial(t, cfg)
	commit(t, s, zookeeper.Create("/wiped", nil))
	must(t, server.Wipe())
	must(t, server.Start())
	<-s.Done()
	wantError(t, s.Err(), zookeeper.ErrUnreachable)
	if exists(t, dial(t, cfg), "/wiped") {
		t.Error("the data survived")
	}
}

// firstTo names two servers, and has whichever is tried first lead to first.
func firstTo(first, second string) zookeeper.Config {
	cfg := config("a:2181", "b:2181")
	var tried atomic.Bool
	cfg.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		if tried.Swap(true) {
			return new(net.Dialer).DialContext(ctx, "tcp", second)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", first)
	}
	return cfg
}

func TestThreeServers(t *testing.T) {
	e := startEnsemble(t, ensemble.Options{Size: 3})
	leader, err := e.Leader()
	must(t, err)
	follower := e.Servers[slices.IndexFunc(e.Servers, func(s *ensemble.Server) bool { return s != leader })]

	// The name leads to the follower, which freezes, and later to the leader.
	wire, cfg := newNetwork(follower.Addr)
	s := dial(t, cfg)
	commit(t, s, zookeeper.Create("/three", nil), zookeeper.CreateEphemeral("/three/e", []byte("1")))
	w := watch(t, s, "/three")
	w.await(t, "[e=1]")
	must(t, follower.Freeze())
	sent := wire.requests.Load()
	s.Kick()
	eventually(t, "a handshake with the frozen server", func() bool { return wire.requests.Load() > sent })
	wire.address.Store(leader.Addr)
	commit(t, s, zookeeper.Set("/three/e", []byte("2"), 0))
	w.await(t, "[e=2]")

	began := time.Now()
	dial(t, firstTo(follower.Addr, leader.Addr))
	t.Logf("dialled past a frozen server in %v", time.Since(began))

	// The session outlives the loss of the leader, and the frozen server's late handshake.
	must(t, follower.Thaw())
	wire.address.Store(follower.Addr)
	leader.Stop()
	eventually(t, "a write under the new leader", func() bool {
		_, err := s.Multi(t.Context(), zookeeper.Set("/three/e", []byte("3"), zookeeper.AnyVersion))
		must(t, s.Err())
		return err == nil
	})
	w.await(t, "[e=3]")
}
