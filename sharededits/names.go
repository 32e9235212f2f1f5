package sharededits

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
)

// A NameNode renames, deletes and truncates an open segment by its name, and an earlier
// NameNode's call can land at any time. So a successor must not write under a name that
// an earlier one had reason to touch. That is the name after the log's last txid, if
//
//   - a file has it already, with no record in it, which a recovery sets aside or deletes; or
//   - the old writer may wake, and has ended its segment, so that it is about to create the next.
//
// A placeholder spends that name: a segment with nothing but its first record. The
// successor finalizes it like any other, and begins one txid later.

const (
	// placeholderLayout is that of Hadoop 2.7 to 2.10. Every supported release
	// reads it, so the placeholder is also right in a rolling upgrade and after a downgrade.
	placeholderLayout int32 = -63
	placeholderSize         = headerSize + minRecord
)

func placeholder(txid int64) []byte {
	layout := placeholderLayout
	header := binary.BigEndian.AppendUint32(nil, uint32(layout))
	header = binary.BigEndian.AppendUint32(header, 0) // No flags.
	record := binary.BigEndian.AppendUint32([]byte{opStartSegment}, bodyAt-lengthAt)
	record = binary.BigEndian.AppendUint64(record, uint64(txid))
	return slices.Concat(header, record, checksumOf(record))
}

// isPlaceholder tells one from a NameNode's own segment, which has padding.
func (v *verified) isPlaceholder() bool {
	return v.InProgress && !v.empty() && v.stamp.size == placeholderSize
}

// planPlaceholder returns the repair that spends the successor's name, if that name is at risk.
func (v view) planPlaceholder(writerMayWake bool) (replacement, bool) {
	next := v.last + 1
	plan := replacement{
		segment: Segment{Name: segmentName(next, 0, true), FirstTxID: next, InProgress: true},
		content: placeholder(next),
		accept:  func(got *verified) bool { return got.isPlaceholder() },
	}
	newest := v.newestOpen()
	switch {
	case newest != nil && newest.Segment == plan.segment:
		plan.original, plan.reason = newest, "it held no record, and its name must not be used twice"
	case writerMayWake && (newest == nil || newest.ended):
		plan.reason = "the old active may have been about to create it, and its name must not be used twice"
	default:
		return plan, false
	}
	return plan, true
}

// blockSpentName waits until the NameNode has finalized the placeholder that stood against
// a writer that may wake. Then it gives the name to a symbolic link that leads to itself.
// That writer cannot create the segment, and exits, where it would have acknowledged edits
// that nobody reads. To a NameNode's recovery the link is an empty file, which it deletes.
func (f *Follower) blockSpentName() error {
	first, d := f.nameToBlock, f.shared
	newest := d.newest()
	recovered := newest.FirstTxID > first || newest.FirstTxID == first && !newest.InProgress
	if first == 0 || !recovered {
		return nil
	}
	name := segmentName(first, 0, true)
	if err := os.Symlink(name, d.path(name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	f.nameToBlock = 0
	return nil
}

// withoutBlockedNames leaves out the links that blockSpentName made. Such a link never
// sorts last, so a usual listing costs no I/O.
func (d *directory) withoutBlockedNames(sorted []Segment) ([]Segment, error) {
	var kept []Segment
	for i, s := range sorted {
		if s.InProgress && i < len(sorted)-1 {
			info, err := os.Lstat(d.path(s.Name))
			if err != nil && !vanished(err) { // Whoever opens a vanished one will look again.
				return nil, err
			}
			if err == nil && info.Mode()&fs.ModeSymlink != 0 {
				continue
			}
		}
		kept = append(kept, s)
	}
	return kept, nil
}
