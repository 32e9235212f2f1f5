package sharededits

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// heldSegments is how many recent segments stay open. While one does, a standby that
	// reads it gets no delegation with which, once dead, it would stall the segment's purge.
	heldSegments = 8
	recallRetry  = 5 * time.Second
)

// recaller takes NFSv4 delegations from their holders while those are alive. A dead host's
// delegation would stall the rename of a segment or of seen_txid, or the rewriting of
// VERSION when a namespace is saved, for a minute and a half.
// Opening a file for writing recalls it, and keeping it open prevents the next. Nothing is written.
//
// A new segment is delegated to its writer from the start, and a peer hears of it only
// later. So the writer's own host hands that delegation back as the file appears.
type recaller struct {
	current  string
	arrivals *arrivals          // Nil until inotify has been had.
	requests chan recallRequest // Holds the latest only.
	failure  atomic.Pointer[error]
}

type recallRequest struct{ segment, seenTxID, version string }

// recall asks for the newest segment, seen_txid and VERSION to be recalled, if they may be new.
func (f *Follower) recall() error {
	d := f.shared
	if !d.mount.HasDelegations() {
		return nil
	}
	if f.recaller == nil {
		f.recaller, f.recalled = &recaller{current: d.current, requests: make(chan recallRequest, 1)}, 0
		go f.recaller.run()
	}
	if f.recalled != d.listings {
		f.recalled = d.listings
		request := recallRequest{seenTxID: d.path(seenTxIDName), version: d.path("VERSION")}
		if len(d.segments) > 0 {
			request.segment = d.path(d.newest().Name)
		}
		select {
		case <-f.recaller.requests:
		default:
		}
		f.recaller.requests <- request
	}
	if err := f.recaller.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (r *recaller) stop() { close(r.requests) }

func (r *recaller) run() {
	segments, seenTxID, version := heldFiles{limit: heldSegments}, heldFiles{limit: 1}, heldFiles{limit: 1}
	defer segments.trim(0)
	defer seenTxID.trim(0)
	defer version.trim(0)
	defer func() { r.arrivals.close() }()
	var request recallRequest
	var retry <-chan time.Time
	for {
		select {
		case next, ok := <-r.requests:
			if !ok {
				return
			}
			request = next
		case <-retry:
		}
		err := errors.Join(r.watch(), segments.hold(request.segment), seenTxID.hold(request.seenTxID), version.hold(request.version))
		r.failure.Store(&err)
		if retry = nil; err != nil {
			retry = time.After(recallRetry)
		}
	}
}

func (r *recaller) watch() (err error) {
	if r.arrivals == nil {
		if r.arrivals, err = watchArrivals(r.handBack); err != nil {
			return err
		}
	}
	return r.arrivals.in(r.current)
}

// handBack runs apart from run, which a dead host's delegation can hold up.
func (r *recaller) handBack(name string) {
	if _, ok := parseSegment(name); !ok {
		return
	}
	// A failure is met again, and reported, when the segment is held.
	if file, err := openToRecall(filepath.Join(r.current, name)); err == nil {
		file.Close()
	}
}

// openToRecall uses O_DIRECT, with which the client asks for no delegation of its own.
func openToRecall(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|unix.O_DIRECT|unix.O_NONBLOCK, 0)
}

// heldFiles keeps the latest few files open for writing.
type heldFiles struct {
	limit int
	files []heldFile
}

type heldFile struct {
	*os.File
	ino uint64
}

func (h *heldFiles) hold(path string) error {
	if path == "" {
		return nil
	}
	file, err := openToRecall(path)
	if vanished(err) {
		return nil // The next listing names its successor.
	} else if err != nil {
		return err
	}
	st, err := statFile(file)
	if err != nil || slices.ContainsFunc(h.files, func(held heldFile) bool { return held.ino == st.ino }) {
		return errors.Join(err, file.Close())
	}
	h.files = append(h.files, heldFile{file, st.ino})
	h.trim(h.limit)
	return nil
}

func (h *heldFiles) trim(keep int) {
	for len(h.files) > keep {
		h.files[0].Close()
		h.files = h.files[1:]
	}
}
