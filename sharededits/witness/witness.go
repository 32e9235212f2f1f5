// Package witness keeps one small record per node under <shared dir>/zkfc/, so that
// controllers that share nothing else can still see each other's claims.
//
// All I/O is direct and synchronous. That bypasses the NFS client's cache, and it
// takes no NFSv4 delegation, with which a dead host would stall the living.
package witness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// DirName is the directory of slots inside the shared edits directory.
	DirName = "zkfc"
	// MaxNodes limits the slots, configured or found.
	MaxNodes = 64

	maxFileName = 255
	// listInterval paces the search for unconfigured nodes while the directory looks unchanged.
	listInterval = 5 * time.Second
)

// Reading is the state of one node's slot.
type Reading struct {
	Payload []byte // The newest payload; nil if the slot was never written, or Err is set.
	Err     error  // The slot says nothing: it is neither a renewal nor a proof.
}

// Witness is one node's access to the slots. Its methods may be called from any
// goroutine, run one at a time, and hang for as long as the mount does.
type Witness struct {
	shared, dir string
	self        string
	configured  []string

	mu       sync.Mutex
	buf      []byte           // Page-aligned; nil once closed.
	direct   int              // O_DIRECT, where the file system has it.
	slots    map[string]*slot // Nil while detached.
	writer   *os.File
	last     serial // Of our latest write.
	claimed  bool   // Whether last.generation may be written again.
	nodes    []string
	listed   time.Time
	listedAs unix.StatxTimestamp
}

// Open prepares access for node self; peers may include self. It does not touch the
// mount, so it cannot hang: the first Write or ReadAll creates every node's file.
func Open(sharedDir, self string, peers []string) (*Witness, error) {
	nodes := slices.Compact(slices.Sorted(slices.Values(append([]string{self}, peers...))))
	if len(nodes) > MaxNodes {
		return nil, fmt.Errorf("%d nodes are configured; the limit is %d", len(nodes), MaxNodes)
	}
	for _, node := range nodes {
		if node == "" || len(fileName(node, claimsSuffix)) > maxFileName {
			return nil, fmt.Errorf("node id %q is empty or too long for a file name", node)
		}
	}
	buf, err := unix.Mmap(-1, 0, ringSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("allocating the witness's buffer: %w", err)
	}
	return &Witness{shared: sharedDir, dir: filepath.Join(sharedDir, DirName), self: self, configured: nodes, buf: buf}, nil
}

// Write makes payload this node's newest record. After success every ReadAll, on any
// host, sees it or a later one. After an error it may still appear, until a later Write succeeds.
func (w *Witness) Write(payload []byte) error {
	if len(payload) > MaxPayload {
		return fmt.Errorf("a payload of %d bytes exceeds the limit of %d", len(payload), MaxPayload)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.writeLocked(payload)
	if err != nil {
		w.detachLocked() // The write may yet land, so its block is not used again.
	}
	return err
}

func (w *Witness) writeLocked(payload []byte) error {
	if err := errors.Join(w.attachLocked(), w.checkMounted()); err != nil {
		return err
	}
	own := w.slots[w.self]
	found, err := own.read(w.buf)
	if err != nil {
		return err
	}
	if !w.claimed {
		above := max(found.newest.generation, w.last.generation)
		generation, err := claimGeneration(filepath.Join(w.dir, fileName(w.self, claimsSuffix)), above)
		if err != nil {
			return err
		}
		w.last, w.claimed = serial{generation: generation}, true
	} else if w.last.before(found.newest.serial) {
		return fmt.Errorf("%s has another writer: is a second controller running as %q?", own.file.Name(), w.self)
	}
	w.last.counter++
	found.damage[w.last.block()] = 0 // About to be overwritten; later damage there is not excused.
	record{w.last, found.damage, payload}.encode(w.self, w.buf[:blockSize])
	if _, err := w.writer.WriteAt(w.buf[:blockSize], int64(w.last.block())*blockSize); err != nil {
		return err
	}
	own.highest = w.last
	if _, err := w.refreshDirs(); err != nil {
		return err
	}
	return own.checkLinked()
}

// ReadAll reads every slot: our own, the configured peers', and any other in the
// directory. An error means that nothing was learned about any node.
func (w *Witness) ReadAll() (map[string]Reading, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	readings, err := w.readAllLocked()
	if err != nil {
		w.detachLocked()
	}
	return readings, err
}

func (w *Witness) readAllLocked() (map[string]Reading, error) {
	if err := w.attachLocked(); err != nil {
		return nil, err
	}
	changed, err := w.refreshDirs()
	if err != nil {
		return nil, err
	}
	if changed != w.listedAs || time.Since(w.listed) > listInterval {
		if err := w.listLocked(); err != nil {
			return nil, err
		}
		w.listedAs, w.listed = changed, time.Now()
	}
	readings := make(map[string]Reading, len(w.nodes))
	for _, node := range w.nodes {
		s, err := w.slotLocked(node)
		if err != nil {
			readings[node] = Reading{Err: err}
			continue
		}
		found, readErr := s.read(w.buf)
		if readErr != nil && node == w.self {
			return nil, readErr // A caller that went on without its own past would take it for none.
		}
		if err := s.checkLinked(); err != nil {
			return nil, err
		}
		if err := errors.Join(readErr, found.err); err != nil {
			readings[node] = Reading{Err: err}
		} else {
			readings[node] = Reading{Payload: found.newest.payload}
		}
	}
	return readings, nil
}

// Close releases the files. It leaves the slot as it is.
func (w *Witness) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.buf == nil {
		return nil
	}
	w.detachLocked()
	buf := w.buf
	w.buf = nil
	return unix.Munmap(buf)
}

func (w *Witness) checkMounted() error {
	if _, err := os.Stat(filepath.Join(w.shared, "current", "VERSION")); err != nil {
		return fmt.Errorf("%s is not mounted or not formatted: %w", w.shared, err)
	}
	return nil
}

// refreshDirs makes the next lookup of a slot's name current, and returns when the
// directory of slots last changed.
func (w *Witness) refreshDirs() (unix.StatxTimestamp, error) {
	if _, _, err := stat(w.shared); err != nil {
		return unix.StatxTimestamp{}, err
	}
	st, _, err := stat(w.dir)
	return st.Mtime, err
}

func (w *Witness) attachLocked() error {
	if w.buf == nil {
		return fs.ErrClosed
	}
	if w.slots != nil {
		return nil
	}
	if err := w.checkMounted(); err != nil {
		return err
	}
	if err := makeDir(w.dir); err != nil {
		return err
	}
	var fsInfo unix.Statfs_t
	if err := unix.Statfs(w.dir, &fsInfo); err != nil {
		return &fs.PathError{Op: "statfs", Path: w.dir, Err: err}
	}
	w.direct = unix.O_DIRECT
	if fsInfo.Type == unix.TMPFS_MAGIC {
		w.direct = 0 // It has no cache to bypass, and older kernels refuse the flag.
	}
	w.slots, w.nodes, w.listed = map[string]*slot{}, w.configured, time.Time{}
	own, err := w.slotLocked(w.self)
	if err != nil {
		return err
	}
	for _, node := range w.configured {
		_, _ = w.slotLocked(node) // ReadAll tries again, and reports a failure as that node's.
	}
	var written inode
	w.writer, written, err = openInode(own.file.Name(), os.O_WRONLY|unix.O_DSYNC|w.direct)
	if err == nil && written != own.inode {
		return fmt.Errorf("%s was replaced while it was being opened", own.file.Name())
	}
	return err
}

func (w *Witness) detachLocked() {
	for _, s := range w.slots {
		s.file.Close()
	}
	if w.writer != nil {
		w.writer.Close()
	}
	w.slots, w.writer, w.claimed = nil, nil, false
}

// slotLocked opens a node's file once. It creates a configured node's, since an NFS
// client would remember a missing name for a minute after the node had made it.
// The file starts empty: zeros written here could land after the owner's first record.
func (w *Witness) slotLocked(node string) (*slot, error) {
	if s := w.slots[node]; s != nil {
		return s, nil
	}
	flags := os.O_RDONLY | w.direct
	if slices.Contains(w.configured, node) {
		flags |= os.O_CREATE
	}
	file, id, err := openInode(filepath.Join(w.dir, fileName(node, slotSuffix)), flags)
	if err != nil {
		return nil, err
	}
	w.slots[node] = &slot{node: node, file: file, inode: id}
	return w.slots[node], nil
}

func (w *Witness) listLocked() error {
	entries, err := os.ReadDir(w.dir)
	if err != nil {
		return err
	}
	nodes := slices.Clone(w.configured)
	for node := range w.slots {
		nodes = append(nodes, node) // If its file is gone, reading it must fail once.
	}
	for _, entry := range entries {
		if node, ok := nodeOf(entry.Name()); ok {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	if w.nodes = slices.Compact(nodes); len(w.nodes) > MaxNodes {
		return fmt.Errorf("%s holds %d slots; the limit is %d", w.dir, len(w.nodes), MaxNodes)
	}
	return nil
}
