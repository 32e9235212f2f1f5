package daemon

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"zkfc/failover"
	"zkfc/internal/control"
	"zkfc/internal/history"
	"zkfc/internal/zookeeper"
)

const (
	// historyDelay keeps the history's write out of the way of the takeover that it describes.
	historyDelay = 500 * time.Millisecond
	historyRetry = 5 * time.Second
)

// journal records transitions: in the log, in the counters, and in the shared history.
type journal struct {
	d    *Daemon
	wake chan struct{}

	mu           sync.Mutex
	stored       zookeeper.Node  // The history znode, as last seen.
	decoded      bool            // Whether known includes it.
	known        []control.Entry // Everything, oldest first.
	unsaved      []control.Entry
	lastTakeover *control.Entry
	counts       []control.TransitionCount
}

func newJournal(d *Daemon) *journal { return &journal{d: d, wake: make(chan struct{}, 1)} }

// record runs on the loop, so it leaves all encoding and merging for later.
func (j *journal) record(transition failover.Transition) {
	entry := control.Entry{Time: time.Now().UTC().Round(0), Node: j.d.local.Self.ID, Transition: transition}
	level := slog.LevelInfo
	if transition.Result == failover.Blocked {
		level = slog.LevelError
	}
	j.d.log.Log(context.Background(), level, transition.Reason.Sentence, "code", transition.Reason.Code,
		"result", transition.Result, "cause", transition.Cause, "epoch", transition.Epoch)

	j.mu.Lock()
	defer j.mu.Unlock()
	if transition.Result == failover.Promoted {
		j.lastTakeover = &entry
	}
	i := slices.IndexFunc(j.counts, func(c control.TransitionCount) bool { return c.Result == entry.Result && c.Cause == entry.Cause })
	if i < 0 {
		i, j.counts = len(j.counts), append(j.counts, control.TransitionCount{Result: entry.Result, Cause: entry.Cause})
	}
	j.counts[i].Count++
	j.unsaved = append(j.unsaved[max(0, len(j.unsaved)-history.MaxEntries):], history.Fold(append(slices.Clip(j.known), j.unsaved...), entry))
	nudge(j.wake)
}

func (j *journal) seen(node zookeeper.Node) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if node.Stat.Mzxid == j.stored.Stat.Mzxid {
		return
	}
	if node.Data == nil { // ZooKeeper was wiped; what we remember goes back.
		j.unsaved = slices.Concat(j.known, j.unsaved)
	}
	j.stored, j.decoded = node, false
	nudge(j.wake)
}

// entries returns the history, with what has not been saved yet.
func (j *journal) entries() []control.Entry {
	j.mu.Lock()
	stored, decoded, known, unsaved := j.stored, j.decoded, j.known, slices.Clone(j.unsaved)
	j.mu.Unlock()
	if !decoded {
		entries, _ := history.Decode(stored.Data) // A save will report it.
		known = history.Merge(entries, known)
		j.mu.Lock()
		j.known, j.decoded = known, j.stored.Stat.Mzxid == stored.Stat.Mzxid
		j.mu.Unlock()
	}
	if len(unsaved) == 0 {
		return known
	}
	return history.Merge(known, unsaved)
}

func (j *journal) totals() (*control.Entry, []control.TransitionCount) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.lastTakeover, slices.Clone(j.counts)
}

func (j *journal) run(ctx context.Context) {
	for pause(ctx, historyRetry, j.wake) && pause(ctx, historyDelay, nil) {
		j.entries()
		if err := j.save(ctx); err != nil {
			j.d.log.Debug("the history could not be saved yet", "error", err)
		}
	}
}

// flush is the last chance to save, before the daemon exits.
func (j *journal) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := j.save(ctx); err != nil {
		j.d.log.Warn("the latest transitions are in this log but not in the history", "error", err)
	}
}

func (j *journal) save(ctx context.Context) error {
	j.mu.Lock()
	batch := slices.Clone(j.unsaved)
	j.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	var merged []control.Entry
	err := j.d.zk.rewrite(ctx, history.Znode, func(old []byte) ([]byte, error) {
		stored, err := history.Decode(old)
		merged = history.Merge(stored, batch)
		return failover.Encode(merged), err
	})
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.known = merged
	j.unsaved = slices.DeleteFunc(j.unsaved, func(e control.Entry) bool {
		return slices.ContainsFunc(batch, func(saved control.Entry) bool { return saved.Time.Equal(e.Time) && saved.Repeats == e.Repeats })
	})
	return nil
}
