// Package logging makes the daemon's logger, which never makes its caller wait:
// a full pipe or a hung disk under the log must not cost a lease.
package logging

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

// QueuedLines is how many lines may wait for the output before further ones are dropped.
const QueuedLines = 1024

type queue struct {
	lines   chan []byte // A nil line asks for a signal on flushed.
	flushed chan struct{}
	dropped atomic.Int64
}

// New returns a logger, and a function that waits a moment for its lines to be written.
func New(out io.Writer, level slog.Level, json bool) (*slog.Logger, func()) {
	q := &queue{lines: make(chan []byte, QueuedLines), flushed: make(chan struct{}, 1)}
	logger := func(w io.Writer) *slog.Logger {
		options := &slog.HandlerOptions{Level: level}
		if json {
			return slog.New(slog.NewJSONHandler(w, options))
		}
		return slog.New(slog.NewTextHandler(w, options))
	}
	go q.drain(out, logger(out))
	return logger(q), q.flush
}

func (q *queue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

func (q *queue) drain(out io.Writer, direct *slog.Logger) {
	for line := range q.lines {
		if dropped := q.dropped.Swap(0); dropped > 0 {
			direct.Warn("the log's output was blocked, and lines were dropped", "lines", dropped)
		}
		if line == nil {
			q.flushed <- struct{}{}
		} else {
			_, _ = out.Write(line) // There is nowhere else to report it.
		}
	}
}

func (q *queue) flush() {
	limit := time.After(time.Second)
	select {
	case q.lines <- nil:
	case <-limit:
		return
	}
	select {
	case <-q.flushed:
	case <-limit:
	}
}
