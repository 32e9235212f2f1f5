//go:build integration

package zookeeper_test

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"zkfc/internal/zookeeper"
	"zkfc/lab/ensemble"
)

// watcher records what a Watch delivers.
type watcher struct {
	mu        sync.Mutex
	snapshots []zookeeper.Snapshot
	ended     chan error
}

func watch(t *testing.T, s *zookeeper.Session, dir string) *watcher {
	w := &watcher{ended: make(chan error, 1)}
	go func() {
		w.ended <- s.Watch(t.Context(), dir, func(name string) bool { return name != "unwanted" }, func(snapshot zookeeper.Snapshot) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.snapshots = append(w.snapshots, snapshot)
		})
	}()
	return w
}

func (w *watcher) all() []zookeeper.Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.snapshots)
}

func (w *watcher) await(t *testing.T, want string) {
	t.Helper()
	eventually(t, "snapshot "+want, func() bool {
		all := w.all()
		return len(all) > 0 && render(all[len(all)-1]) == want
	})
}

func render(snapshot zookeeper.Snapshot) string {
	if !snapshot.Exists {
		return "missing"
	}
	var parts []string
	for name, node := range snapshot.Children {
		parts = append(parts, name+"="+string(node.Data))
	}
	slices.Sort(parts)
	return fmt.Sprint(parts)
}

func testWatch(t *testing.T, server *ensemble.Server) {
	wire, cfg := newNetwork(server.Addr)
	s, writer := dial(t, cfg), dial(t, config(server.Addr))
	w := watch(t, s, "/w")
	w.await(t, "missing")
	commit(t, writer, zookeeper.Create("/w", nil), zookeeper.Create("/w/a", []byte("1")), zookeeper.Create("/w/unwanted", nil))
	w.await(t, "[a=1]")
	commit(t, writer, zookeeper.Delete("/w/a", 0), zookeeper.Create("/w/a", []byte("2")))
	w.await(t, "[a=2]")

	delivered := len(w.all())
	s.Kick()
	eventually(t, "a snapshot after the reconnect", func() bool { return len(w.all()) > delivered })

	wire.address.Store("")
	s.Kick()
	commit(t, writer, zookeeper.Set("/w/a", []byte("3"), 0), zookeeper.Create("/w/b", []byte("1")))
	wire.address.Store(server.Addr)
	w.await(t, "[a=3 b=1]")

	notified := wire.notified.Load()
	commit(t, writer, zookeeper.Set("/w/unwanted", nil, 0), zookeeper.Set("/w/b", []byte("2"), 0))
	w.await(t, "[a=3 b=2]")
	if got := wire.notified.Load() - notified; got != 1 {
		t.Errorf("%d notifications, want one, for b", got)
	}
	must(t, writer.DeleteTree(t.Context(), "/w"))
	w.await(t, "missing")
}

func testWatchRoundTrips(t *testing.T, server *ensemble.Server) {
	wire, cfg := newNetwork(server.Addr)
	s, writer := dial(t, cfg), dial(t, config(server.Addr))
	commit(t, writer, zookeeper.Create("/rt", nil))
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		commit(t, writer, zookeeper.Create("/rt/"+name, []byte("0")))
	}
	w := watch(t, s, "/rt")
	w.await(t, "[a=0 b=0 c=0 d=0 e=0]")

	before := wire.requests.Load()
	const reads = 5 // The list and the four children that change.
	func() {
		wire.replies.Lock()
		defer wire.replies.Unlock()
		commit(t, writer, zookeeper.Delete("/rt/a", 0), zookeeper.Delete("/rt/b", 0), zookeeper.Set("/rt/c", []byte("1"), 0), zookeeper.Set("/rt/d", []byte("1"), 0))
		eventually(t, "all reads to be sent before any reply", func() bool { return wire.requests.Load()-before >= reads })
	}()
	w.await(t, "[c=1 d=1 e=0]")
	if got := wire.requests.Load() - before; got != reads {
		t.Errorf("%d reads, want %d", got, reads)
	}
}

func testWatchAtomicity(t *testing.T, server *ensemble.Server) {
	s, writer := dial(t, config(server.Addr)), dial(t, config(server.Addr))
	commit(t, writer, zookeeper.Create("/atom", nil), zookeeper.Create("/atom/a", []byte("0")), zookeeper.Create("/atom/n0", []byte("0")))
	w := watch(t, s, "/atom")
	w.await(t, "[a=0 n0=0]")
	const rounds = 300
	for i := 1; i <= rounds; i++ {
		value := strconv.Itoa(i)
		commit(t, writer, zookeeper.Delete(fmt.Sprint("/atom/n", i-1), 0), zookeeper.Set("/atom/a", []byte(value), zookeeper.AnyVersion), zookeeper.Create("/atom/n"+value, []byte(value)))
		if i%50 == 0 {
			s.Kick()
		}
	}
	w.await(t, fmt.Sprintf("[a=%d n%[1]d=%[1]d]", rounds))
	for _, snapshot := range w.all() {
		if want := fmt.Sprintf("[a=%s n%[1]s=%[1]s]", snapshot.Children["a"].Data); !snapshot.Torn && render(snapshot) != want {
			t.Errorf("the server never had %s", render(snapshot))
		}
	}
}

func testWatchPoll(t *testing.T, server *ensemble.Server) {
	wire, cfg := newNetwork(server.Addr)
	cfg.Poll = 100 * time.Millisecond
	s := dial(t, cfg)
	commit(t, s, zookeeper.Create("/p", nil), zookeeper.Create("/p/a", []byte("1")))
	w := watch(t, s, "/p")
	w.await(t, "[a=1]")
	wire.deaf.Store(true)
	commit(t, s, zookeeper.Set("/p/a", []byte("2"), 0))
	w.await(t, "[a=2]")
}
