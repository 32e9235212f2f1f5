package kept

import (
	"io"
	"os"
)

// ReadFile returns at most limit bytes of a file, by the rule of FromDisk.
func ReadFile(path string, limit int) ([]byte, error) {
	return FromDisk("file", path, func() ([]byte, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(io.LimitReader(file, int64(limit)))
	})
}

// Stat fails as os.Stat does, by the rule of FromDisk.
func Stat(path string) (isDir bool, err error) {
	return FromDisk("stat", path, func() (bool, error) {
		info, err := os.Stat(path)
		return err == nil && info.IsDir(), err
	})
}

// FromDisk calls read, except in the start-up of a replacement: that gets the result or the failure
// that the first daemon got, and later logs name if the disk now says otherwise. T must survive JSON.
func FromDisk[T any](topic, name string, read func() (T, error)) (T, error) {
	r, key := startingRecord(), keyFor(topic, name)
	if r == nil {
		return read()
	}
	r.mu.Lock()
	e, known := r.content.Disk[key]
	if known && r.inherited {
		r.rereads[key] = func() entry { return newEntry(read()) }
	}
	r.mu.Unlock()
	if known {
		return valueOf[T](e)
	}
	value, err := read()
	e = newEntry(value, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.content.Disk[key] = e
	return value, err
}

// AtStart is FromDisk for what is no setting, such as the answer of a lookup. Nothing is compared later.
func AtStart[T any](topic, name string, find func() (T, error)) (T, error) {
	r, key := startingRecord(), keyFor(topic, name)
	if r == nil {
		return find()
	}
	if e, known := r.fact(key); known {
		return valueOf[T](e)
	}
	value, err := find()
	r.setFact(key, newEntry(value, err))
	return value, err
}

// Update changes what AtStart will give a replacement, for an input that a running daemon reads again.
func Update[T any](topic, name string, value T) {
	if r := current.Load(); r != nil {
		r.setFact(keyFor(topic, name), newEntry(value, nil))
	}
}

// startingRecord is nil unless a daemon is starting.
func startingRecord() *Record {
	r := current.Load()
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.starting {
		return nil
	}
	return r
}
