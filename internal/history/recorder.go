package history

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/wait"
	"zkfc/internal/zookeeper"
)

const (
	// saveDelay keeps the history's write out of the way of the takeover that it describes.
	saveDelay = 500 * time.Millisecond
	saveRetry = 5 * time.Second
)

// Config says whose transitions a Recorder records, and where.
type Config struct {
	Node string
	// Rewrite changes a znode of the nameservice by compare-and-set.
	Rewrite func(ctx context.Context, name string, change func(old []byte) ([]byte, error)) error
	Log     *slog.Logger
}

// Recorder records transitions: in the log, in the counters, and in the shared history.
type Recorder struct {
	config Config
	wake   chan struct{}

	mu           sync.Mutex
	stored       zookeeper.Node // The history znode, as last seen.
	decoded      bool           // Whether known includes it.
	known        []status.Entry // Everything, oldest first.
	unsaved      []status.Entry
	lastTakeover *status.Entry
	counts       []status.TransitionCount
}

// NewRecorder does no I/O.
func NewRecorder(config Config) *Recorder {
	return &Recorder{config: config, wake: make(chan struct{}, 1)}
}

// Record runs on the daemon's loop, so it leaves all encoding and merging for later.
func (r *Recorder) Record(transition failover.Transition) {
	entry := status.Entry{Time: time.Now().UTC().Round(0), Node: r.config.Node, Transition: transition}
	level := slog.LevelInfo
	if transition.Result == failover.Blocked {
		level = slog.LevelError
	}
	r.config.Log.Log(context.Background(), level, transition.Reason.Sentence, "code", transition.Reason.Code,
		"result", transition.Result, "cause", transition.Cause, "epoch", transition.Epoch)

	r.mu.Lock()
	defer r.mu.Unlock()
	if transition.Result == failover.Promoted {
		r.lastTakeover = &entry
	}
	i := slices.IndexFunc(r.counts, func(c status.TransitionCount) bool { return c.Result == entry.Result && c.Cause == entry.Cause })
	if i < 0 {
		i, r.counts = len(r.counts), append(r.counts, status.TransitionCount{Result: entry.Result, Cause: entry.Cause})
	}
	r.counts[i].Count++
	r.unsaved = append(r.unsaved[max(0, len(r.unsaved)-MaxEntries):], Fold(append(slices.Clip(r.known), r.unsaved...), entry))
	wait.Nudge(r.wake)
}

// Seen takes the history znode as a watch shows it.
func (r *Recorder) Seen(node zookeeper.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if node.Stat.Mzxid == r.stored.Stat.Mzxid {
		return
	}
	if node.Data == nil { // ZooKeeper was wiped; what we remember goes back.
		r.unsaved = slices.Concat(r.known, r.unsaved)
	}
	r.stored, r.decoded = node, false
	wait.Nudge(r.wake)
}

// Entries returns the history, with what has not been saved yet.
func (r *Recorder) Entries() []status.Entry {
	r.mu.Lock()
	stored, decoded, known, unsaved := r.stored, r.decoded, r.known, slices.Clone(r.unsaved)
	r.mu.Unlock()
	if !decoded {
		entries, _ := Decode(stored.Data) // A save will report it.
		known = Merge(entries, known)
		r.mu.Lock()
		r.known, r.decoded = known, r.stored.Stat.Mzxid == stored.Stat.Mzxid
		r.mu.Unlock()
	}
	if len(unsaved) == 0 {
		return known
	}
	return Merge(known, unsaved)
}

// Totals returns this daemon's last takeover, if any, and the count of its transitions.
func (r *Recorder) Totals() (*status.Entry, []status.TransitionCount) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lastTakeover, slices.Clone(r.counts)
}

// Run saves what has been recorded, until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	for wait.For(ctx, saveRetry, r.wake) && wait.For(ctx, saveDelay, nil) {
		r.Entries()
		if err := r.save(ctx); err != nil {
			r.config.Log.Debug("the history could not be saved yet", "error", err)
		}
	}
}

// Flush is the last chance to save, before the daemon exits.
func (r *Recorder) Flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := r.save(ctx); err != nil {
		r.config.Log.Warn("the latest transitions are in this log but not in the history", "error", err)
	}
}

func (r *Recorder) save(ctx context.Context) error {
	r.mu.Lock()
	batch := slices.Clone(r.unsaved)
	r.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	var merged []status.Entry
	err := r.config.Rewrite(ctx, Znode, func(old []byte) ([]byte, error) {
		stored, err := Decode(old)
		merged = Merge(stored, batch)
		return failover.Encode(merged), err
	})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known = merged
	r.unsaved = slices.DeleteFunc(r.unsaved, func(e status.Entry) bool {
		return slices.ContainsFunc(batch, func(saved status.Entry) bool { return saved.Time.Equal(e.Time) && saved.Repeats == e.Repeats })
	})
	return nil
}
