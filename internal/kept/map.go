package kept

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// MaxNames bounds one Map. Further names are not remembered.
	MaxNames = 1024
	// patience is how long Lookup waits when it has an earlier answer to fall back on.
	patience = 100 * time.Millisecond
)

// ErrNoSuchName is a definite denial, as opposed to servers that do not answer.
var ErrNoSuchName = errors.New("no such name")

// Map remembers a value for each name, and begins with those that earlier daemons had under its Topic.
// It is safe for concurrent use. T must survive JSON.
type Map[T any] struct {
	Topic string

	mu  sync.Mutex
	own map[string]T // What this process has learnt. Guarded by mu.
}

// Get returns the latest value, from this daemon or an earlier one.
func (m *Map[T]) Get(name string) (T, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.own[name]; ok {
		return value, true
	}
	return m.inheritedLocked(name)
}

// Inherited returns an earlier daemon's value, until this one has put its own.
func (m *Map[T]) Inherited(name string) (none T, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, replaced := m.own[name]; replaced {
		return none, false
	}
	return m.inheritedLocked(name)
}

func (m *Map[T]) inheritedLocked(name string) (none T, ok bool) {
	r := current.Load()
	if r == nil {
		return none, false
	}
	e, ok := r.fact(keyFor(m.Topic, name))
	if !ok {
		return none, false
	}
	value, err := valueOf[T](e)
	return value, err == nil
}

// Put remembers a value, which the caller must not change afterwards.
func (m *Map[T]) Put(name string, value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.own[name]; !known && len(m.own) >= MaxNames {
		return
	}
	if m.own == nil {
		m.own = map[string]T{}
	}
	m.own[name] = value
	Update(m.Topic, name, value)
}

// Lookup asks DNS through find, and remembers the answer. It gives the last answer instead if find is
// slow, or fails without denying the name. A slow find outlives ctx, so it needs a time limit of its own.
func (m *Map[T]) Lookup(ctx context.Context, name string, find func(context.Context, string) (T, error)) (T, error) {
	ask := func(ctx context.Context) (T, error) {
		value, err := find(ctx, name)
		if err == nil {
			m.Put(name, value)
		}
		return value, err
	}
	earlier, known := m.Get(name)
	if !known {
		return ask(ctx)
	}
	type answer struct {
		value T
		err   error
	}
	answers := make(chan answer, 1)
	go func() {
		value, err := ask(context.WithoutCancel(ctx)) // A slow server's answer serves the next call.
		answers <- answer{value, err}
	}()
	select {
	case a := <-answers:
		if a.err == nil || errors.Is(a.err, ErrNoSuchName) {
			return a.value, a.err
		}
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return earlier, nil
}
