package sharededits

import (
	"errors"
	"fmt"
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
	fdsRead bool
	open    openSegment // Zero if no shared segment is known to be open.
	local   Segment     // The newest local segment, if none is.
}

func (f *Follower) writerState(pid int) (writerState, error) {
	var state writerState
	current, err := realPath(f.shared.current)
	if err != nil {
		return state, err
	}
	if pid > 0 {
		open, err := openSegments(pid, current)
		if len(open) > 1 {
			return state, fmt.Errorf("process %d has %d segments of %s open for writing", pid, len(open), current)
		}
		if state.fdsRead = err == nil; len(open) == 1 {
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
		return err == nil && now.ino == state.open.ino, err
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
	if state.fdsRead || !state.local.InProgress {
		return doubt("it may itself have recovered " + newest.Name)
	}
	return false, nil
}

// openSegment is a segment that a process has open for writing.
type openSegment struct {
	name string // As this host last knew it.
	ino  uint64 // 0 if the server no longer has the file.
	// readable tells a NameNode, which opens for both, from a controller that holds off delegations.
	readable bool
}

// openSegments lists the segments of the directory current that a process can write to.
func openSegments(pid int, current string) ([]openSegment, error) {
	fds := fmt.Sprintf("/proc/%d/fd", pid)
	entries, err := os.ReadDir(fds)
	if err != nil {
		return nil, err
	}
	var found []openSegment
	for _, entry := range entries {
		link := filepath.Join(fds, entry.Name())
		target, err := os.Readlink(link)
		if errors.Is(err, os.ErrNotExist) {
			continue // Closed meanwhile.
		} else if err != nil {
			return nil, err
		}
		// An NFS client renames a deleted file that it has open to .nfs and some digits.
		name := strings.TrimSuffix(filepath.Base(target), " (deleted)")
		if filepath.Dir(target) != current || !strings.HasPrefix(name, finalizedPrefix) && !strings.HasPrefix(name, ".nfs") {
			continue
		}
		// The link's own permissions show how the file was opened.
		info, err := os.Lstat(link)
		if err != nil || info.Mode()&0o200 == 0 {
			continue
		}
		st, err := statPath(link)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil && !errors.Is(err, unix.ESTALE) {
			return nil, err
		}
		if segment := (openSegment{name, st.ino, info.Mode()&0o400 != 0}); !slices.Contains(found, segment) {
			found = append(found, segment)
		}
	}
	return found, nil
}
