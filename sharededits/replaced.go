package sharededits

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// WriterReplaced reports whether process pid, a suspended NameNode, has a segment open for
// writing which another NameNode has since finalized and gone on from. It needs no
// configuration. A stale listing can only make it say no.
func WriterReplaced(pid int) (bool, error) {
	fds := fmt.Sprintf("/proc/%d/fd", pid)
	entries, err := os.ReadDir(fds)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		link := filepath.Join(fds, entry.Name())
		target, _ := os.Readlink(link) // What cannot be read shows nothing.
		open, isSegment := parseSegment(strings.TrimSuffix(filepath.Base(target), " (deleted)"))
		if !isSegment {
			continue
		}
		// The link's own permissions show how the file was opened.
		if info, err := os.Lstat(link); err != nil || info.Mode()&0o200 == 0 {
			continue
		}
		if replaced, err := wentOnFrom(filepath.Dir(target), open.FirstTxID); replaced || err != nil {
			return replaced, err
		}
	}
	return false, nil
}

// wentOnFrom reports whether the segment that begins at first is finalized, and a later one exists.
func wentOnFrom(current string, first int64) (bool, error) {
	entries, err := os.ReadDir(current)
	var finalized, later bool
	for _, entry := range entries {
		if segment, ok := parseSegment(entry.Name()); ok {
			finalized = finalized || segment.FirstTxID == first && !segment.InProgress
			later = later || segment.FirstTxID > first
		}
	}
	return finalized && later, err
}
