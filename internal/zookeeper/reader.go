package zookeeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"zkfc/internal/wait"
)

// maxRereads is how often one znode may be read without the mirror coming to
// rest before a torn snapshot is delivered, rather than none.
const maxRereads = 8

// reader keeps one Watch's copy current. Each stale znode is read the moment that
// it is marked, beside reads already under way. A server sends a notification before
// any reply that shows the change, so with no read under way and nothing marked,
// the copy is a state that the server had.
type reader struct {
	session *Session
	dir     string
	mirror  *mirror
	results chan readResult

	stale   map[string]bool
	reading map[string]bool
	rereads map[string]int // Successful reads since the copy was last at rest.

	exists  bool
	listed  []string
	nodes   map[string]Node
	changed bool // Since the last delivery.
}

type readResult struct {
	name     string
	found    bool
	node     Node     // Of a child.
	children []string // Of the listing.
	err      error
}

func newReader(s *Session, dir string, m *mirror) *reader {
	return &reader{
		session: s, dir: dir, mirror: m, results: make(chan readResult),
		stale: map[string]bool{}, reading: map[string]bool{}, rereads: map[string]int{}, nodes: map[string]Node{},
	}
}

func (r *reader) run(ctx context.Context, deliver func(Snapshot)) error {
	poll := time.NewTicker(cmp.Or(r.session.cfg.Poll, defaultPoll))
	defer poll.Stop()
	for {
		r.takeMarks()
		r.startReads(ctx)
		if atRest := len(r.reading) == 0; atRest || r.starved() {
			clear(r.rereads)
			if r.changed {
				deliver(Snapshot{Exists: r.exists, Children: maps.Clone(r.nodes), Torn: !atRest})
			}
			// A torn snapshot is owed a whole one.
			r.changed = r.changed && !atRest
		}
		select {
		case <-r.mirror.wake:
		case <-poll.C:
			r.mirror.markAll(false)
		case result := <-r.results:
			if err := r.apply(result); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.session.Done():
			return r.session.Err()
		}
	}
}

func (r *reader) takeMarks() {
	marked := r.mirror.take()
	maps.Copy(r.stale, marked.names)
	r.changed = r.changed || marked.deliver
	if marked.all {
		r.stale[listing] = true
		for name := range r.nodes {
			r.stale[name] = true
		}
		// These may have been answered on the connection that is gone.
		maps.Copy(r.stale, r.reading)
	}
}

func (r *reader) startReads(ctx context.Context) {
	// A listed child that we lack is new, or went and came back. If the listing is
	// about to be replaced, it may simply have gone: wait and see.
	if !r.stale[listing] && !r.reading[listing] {
		for _, name := range r.listed {
			if _, have := r.nodes[name]; !have && !r.reading[name] {
				r.stale[name] = true
			}
		}
	}
	for name := range r.stale {
		if r.reading[name] {
			continue
		}
		delete(r.stale, name)
		r.reading[name] = true
		go func() {
			result := r.read(ctx, name)
			if result.err != nil {
				wait.For(ctx, firstPause, nil) // It will be tried again.
			}
			select {
			case r.results <- result:
			case <-ctx.Done():
			}
		}()
	}
}

// starved reports whether waiting for rest is hopeless. Even then, no listed child may be left out.
func (r *reader) starved() bool {
	for _, name := range r.listed {
		if _, have := r.nodes[name]; !have && r.rereads[name] == 0 {
			return false
		}
	}
	for _, count := range r.rereads {
		if count >= maxRereads {
			return true
		}
	}
	return false
}

// read fetches one child or the listing, which leaves a watch on what it finds.
func (r *reader) read(ctx context.Context, name string) readResult {
	result := readResult{name: name}
	if name == listing {
		result.children, result.err = r.list(ctx)
	} else {
		result.node.Data, result.node.Stat, result.err = r.session.Get(ctx, path.Join(r.dir, name))
	}
	result.found = result.err == nil
	if errors.Is(result.err, ErrNoNode) {
		result.err = nil
	}
	return result
}

func (r *reader) list(ctx context.Context) ([]string, error) {
	for {
		names, missing := r.session.Children(ctx, r.dir)
		if !errors.Is(missing, ErrNoNode) {
			return names, missing
		}
		// Only this call leaves a watch on a znode that does not exist.
		exists, err := r.session.Exists(ctx, r.dir)
		if err != nil {
			return nil, err
		}
		if !exists {
			return nil, missing
		}
	}
}

func (r *reader) apply(result readResult) error {
	name := result.name
	delete(r.reading, name)
	if errors.Is(result.err, ErrOutcomeUnknown) {
		r.stale[name] = true
		return nil
	}
	if result.err != nil {
		return result.err
	}
	r.rereads[name]++
	if name == listing {
		r.changed = r.changed || r.exists != result.found
		r.exists = result.found
		r.listed = slices.DeleteFunc(result.children, func(child string) bool { return !r.mirror.wanted(child) })
		if len(r.listed) > MaxWatchedChildren {
			return fmt.Errorf("znode %s has %d children to watch, above the limit of %d", r.dir, len(r.listed), MaxWatchedChildren)
		}
		return nil
	}
	// An absent child has the zero Mzxid, which no real one has.
	r.changed = r.changed || r.nodes[name].Stat.Mzxid != result.node.Stat.Mzxid
	if result.found {
		r.nodes[name] = result.node
	} else {
		delete(r.nodes, name)
	}
	return nil
}
