package sharededits

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// temporaryPrefix marks a repair's file in current/, where a successor's listing finds it.
	temporaryPrefix = "zkfc-repair."
	// OriginalsDir, beside current/, keeps every file that a repair replaced.
	OriginalsDir = "zkfc-originals"
)

// syncStep is how much of a copy may wait in memory, where its cost does not show.
const syncStep = 16 << 20

var (
	// errRejected means that a replacement was built, found wanting, and thrown away.
	errRejected = errors.New("the repaired copy does not verify")
	errTooSlow  = errors.New("the copy takes too long")
)

// Repaired describes one repair.
type Repaired struct {
	File     string `json:"file"`
	Original string `json:"original,omitempty"` // Where the file is kept as it was; empty if it was missing.
	Source   string `json:"source,omitempty"`   // The good copy, if one was used.
	LastTxID int64  `json:"lastTxid"`           // The last txid that the file now holds.
	Reason   string `json:"reason"`
}

func (r Repaired) String() string {
	text := fmt.Sprintf("repaired %s up to txid %d: %s", r.File, r.LastTxID, r.Reason)
	if r.Source != "" {
		text += "; edits taken from " + r.Source
	}
	if r.Original != "" {
		text += "; the original is " + r.Original
	}
	return text
}

// part is a range of bytes of a segment.
type part struct {
	dir      *directory
	name     string
	from, to int64
}

// replacement is a plan for a new file under a segment's name.
type replacement struct {
	segment  Segment
	original *verified // Nil if the segment is missing.
	keepAs   string    // A second name for the original; by default one in OriginalsDir.
	content  []byte    // The new file's first bytes; parts follow.
	parts    []part
	budget   time.Duration // If nonzero, how long copying them may take.
	reason   string
	label    string               // Goes into the names of the temporary file and the original.
	accept   func(*verified) bool // Judges the new file, read back.
	allowed  func() error         // Asked last.
}

// replace puts the new file in place with one rename, so a crash leaves the old file or the new.
// The temporary file exists before allowed is asked. A successor that begins after that finds
// and deletes it, so the rename fails however long this process stalls.
func (d *directory) replace(r replacement) (Repaired, error) {
	result := Repaired{File: d.path(r.segment.Name), Reason: r.reason}
	temp, err := os.CreateTemp(d.current, temporaryPrefix+r.label+".*")
	if err != nil {
		return result, err
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(d.fill(temp, r), temp.Close()); err != nil {
		return result, err
	}
	built := r.segment
	built.Name = filepath.Base(temp.Name())
	got, err := d.verify(built, deciding)
	if err != nil {
		return result, err
	}
	key := fileKey{got.stamp.ino, got.FirstTxID}
	delete(d.verified, key) // If it is thrown away, its inode may be reused.
	if !r.accept(got) {
		return result, errRejected
	}
	result.LastTxID = got.lastTxID()
	d.settled = false
	if r.original == nil {
		err = create(temp.Name(), result.File, r.allowed)
	} else {
		result.Original, err = d.swap(temp.Name(), r)
	}
	if err != nil {
		return result, err
	}
	d.verified[key] = got // A long copy need not be read once more.
	return result, syncDir(d.current)
}

// create gives temp a name that was free, and fails if a writer has taken it since.
func create(temp, path string, allowed func() error) error {
	if err := allowed(); err != nil {
		return err
	}
	err := os.Link(temp, path)
	if errors.Is(err, fs.ErrExist) {
		return stillWriting(path)
	}
	return err
}

// swap gives temp the original's name, and returns the name that the original keeps.
func (d *directory) swap(temp string, r replacement) (kept string, err error) {
	path := d.path(r.segment.Name)
	if now, err := statPath(path); err != nil {
		return "", err
	} else if now != r.original.stamp {
		return "", stillWriting(path)
	}
	if kept = r.keepAs; kept == "" {
		if kept, err = d.nameInOriginals(r); err != nil {
			return "", err
		}
	}
	if err := os.Link(path, kept); err != nil {
		return "", err
	}
	err = errors.Join(syncDir(filepath.Dir(kept)), syncDir(d.root))
	if err == nil {
		err = r.allowed()
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err == nil {
		return kept, nil
	}
	// Each attempt would leave one more name. But on NFS a rename that failed may have happened.
	if now, statErr := statPath(path); statErr == nil && now.ino == r.original.stamp.ino {
		_ = os.Remove(kept) // Only tidiness.
	}
	return "", err
}

func (d *directory) fill(temp *os.File, r replacement) error {
	if _, err := temp.WriteAt(r.content, 0); err != nil {
		return err
	}
	end, began := io.NewOffsetWriter(temp, int64(len(r.content))), time.Now()
	for _, p := range r.parts {
		for from := p.from; from < p.to; from += syncStep {
			if from > p.from && r.budget > 0 && time.Since(began) > r.budget {
				return fmt.Errorf("%w: %d of %d bytes after %s", errTooSlow, from, p.to, r.budget)
			}
			step := part{p.dir, p.name, from, min(from+syncStep, p.to)}
			if err := errors.Join(d.copyPart(end, step), temp.Sync()); err != nil {
				return err
			}
		}
	}
	like, err := os.Stat(d.path("VERSION"))
	if err != nil {
		return err
	}
	return errors.Join(temp.Chmod(like.Mode().Perm()), d.giveToOwner(temp.Name()), temp.Sync())
}

func (d *directory) copyPart(to io.Writer, p part) error {
	source, err := p.dir.open(p.name)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(to, io.NewSectionReader(source, p.from, p.to-p.from), d.scanner.buf)
	return errors.Join(err, source.Close())
}

// giveToOwner lets the NameNode and its controller use what root has made.
func (d *directory) giveToOwner(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	like, err := os.Stat(d.current)
	if err != nil {
		return err
	}
	owner := like.Sys().(*syscall.Stat_t)
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}

func (d *directory) nameInOriginals(r replacement) (string, error) {
	dir := filepath.Join(d.root, OriginalsDir)
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	name := r.segment.Name + "." + r.label + "." + time.Now().UTC().Format("20060102T150405.000000Z")
	return filepath.Join(dir, name), d.giveToOwner(dir)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
