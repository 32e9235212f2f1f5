package sharededits

import (
	"os"
	"path/filepath"
	"time"
)

// SegmentInfo is a segment and its file.
type SegmentInfo struct {
	Segment
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// SegmentReport is what verifying a segment found.
type SegmentReport struct {
	Segment
	Transactions int64 `json:"transactions"` // Intact, counted from the first.
	Bytes        int64 `json:"bytes"`        // That those and the header take.
	Tail         Tail  `json:"tail"`
}

// Report is what verifying a directory found.
type Report struct {
	Dir      string          `json:"dir"`
	Identity Identity        `json:"identity"`
	LastTxID int64           `json:"lastTxid"`
	Segments []SegmentReport `json:"segments"`
	Problems []*Problem      `json:"problems"`
}

// openOffline lists a storage directory, which may also be named by its "current".
func openOffline(dir string, s *scanner) (*directory, Identity, error) {
	if _, err := os.Stat(filepath.Join(dir, "VERSION")); err == nil {
		if path, err := filepath.Abs(dir); err == nil && filepath.Base(path) == "current" {
			dir = filepath.Dir(path)
		}
	}
	d := newDirectory(filepath.Clean(dir), s)
	if err := d.refresh(-1); err != nil {
		return nil, Identity{}, err
	}
	id, err := d.identity()
	return d, id, err
}

// List returns the segments of any edits directory, in order, without reading them.
func List(dir string) ([]SegmentInfo, error) {
	d, _, err := openOffline(dir, nil)
	if err != nil {
		return nil, err
	}
	infos := make([]SegmentInfo, 0, len(d.segments))
	for _, segment := range d.segments {
		info, err := os.Stat(d.path(segment.Name))
		if vanished(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		infos = append(infos, SegmentInfo{segment, info.Size(), info.ModTime()})
	}
	return infos, nil
}

// Verify reads every segment of a directory, changing nothing. A NameNode's local
// directory has gaps by nature, wherever another NameNode was active.
func Verify(dir string) (Report, error) {
	d, id, err := openOffline(dir, newScanner())
	if err != nil {
		return Report{}, err
	}
	files, result, err := d.verifyAll()
	if err != nil {
		return Report{}, err
	}
	return d.report(id, files, result), nil
}

// verifyAll looks again if a live writer got in the way.
func (d *directory) verifyAll() (files []*verified, result verdict, err error) {
	for look := range maxLooks {
		d.settled = false
		if err = d.refresh(-1); err != nil {
			break
		}
		var start int64
		if len(d.segments) > 0 {
			start = d.segments[0].FirstTxID - 1
		}
		if files, err = d.survey(-1, deciding); vanished(err) {
			continue
		} else if err != nil {
			break
		}
		result = d.judge(files, start)
		if err = d.checkSetAside(files, &result); vanished(err) {
			continue
		} else if err != nil {
			break
		}
		if len(result.problems) == 0 || look == maxLooks-1 || !isCode(d.checkQuiet(files, 0), CodeStillWriting) {
			break
		}
	}
	return files, result, err
}

func (d *directory) report(id Identity, files []*verified, result verdict) Report {
	report := Report{
		Dir: d.root, Identity: id, LastTxID: result.last,
		Segments: make([]SegmentReport, 0, len(files)), Problems: append([]*Problem{}, result.problems...),
	}
	for _, v := range files {
		report.Segments = append(report.Segments, SegmentReport{v.Segment, v.next - v.FirstTxID, v.offset, v.tail.kind})
	}
	return report
}
