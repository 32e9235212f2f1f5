// Package kept carries what a daemon has taken from its host over to the daemon that
// replaces it, which must start at once whatever has become of the files and of DNS.
//
// Code that reads the host while the daemon starts does so through ReadFile, Stat, FromDisk
// or AtStart. Code that learns something later, and goes on using it, holds it in a Map.
// Outside a daemon, which is to say without Begin, the former only read and the latter only remembers.
//
// The record holds keys and passwords. It goes to the guard and nowhere else.
package kept

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"zkfc/internal/codes"
)

// current is nil outside a daemon. There is one for the process, as there is one host to read.
var current atomic.Pointer[Record]

// Record is all that one daemon knows of its host.
type Record struct {
	changed   chan struct{}
	inherited bool // Whether a predecessor left any of it.

	mu       sync.Mutex // Guards the fields below.
	content  content
	starting bool
	// rereads has a way to read the disk again for each entry that was used in its place.
	rereads map[string]func() entry
}

// content is what travels. It is JSON by name, so that another build can read it and ask the host for what it lacks.
type content struct {
	Disk  map[string]entry `json:"disk"`
	Facts map[string]entry `json:"facts"`
}

func newRecord() *Record {
	return &Record{
		changed: make(chan struct{}, 1), rereads: map[string]func() entry{},
		content: content{Disk: map[string]entry{}, Facts: map[string]entry{}},
	}
}

// Begin opens a daemon's start-up, from what its predecessor handed over, if anything.
// If that cannot be read, the Record starts empty and the error says why.
func Begin(inherited []byte) (*Record, error) {
	r := newRecord()
	var err error
	if len(inherited) > 0 && json.Unmarshal(inherited, &r.content) != nil { // The library's error can quote a secret.
		r, err = newRecord(), fmt.Errorf("the %d bytes that the guard kept are not a record of settings", len(inherited))
	}
	r.starting, r.inherited = true, len(inherited) > 0 && err == nil
	current.Store(r)
	return r, err
}

// Started ends a start-up that went well. It gives the record to keep before it returns,
// and again after each change until ctx ends.
func (r *Record) Started(ctx context.Context, keep func([]byte) error, log *slog.Logger) {
	r.mu.Lock()
	r.starting = false
	r.mu.Unlock()
	r.handOver(keep, log)
	go func() {
		for {
			select {
			case <-r.changed:
				r.handOver(keep, log)
			case <-ctx.Done():
				current.CompareAndSwap(r, nil)
				return
			}
		}
	}()
	go func() { // A disk may hang.
		if names := r.differences(); len(names) > 0 {
			codes.SettingsKept.Log(log, "running on the settings that the controller started with, which differ from those on disk; restart the controller to use those", "files", names)
		}
	}()
}

// handOver gives up all files at once if they are too large: a mix of old and new ones might mean what neither did.
func (r *Record) handOver(keep func([]byte) error, log *slog.Logger) {
	err := keep(r.encode())
	if err == nil {
		return
	}
	r.mu.Lock()
	hadFiles := len(r.content.Disk) > 0
	clear(r.content.Disk)
	r.mu.Unlock()
	if hadFiles {
		codes.SettingsNotKept.Log(log, "the configuration files are too large to keep, so a restarted daemon will read them from disk; keep them valid", "error", err)
		r.handOver(keep, log)
	}
}

func (r *Record) encode() []byte {
	r.mu.Lock()
	snapshot := content{Disk: maps.Clone(r.content.Disk), Facts: maps.Clone(r.content.Facts)}
	r.mu.Unlock()
	data, _ := json.Marshal(snapshot) // Maps of bytes and text cannot fail.
	return data
}

// differences names what was taken from the record, and is now otherwise on disk.
func (r *Record) differences() (names []string) {
	r.mu.Lock()
	rereads, disk := r.rereads, maps.Clone(r.content.Disk)
	r.rereads = nil
	r.mu.Unlock()
	for key, reread := range rereads {
		if !reread().same(disk[key]) {
			names = append(names, nameIn(key))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Record) fact(key string) (entry, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, ok := r.content.Facts[key]
	return e, ok
}

func (r *Record) setFact(key string, e entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old, ok := r.content.Facts[key]; ok && bytes.Equal(old.Data, e.Data) {
		return
	}
	r.content.Facts[key] = e
	select {
	case r.changed <- struct{}{}:
	default:
	}
}
