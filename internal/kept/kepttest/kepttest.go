// Package kepttest plays the guard for tests that run one daemon's start-up after another in one process.
package kepttest

import (
	"bytes"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"

	"zkfc/internal/kept"
)

// Guard holds a record and a log. Tests that use one cannot run in parallel.
type Guard struct {
	Limit int // On the record's bytes; 0 is none.

	mu     sync.Mutex
	record []byte
	log    bytes.Buffer
}

// Start runs startUp as a daemon's, from the record that is held. That daemon lives until the next, or the test's end.
// The test must run under synctest, so that Start can wait for the background to be done.
func (g *Guard) Start(t *testing.T, startUp func()) {
	t.Helper()
	synctest.Wait()
	record, err := kept.Begin(g.Record())
	if err != nil {
		t.Fatal(err)
	}
	startUp()
	record.Started(t.Context(), g.keep, slog.New(slog.NewTextHandler(g, nil)))
	synctest.Wait()
}

func (g *Guard) keep(record []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.Limit > 0 && len(record) > g.Limit {
		return fmt.Errorf("%d bytes are too many", len(record))
	}
	g.record = record
	return nil
}

// Record is what was last handed over.
func (g *Guard) Record() []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.record
}

// Write takes the daemons' log.
func (g *Guard) Write(line []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.Write(line)
}

// Log is what the daemons have logged so far.
func (g *Guard) Log() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.String()
}
