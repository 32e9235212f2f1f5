package zookeeper

import (
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	// defaultPoll stands in for a Config.Poll of zero.
	defaultPoll = 10 * time.Second
	// MaxWatchedChildren bounds the wanted children of a watched znode.
	MaxWatchedChildren = 1024
)

// Snapshot is a znode's wanted children. Neither it nor its data may be modified.
type Snapshot struct {
	Exists   bool            // Whether the watched znode itself exists.
	Children map[string]Node // By name.

	// Torn is set if changes came faster than they could be read, so that children
	// may be shown as of different moments. Any other snapshot is a state that the
	// server really had, and never shows part of a Multi.
	Torn bool
}

// Watch mirrors the direct children of dir for which wanted is true; nil wants all.
// It calls deliver at the start, after every change and after every reconnect.
// Changes in quick succession may arrive as one. wanted must be quick and safe for
// concurrent use; deliver runs on the caller's goroutine.
//
// Watch blocks, and returns the reason when ctx or the session ends, or when an
// ACL forbids a read: an unreadable child must not pass for an absent one.
func (s *Session) Watch(ctx context.Context, dir string, wanted func(name string) bool, deliver func(Snapshot)) error {
	if err := ValidatePath(dir); err != nil {
		return err
	}
	if wanted == nil {
		wanted = func(string) bool { return true }
	}
	m := &mirror{fullDir: s.fullPath(dir), wanted: wanted, wake: make(chan struct{}, 1)}
	m.markAll(true)
	s.mu.Lock()
	s.mirrors = append(s.mirrors, m)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.mirrors = slices.DeleteFunc(s.mirrors, func(other *mirror) bool { return other == m })
	}()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return newReader(s, dir, m).run(ctx, deliver)
}

// mirrored reports whether reads of this path must leave a watch.
func (s *Session) mirrored(fullPath string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.mirrors, func(m *mirror) bool {
		_, covered := m.nameOf(fullPath)
		return covered
	})
}

// notifyMirrors runs on the library's receiving goroutine, so a change is marked
// before any later reply, which might show its effects, is handed over.
func (s *Session) notifyMirrors(event zk.Event) {
	if event.Type == zk.EventSession {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.mirrors {
		if name, covered := m.nameOf(event.Path); covered {
			m.mark(func(pending *marks) { pending.add(name) })
		}
	}
}

// listing stands for the watched znode's list of children where a child's name is expected.
const listing = ""

// mirror is where a session tells one Watch what to read again.
type mirror struct {
	fullDir string
	wanted  func(string) bool
	wake    chan struct{}

	mu      sync.Mutex
	pending marks
}

type marks struct {
	names   map[string]bool
	all     bool
	deliver bool // Even if nothing has changed.
}

func (m *marks) add(name string) {
	if m.names == nil {
		m.names = map[string]bool{}
	}
	m.names[name] = true
}

func (m *mirror) nameOf(fullPath string) (name string, covered bool) {
	if fullPath == m.fullDir {
		return listing, true
	}
	name = path.Base(fullPath)
	return name, path.Dir(fullPath) == m.fullDir && m.wanted(name)
}

func (m *mirror) markAll(deliver bool) {
	m.mark(func(pending *marks) { pending.all, pending.deliver = true, pending.deliver || deliver })
}

func (m *mirror) mark(change func(*marks)) {
	m.mu.Lock()
	change(&m.pending)
	m.mu.Unlock()
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *mirror) take() marks {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.pending
	m.pending = marks{}
	return taken
}
