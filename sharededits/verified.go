package sharededits

import (
	"fmt"
	"maps"
	"os"
	"time"
)

// care is how much checking a caller pays for.
type care int

const (
	// following reads what was appended, and the padding behind it only now and then.
	following care = iota
	// deciding also reads the latest records again, and all of the padding.
	deciding
)

// tailInterval paces the reading of up to a megabyte of padding while following.
const tailInterval = 3 * time.Second

// fileKey survives the rename that finalizes a segment, and not a replacement of the file.
type fileKey struct {
	ino   uint64
	first int64
}

// verified is what is known of one segment file.
type verified struct {
	Segment
	progress
	tail tail

	stamp    stamp // Taken after the latest read.
	advanced bool  // That read found new records.
	listing  int   // The listing in which the file was last opened.

	tailStamp stamp // Taken before the tail was inspected.
	tailTime  time.Time
	// outlived is set if the writer went on past a hole, which then was not in its last flush.
	outlived bool
}

func (v *verified) empty() bool { return v.next == v.FirstTxID }

// lastRead is the last txid that a NameNode would expect to find in the file.
func (v *verified) lastRead() int64 {
	if v.InProgress {
		return max(v.lastTxID(), v.tail.highest)
	}
	return v.LastTxID
}

// survey verifies the segments that a NameNode which has applied a txid would read or recover.
func (d *directory) survey(applied int64, c care) ([]*verified, error) {
	known := make(map[string]*verified, len(d.verified))
	for _, v := range d.verified {
		known[v.Name] = v
	}
	var files []*verified
	wanted := map[*verified]bool{}
	for _, segment := range d.segments {
		if !segment.InProgress && segment.LastTxID <= applied {
			continue
		}
		v := known[segment.Name]
		if v == nil || c == deciding || v.listing != d.listings || v.InProgress || v.tail.kind != TailClean {
			var err error
			if v, err = d.verify(segment, c); err != nil {
				return nil, err
			}
		}
		if wanted[v] || v.Name != segment.Name { // Two hard links to one file.
			return nil, d.overlap(segment, segment.FirstTxID, "it is a second name of another segment")
		}
		files, wanted[v] = append(files, v), true
	}
	maps.DeleteFunc(d.verified, func(_ fileKey, v *verified) bool { return !wanted[v] })
	return files, nil
}

// verify brings the knowledge of one segment up to date, reading as little as is safe.
func (d *directory) verify(segment Segment, c care) (*verified, error) {
	file, err := d.open(segment.Name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	before, err := statFile(file)
	if err != nil {
		return nil, err
	}
	if c == deciding {
		if err := d.dropCache(file); err != nil { // For the NameNode, which reads through the cache.
			return nil, err
		}
	}
	key := fileKey{before.ino, segment.FirstTxID}
	v, known := d.verified[key]
	if known {
		v.Segment = segment
		if known, err = d.resume(file, v, before, c); err != nil {
			delete(d.verified, key)
			return nil, err
		}
	}
	if !known {
		fresh := &verified{Segment: segment, progress: startOf(segment.FirstTxID)}
		if err := d.scanner.scan(file, &fresh.progress, fresh.bound()); err != nil {
			return nil, err
		}
		if v != nil && v.position == fresh.position {
			fresh.tail, fresh.tailTime, fresh.outlived = v.tail, v.tailTime, v.outlived
		}
		v = fresh
		d.verified[key] = v
	}
	if err := d.explainTail(file, v, before, c); err != nil {
		return nil, err
	}
	v.listing = d.listings
	v.stamp, err = statFile(file)
	return v, err
}

func (v *verified) bound() bound {
	if v.InProgress {
		return unbounded
	}
	return through(v.LastTxID)
}

// resume continues an earlier scan. It returns false if that scan can no longer be trusted.
func (d *directory) resume(file *os.File, v *verified, now stamp, c care) (bool, error) {
	if !v.InProgress && v.lastTxID() > v.LastTxID {
		return false, nil
	}
	from := v.lastRecord
	if c == deciding {
		from = v.behind
	}
	if same, err := d.scanner.reaches(file, from, v.position); !same || err != nil {
		return false, err
	}
	reached := v.position
	if err := d.scanner.scan(file, &v.progress, v.bound()); err != nil {
		return false, err
	}
	if v.advanced = v.position != reached; v.advanced {
		v.tail, v.outlived = tail{kind: TailClean}, false
		return true, nil
	}
	// A write that added no record may have hit an old one.
	// A writer that goes on behind known damage would cause a full scan each time, to no end.
	rewritten := now != v.stamp
	return !rewritten || c == following && v.InProgress && v.tail.kind == TailDamaged, nil
}

// explainTail finds out why the scan stopped where it did.
func (d *directory) explainTail(file *os.File, v *verified, now stamp, c care) error {
	if !v.InProgress {
		return d.explainFinalized(file, v)
	}
	if c == following && (v.advanced || now == v.tailStamp || time.Since(v.tailTime) < tailInterval) {
		return nil
	}
	found, err := d.scanner.inspectTail(file, v.position)
	if err != nil {
		return err
	}
	if found.kind == TailHole {
		grew := v.tail.kind == TailHole && found.dataEnd > v.tail.dataEnd && time.Since(v.tailTime) >= tailInterval
		if v.outlived = v.outlived || grew; v.outlived {
			found.kind, found.detail = TailDamaged, "there is a hole, and the writer went on behind it"
		}
	}
	v.tail, v.tailStamp, v.tailTime = found, now, time.Now()
	return nil
}

// explainFinalized ignores what follows the last txid of the name, as a NameNode does.
func (d *directory) explainFinalized(file *os.File, v *verified) error {
	if v.lastTxID() == v.LastTxID && !v.empty() {
		v.tail = tail{kind: TailClean}
		return nil
	}
	b, err := d.scanner.read(file, v.offset, minRecord)
	v.tail = tail{kind: TailDamaged, detail: describeFault(b, v.next), highest: v.LastTxID}
	if _, headerErr := parseHeader(b); v.offset == 0 && headerErr != nil {
		v.tail.detail = headerErr.Error()
	} else if v.LastTxID < v.FirstTxID {
		v.tail.detail = fmt.Sprintf("its name ends at txid %d, before it begins", v.LastTxID)
	}
	return err
}

// holds reports whether a segment's records lead to the position p of another copy.
func (d *directory) holds(v *verified, p position) (bool, error) {
	if v.next <= p.next {
		return v.position == p || p.next == v.FirstTxID, nil
	}
	file, err := d.open(v.Name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	return d.scanner.reaches(file, position{next: v.FirstTxID}, p)
}
