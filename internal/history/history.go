// Package history keeps a nameservice's transitions in one znode, so that they
// outlive every host, and within a fixed size.
package history

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/zookeeper"
)

// Znode is the history's name under the nameservice's znode.
const Znode = "zkfc-history"

// The oldest entries go when either limit is passed.
const (
	MaxEntries = 200
	MaxBytes   = 128 << 10
)

// Read returns the stored history, oldest first.
func Read(ctx context.Context, session *zookeeper.Session, dir string) ([]status.Entry, error) {
	data, _, err := session.Get(ctx, path.Join(dir, Znode))
	if errors.Is(err, zookeeper.ErrNoNode) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	entries, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path.Join(dir, Znode), err)
	}
	return entries, nil
}

// Decode reads the znode's data; none is an empty history.
func Decode(data []byte) ([]status.Entry, error) {
	if len(data) == 0 {
		return nil, nil
	}
	return failover.Decode[[]status.Entry](data)
}

// Merge adds entries to a history. Adding one twice changes nothing, so a write
// whose outcome is unknown can be repeated, and a wiped history refilled.
func Merge(stored, added []status.Entry) []status.Entry {
	merged := slices.Clone(stored)
	for _, entry := range added {
		i := slices.IndexFunc(merged, func(e status.Entry) bool { return e.Node == entry.Node && e.Time.Equal(entry.Time) })
		if i < 0 {
			merged = append(merged, entry)
		} else if entry.Repeats > merged[i].Repeats {
			merged[i] = entry
		}
	}
	slices.SortStableFunc(merged, func(a, b status.Entry) int { return a.Time.Compare(b.Time) })
	merged = merged[max(0, len(merged)-MaxEntries):]
	for len(merged) > 1 && len(failover.Encode(merged)) > MaxBytes {
		merged = merged[max(1, len(merged)/20):]
	}
	return merged
}

// Fold turns a blocked attempt that repeats its node's last entry into a count on
// that entry, so that one long night cannot push out everything before it.
func Fold(known []status.Entry, entry status.Entry) status.Entry {
	for _, last := range slices.Backward(known) {
		if last.Result != failover.Blocked || entry.Result != failover.Blocked {
			break
		}
		if last.Node == entry.Node && last.Reason.Code == entry.Reason.Code && last.By == entry.By {
			last.Repeats, last.Until = last.Repeats+1, entry.Time
			return last
		}
	}
	return entry
}
