package sharededits

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	finalizedPrefix  = "edits_"
	inProgressPrefix = "edits_inprogress_"
	seenTxIDName     = "seen_txid"

	maxSmallFile = 16 << 10
	// clockTick is twice the coarsest step of the clock from which Linux takes timestamps.
	clockTick = 20 * time.Millisecond
)

// Segment is a file of edits, as its name describes it.
type Segment struct {
	Name       string `json:"name"`
	FirstTxID  int64  `json:"firstTxid"`
	LastTxID   int64  `json:"lastTxid,omitempty"` // 0 while in progress.
	InProgress bool   `json:"inProgress"`
}

func parseSegment(name string) (Segment, bool) {
	if digits, ok := strings.CutPrefix(name, inProgressPrefix); ok {
		first, ok := parseTxID(digits)
		return Segment{Name: name, FirstTxID: first, InProgress: true}, ok
	}
	span, ok := strings.CutPrefix(name, finalizedPrefix)
	from, to, _ := strings.Cut(span, "-")
	first, firstOK := parseTxID(from)
	last, lastOK := parseTxID(to)
	return Segment{Name: name, FirstTxID: first, LastTxID: last}, ok && firstOK && lastOK
}

func parseTxID(digits string) (int64, bool) {
	// Without its zeros the number parses several times faster, which shows in a long listing.
	for len(digits) > 1 && digits[0] == '0' {
		digits = digits[1:]
	}
	txid, err := strconv.ParseUint(digits, 10, 62)
	return int64(txid), err == nil
}

func segmentName(first, last int64, inProgress bool) string {
	if inProgress {
		return fmt.Sprintf("%s%019d", inProgressPrefix, first)
	}
	return fmt.Sprintf("%s%019d-%019d", finalizedPrefix, first, last)
}

// compareSegments orders by first txid, and of equals puts last the one that a NameNode reads.
func compareSegments(a, b Segment) int {
	return cmp.Or(cmp.Compare(a.FirstTxID, b.FirstTxID), cmp.Compare(a.LastTxID, b.LastTxID))
}

// stamp changes when a file does, unless both changes fall in one tick of the server's clock.
type stamp struct {
	dev, ino uint64
	size     int64
	modified unix.StatxTimestamp
}

// statAt asks the server, not the attribute cache.
func statAt(fd int, relative, name string) (stamp, error) {
	var st unix.Statx_t
	const mask = unix.STATX_INO | unix.STATX_SIZE | unix.STATX_MTIME
	if err := unix.Statx(fd, relative, unix.AT_STATX_FORCE_SYNC|unix.AT_EMPTY_PATH, mask, &st); err != nil {
		return stamp{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return stamp{unix.Mkdev(st.Dev_major, st.Dev_minor), st.Ino, int64(st.Size), st.Mtime}, nil
}

// cachedInode needs no server, so it works on a handle that the server calls stale.
func cachedInode(path string) (uint64, error) {
	var st unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &st); err != nil {
		return 0, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return st.Ino, nil
}

func statPath(path string) (stamp, error)   { return statAt(unix.AT_FDCWD, path, path) }
func statFile(file *os.File) (stamp, error) { return statAt(int(file.Fd()), "", file.Name()) }

// tick is how long after a change another one could get the same stamp.
func (s stamp) tick() time.Duration {
	if s.modified.Nsec == 0 { // The file system keeps whole seconds.
		return time.Second + clockTick
	}
	return clockTick
}

// vanished reports whether err means that a file was renamed or deleted under us.
func vanished(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESTALE) }

// directory is a storage directory, with what is known of it so far.
type directory struct {
	root, current  string
	scanner        *scanner
	mount          MountInfo
	direct         bool // Whether reads bypass the cache.
	readerPatience time.Duration

	stamp      stamp
	stampSince time.Time // When this stamp was first seen.
	settled    bool      // The listing was made a tick after that, so it holds while the stamp does.
	listings   int       // Counts the listings made.

	floor       int64     // Finalized segments that end at or before it may be left out of segments.
	segments    []Segment // In the order of compareSegments. The newest is always there.
	setAside    []Segment
	temporaries []string
	displaced   []string
	seenTxID    int64

	verified map[fileKey]*verified
}

func newDirectory(root string, s *scanner) *directory {
	return &directory{
		root: root, current: filepath.Join(root, "current"), scanner: s,
		readerPatience: readerPatience, verified: map[fileKey]*verified{},
	}
}

func (d *directory) path(name string) string { return filepath.Join(d.current, name) }

// stat brings the stamp up to date, and reports whether it changed.
func (d *directory) stat() (changed bool, err error) {
	now, err := statPath(d.current)
	if errors.Is(err, fs.ErrNotExist) {
		return false, d.unformatted("it has no directory current")
	} else if err != nil || now == d.stamp {
		return false, err
	}
	if now.dev != d.stamp.dev {
		if d.mount, err = Mount(d.current); err != nil {
			return false, err
		}
		d.direct = d.mount.IsNFS()
	}
	d.stamp, d.stampSince, d.settled = now, time.Now(), false
	return true, nil
}

// refresh lists the directory unless it provably has not changed. It writes nothing.
func (d *directory) refresh(floor int64) error {
	if _, err := d.stat(); err != nil {
		return err
	}
	if d.settled && floor >= d.floor {
		return nil
	}
	return d.list(floor)
}

// refreshHost is refresh for a decision: afterwards the listing is current for
// every process on this host, the NameNode included.
func (d *directory) refreshHost(floor int64) error {
	if _, err := d.stat(); err != nil {
		return err
	}
	if d.mount.cachesByTime() {
		// A change of our own, in a later tick than the last, makes the client drop its listing.
		time.Sleep(d.stamp.tick() - time.Since(d.stampSince))
		probe, err := os.CreateTemp(d.current, "zkfc-refresh.*")
		if err != nil {
			return err
		}
		if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
			return err
		}
		d.settled = false
	}
	return d.refresh(floor)
}

func (d *directory) list(floor int64) error {
	settled := time.Since(d.stampSince) >= d.stamp.tick()
	d.settled = false
	// Read first: it is written after the segment that it names.
	seen, err := d.readSmall(seenTxIDName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	d.seenTxID, _ = parseTxID(strings.TrimSpace(seen)) // A NameNode does without it too.

	dir, err := os.Open(d.current)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := d.dropCache(dir); err != nil {
		return err
	}
	names, err := dir.Readdirnames(0)
	if err != nil {
		return err
	}
	all := make([]Segment, 0, len(names))
	d.setAside, d.temporaries, d.displaced = nil, nil, nil
	for _, name := range names {
		if segment, ok := parseSegment(name); ok {
			all = append(all, segment)
		} else if aside, ok := parseSetAside(name); ok {
			d.setAside = append(d.setAside, aside)
		} else if strings.HasPrefix(name, temporaryPrefix) {
			d.temporaries = append(d.temporaries, name)
		} else if strings.HasPrefix(name, displacedPrefix) {
			d.displaced = append(d.displaced, name)
		}
	}
	segments, err := d.withoutBlockedNames(relevant(all, floor))
	if err != nil {
		return err
	}
	d.segments, d.floor, d.settled = segments, floor, settled
	d.listings++
	return nil
}

// relevant returns, in order, the segments that matter to a NameNode that has applied floor:
// those with later edits, those in progress and their namesakes, and the newest finalized one.
func relevant(all []Segment, floor int64) []Segment {
	var open []int64
	newest := int64(math.MinInt64)
	for _, s := range all {
		if s.InProgress {
			open = append(open, s.FirstTxID)
		} else {
			newest = max(newest, s.LastTxID)
		}
	}
	var kept []Segment
	for _, s := range all {
		if s.LastTxID > floor || s.LastTxID == newest || slices.Contains(open, s.FirstTxID) {
			kept = append(kept, s)
		}
	}
	slices.SortFunc(kept, compareSegments)
	return kept
}

// newest returns the segment with the highest first txid, or the zero Segment.
func (d *directory) newest() Segment {
	if len(d.segments) == 0 {
		return Segment{}
	}
	return d.segments[len(d.segments)-1]
}

// open opens a file for reading. On NFS it bypasses the cache, which may be stale,
// and takes no delegation, which would stall the writer's rename if this host died.
func (d *directory) open(name string) (*os.File, error) {
	flags := os.O_RDONLY | unix.O_NONBLOCK // A stray FIFO must not hang us.
	if d.direct {
		flags |= unix.O_DIRECT
	}
	return os.OpenFile(d.path(name), flags, 0)
}

// dropCache makes this host forget the pages of a file, where they could be stale.
func (d *directory) dropCache(file *os.File) error {
	if !d.mount.cachesByTime() {
		return nil
	}
	if err := unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
		return &fs.PathError{Op: "fadvise", Path: file.Name(), Err: err}
	}
	return nil
}

func (d *directory) readSmall(name string) (string, error) {
	file, err := d.open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSmallFile))
	return string(text), err
}
