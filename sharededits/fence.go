package sharededits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A host that was paused together with its clock wakes with its lease still running, and its
// NameNode writes on through an open descriptor. An NFSv3 server keeps no file for the sake
// of a descriptor. So once a copy has the segment's name and the old file has no other,
// that NameNode's next flush fails, and it exits without having answered.
//
// That takes two steps, so that a writer that wakes meanwhile loses nothing, whenever we stall or die:
// fence puts the copy in place while a second name keeps the old file, and dropDisplaced
// takes that name away only after a last look at the file.

const (
	// displacedPrefix marks that second name. The segment's name and a label follow.
	displacedPrefix = "zkfc-displaced."
	// readerPatience is how long a reader on this host, such as the NameNode's tailer, gets to close the old file.
	readerPatience = 3 * time.Second
	readerPoll     = 10 * time.Millisecond
)

// fence replaces an open segment with an exact copy, or else leaves it as it was.
func (d *directory) fence(v *verified, req Request) error {
	if err := req.StillMine(); err != nil { // Asked again later; this saves a needless copy.
		return err
	}
	path := d.path(v.Name)
	plan := replacement{
		segment: v.Segment, original: v, label: req.label(), allowed: req.StillMine,
		keepAs: d.path(displacedPrefix + v.Name + "." + req.label()),
		parts:  []part{{d, v.Name, 0, v.stamp.size}}, budget: req.CopyBudget,
		accept: func(got *verified) bool { return got.position == v.position },
	}
	_, err := d.replace(plan)
	switch {
	case errors.Is(err, errRejected):
		return stillWriting(path)
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT), errors.Is(err, errTooSlow):
		return notFenced(path, err.Error())
	case err != nil:
		return fmt.Errorf("replacing %s with a copy: %w", path, err)
	}
	names, err := awaitLastName(plan.keepAs, d.readerPatience)
	if err != nil || names <= 1 {
		return err
	}
	// The old file goes back, or the next try would fence the copy and be content.
	if err := req.StillMine(); err != nil {
		return err
	}
	d.settled = false
	if err := os.Rename(plan.keepAs, path); err != nil {
		return err
	}
	return notFenced(path, "it has another hard link, or a process on this host keeps it open")
}

func notFenced(file, why string) *Problem {
	return &Problem{
		Code: CodeNotFenced, File: file, Detail: "the old active could still write to it if its host is only paused, since it cannot be replaced: " + why,
		Remedy: "remove that cause; or power the old active's host off, then run `haadmin failover --assume-fenced OLD_NODE`",
	}
}

// awaitLastName waits for path to be a file's only name, and returns how many it has.
// An NFS client gives a file one more, .nfs and some digits, while it has it open.
func awaitLastName(path string, patience time.Duration) (uint32, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(readerPoll) {
		var st unix.Statx_t
		if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_NLINK, &st); err != nil {
			return 0, &fs.PathError{Op: "stat", Path: path, Err: err}
		}
		if st.Nlink <= 1 || time.Now().After(deadline) {
			return st.Nlink, nil
		}
	}
}

// dropDisplaced ends the files that this or an earlier fence displaced. One
// that has gained edits goes back into the log instead.
func (d *directory) dropDisplaced(v view, req Request) error {
	for _, name := range d.displaced {
		if err := req.StillMine(); err != nil {
			return err
		}
		copied, err := d.outgrownCopy(name, v.files)
		if err != nil {
			return err
		}
		d.settled = false
		switch {
		case copied != nil:
			if err := os.Rename(d.path(name), d.path(copied.Name)); err != nil {
				return err
			}
			return stillWriting(d.path(copied.Name))
		case v.problem != nil:
			continue // It may hold what the log lacks.
		}
		if err := os.Remove(d.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// outgrownCopy returns the segment that took the displaced file's place, if the displaced one has the record that is due in it.
func (d *directory) outgrownCopy(displaced string, files []*verified) (*verified, error) {
	name, _, _ := strings.Cut(strings.TrimPrefix(displaced, displacedPrefix), ".")
	was, _ := parseSegment(name)
	i := slices.IndexFunc(files, func(v *verified) bool {
		// A writer that woke may have finalized the copy, under a name that promises more than it holds.
		return v.FirstTxID == was.FirstTxID && (v.InProgress || v.next <= v.LastTxID)
	})
	if i < 0 {
		return nil, nil
	}
	file, err := d.open(displaced)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p := files[i].progress
	if err := d.scanner.scan(file, &p, through(p.next)); err != nil || p.next == files[i].next {
		return nil, err
	}
	return files[i], nil
}
