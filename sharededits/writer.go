package sharededits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// StillWriter reports whether the local NameNode, process pid (0 if unknown), is still the
// one that writes the shared log. False means that another has recovered or continued
// the log, so this one must never run again. Any doubt is an error.
func (f *Follower) StillWriter(pid int) (bool, error) {
	for range maxLooks {
		before, err := f.writerState(pid)
		if err != nil {
			return false, err
		}
		if err := f.shared.refreshHost(unknownHighest); err != nil {
			return false, err
		}
		if _, err := f.shared.identity(); err != nil {
			return false, err
		}
		still, judgeErr := f.judgeWriter(before)
		if still {
			return true, nil
		}
		// A running NameNode may have rolled while we looked, and a listing made then may lack a file.
		changed, err := f.shared.stat()
		if err != nil {
			return false, err
		}
		after, err := f.writerState(pid)
		if err != nil {
			return false, err
		}
		if after == before && !changed && !vanished(judgeErr) {
			return false, judgeErr
		}
	}
	return false, fmt.Errorf("%s keeps changing, so its writer cannot be told", f.shared.current)
}

// writerState is what this host shows of its NameNode's writing.
type writerState struct {
	pidKnown bool
	open     openSegment // Zero if no shared segment is known to be open.
	local    Segment     // The newest local segment, if none is.
}

func (f *Follower) writerState(pid int) (writerState, error) {
	state := writerState{pidKnown: pid > 0}
	current, err := realPath(f.shared.current)
	if err != nil {
		return state, err
	}
	if pid > 0 {
		open, err := openSegments(pid, current)
		// Another user's descriptors are hidden, and a process that has gone has none.
		if err != nil && !errors.Is(err, errNoDescriptors) {
			return state, err
		}
		if len(open) > 1 {
			return state, fmt.Errorf("process %d has %d segments of %s open for writing", pid, len(open), current)
		}
		if len(open) == 1 {
			state.open = open[0]
			return state, nil
		}
	}
	for _, d := range f.locals {
		if err := d.refresh(unknownHighest); isCode(err, CodeUnformatted) {
			continue
		} else if err != nil {
			return state, err
		}
		if compareSegments(d.newest(), state.local) > 0 {
			state.local = d.newest()
		}
	}
	return state, nil
}

func (f *Follower) judgeWriter(state writerState) (bool, error) {
	d := f.shared
	newest := d.newest()
	doubt := func(reason string) (bool, error) {
		return false, fmt.Errorf("cannot tell whether the local NameNode writes %s: %s", d.current, reason)
	}
	switch {
	case newest.Name == "":
		return doubt("it holds no segment")
	case state.open.name != "":
		if !newest.InProgress || newest.Name != state.open.name {
			return false, nil
		}
		now, err := statPath(d.path(newest.Name))
		if err != nil || now.ino != state.open.ino {
			return false, err
		}
		if state.open.stale {
			return doubt("the server calls its descriptor of " + newest.Name + " stale")
		}
		return true, nil
	case state.local.Name == "":
		return doubt("it has no segment open that we can see, and no local one")
	case state.local.FirstTxID > newest.FirstTxID:
		return doubt("its local " + state.local.Name + " is newer than any shared segment")
	case state.local.FirstTxID < newest.FirstTxID:
		// A NameNode creates the shared segment, then the local one, and only then writes a record.
		if written, err := d.hasRecords(newest); err != nil || written {
			return false, err
		}
		return doubt("anybody may just have created " + newest.Name)
	case newest.InProgress:
		return true, nil
	}
	// The segment is finalized: in a roll, which ends it with a record, or by a recovery, which does not.
	v, err := d.verify(newest, following)
	if err != nil || v.ended {
		return err == nil, err
	}
	if state.pidKnown || !state.local.InProgress {
		return doubt("it may itself have recovered " + newest.Name)
	}
	return false, nil
}

// openSegment is a segment that a process has open for writing.
type openSegment struct {
	name  string // As this host last knew it.
	ino   uint64
	stale bool // The server no longer has the file, or says so for a moment.
	// readable tells a NameNode, which opens for both, from a controller that holds off delegations.
	readable bool
}

var errNoDescriptors = errors.New("the process shows no descriptors")

// openSegments lists the segments of the directory current that a process can write to.
func openSegments(pid int, current string) ([]openSegment, error) {
	fds := fmt.Sprintf("/proc/%d/fd", pid)
	dir, err := os.Open(fds)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return nil, errNoDescriptors
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	numbers, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	var found []openSegment
	for _, number := range numbers {
		segment, err := segmentBehind(filepath.Join(fds, number), current)
		if errors.Is(err, fs.ErrNotExist) {
			continue // Closed meanwhile.
		} else if err != nil {
			return nil, err
		}
		if segment.name != "" && !slices.Contains(found, segment) {
			found = append(found, segment)
		}
	}
	return found, nil
}

// segmentBehind describes what a link in /proc leads to. It is zero unless that is a segment, open for writing.
func segmentBehind(link, current string) (openSegment, error) {
	target, err := os.Readlink(link)
	if err != nil {
		return openSegment{}, err
	}
	// An NFS client renames a deleted file that it has open to .nfs and some digits.
	name := strings.TrimSuffix(filepath.Base(target), " (deleted)")
	if filepath.Dir(target) != current || !strings.HasPrefix(name, finalizedPrefix) && !strings.HasPrefix(name, ".nfs") {
		return openSegment{}, nil
	}
	// The link's own permissions show how the file was opened.
	info, err := os.Lstat(link)
	if err != nil || info.Mode()&0o200 == 0 {
		return openSegment{}, err
	}
	st, err := statPath(link)
	segment := openSegment{name: name, ino: st.ino, stale: errors.Is(err, unix.ESTALE), readable: info.Mode()&0o400 != 0}
	if segment.stale {
		segment.ino, err = cachedInode(link)
	}
	return segment, err
}
