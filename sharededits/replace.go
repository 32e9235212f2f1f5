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

// errRejected means that a replacement was built, found wanting, and thrown away.
var errRejected = errors.New("the repaired copy does not verify")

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
	parts    []part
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
	if err := errors.Join(d.fill(temp, r.parts), temp.Close()); err != nil {
		return result, err
	}
	built := r.segment
	built.Name = filepath.Base(temp.Name())
	got, err := d.verify(built, deciding)
	if err != nil {
		return result, err
	}
	delete(d.verified, fileKey{got.stamp.ino, got.FirstTxID}) // If it is thrown away, its inode may be reused.
	if !r.accept(got) {
		return result, errRejected
	}
	result.LastTxID = got.lastTxID()
	if r.original != nil {
		if now, err := statPath(result.File); err != nil {
			return result, err
		} else if now != r.original.stamp {
			return result, stillWriting(result.File)
		}
		if result.Original, err = d.keepOriginal(r.segment.Name, r.label); err != nil {
			return result, err
		}
	}
	if err := r.allowed(); err != nil {
		return result, err
	}
	d.settled = false
	if err := os.Rename(temp.Name(), result.File); err != nil {
		return result, err
	}
	return result, syncDir(d.current)
}

func (d *directory) fill(temp *os.File, parts []part) error {
	for _, p := range parts {
		source, err := p.dir.open(p.name)
		if err != nil {
			return err
		}
		// The wrapper hides ReadFrom, which would copy in small pieces.
		_, err = io.CopyBuffer(struct{ io.Writer }{temp}, io.NewSectionReader(source, p.from, max(0, p.to-p.from)), d.scanner.buf)
		if err := errors.Join(err, source.Close()); err != nil {
			return err
		}
	}
	like, err := os.Stat(d.path("VERSION"))
	if err != nil {
		return err
	}
	return errors.Join(temp.Chmod(like.Mode().Perm()), d.giveToOwner(temp.Name()), temp.Sync())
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

func (d *directory) keepOriginal(name, label string) (string, error) {
	dir := filepath.Join(d.root, OriginalsDir)
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	kept := filepath.Join(dir, name+"."+label+"."+time.Now().UTC().Format("20060102T150405.000000Z"))
	if err := errors.Join(d.giveToOwner(dir), os.Link(d.path(name), kept)); err != nil {
		return "", err
	}
	return kept, errors.Join(syncDir(dir), syncDir(d.root))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
