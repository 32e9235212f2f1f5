package sharededits

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// A NameNode has one flush outstanding at a time, and acknowledges an edit only after
// its flush. A flush overwrites padding, and reaches the disk in whole pages, in any order.
// So a page that still holds its padding proves that its flush never finished, and that
// nothing from there on was acknowledged. Wrong bytes prove nothing of the kind.
const (
	pageSize = 4096
	// maxFlush allows for the 512 KiB at which a NameNode forces a flush, and a large last edit.
	maxFlush = (512 + 64) << 10
	// growthStep is how much padding a NameNode adds to a segment at a time.
	growthStep = 1 << 20
	// maxSearch bounds the bytes checksummed in the search for records behind a fault.
	maxSearch = 64 * maxFlush
)

// Tail says what follows the intact records of a segment.
type Tail string

// The kinds of Tail.
const (
	TailClean    Tail = "clean"     // Nothing, or padding.
	TailTorn     Tail = "torn"      // Part of an unfinished flush, which a NameNode rightly ignores.
	TailHole     Tail = "hole"      // An unfinished flush with records behind a hole: a NameNode would exit.
	TailNoHeader Tail = "no-header" // Neither a header nor a record: a NameNode would exit.
	TailDamaged  Tail = "damaged"   // Anything else: it may hide acknowledged edits.
)

// unknownHighest stands for the highest txid of a tail that is too long to search.
const unknownHighest = math.MaxInt64

type tail struct {
	kind    Tail
	detail  string
	highest int64 // The highest txid in any intact record, which is where recovery would end the segment.
	dataEnd int64 // The offset after the last byte that is not padding.
}

// inspectTail classifies what follows p, where a scan stopped.
func (s *scanner) inspectTail(r io.ReaderAt, p position) (tail, error) {
	start := max(p.offset, headerSize)
	end, err := s.dataEnd(r, start)
	if err != nil {
		return tail{}, err
	}
	t := tail{kind: TailClean, highest: p.lastTxID(), dataEnd: end}
	if p.offset == 0 {
		return s.inspectHeader(r, t)
	}
	if end == start {
		return t, nil
	}
	// Beyond the data, take the rest of its page and one more, which may be the missing one.
	b := make([]byte, min(end-start, maxFlush)+2*pageSize)
	n, err := r.ReadAt(b, start)
	if err != nil && err != io.EOF { //nolint:errorlint // ReaderAt returns io.EOF itself.
		return tail{}, err
	}
	b = b[:n]
	t.kind, t.detail = TailDamaged, describeFault(b, p.next)
	if end-start > maxFlush {
		t.highest = unknownHighest
		t.detail += ", and more follows than one flush could have written"
		return t, nil
	}
	data := min(int(end-start), n)
	later := findRecords(b, data)
	t.highest = max(t.highest, later.highest)
	switch {
	case later.highest == 0 && wholeButForLength(b, data):
		t.detail = "the last record is whole, but its length is wrong"
	case later.highest == 0 && (cutShort(b, data, p.next) || hasUnwrittenPage(b, start, end, len(b))):
		t.kind = TailTorn
	case later.highest == 0:
		t.detail += "; it does not look like an unfinished write, so it may have been acknowledged"
	case later.highest > p.next && later.highest-p.next <= maxFlush/minRecord && !later.ended &&
		hasUnwrittenPage(b, start, end, later.first):
		t.kind, t.detail = TailHole, "the last flush landed with a hole in it"
	default:
		t.detail += ", and intact records follow"
	}
	return t, nil
}

// inspectHeader relies on the header being synced before any record is written.
func (s *scanner) inspectHeader(r io.ReaderAt, t tail) (tail, error) {
	header, err := s.read(r, 0, headerSize)
	if err != nil || len(header) == 0 { // A NameNode deletes an empty file.
		return t, err
	}
	t.kind, t.detail = TailNoHeader, "the header is being written"
	if _, err := parseHeader(header); err != nil {
		t.detail = err.Error()
	}
	if t.dataEnd > headerSize {
		t.kind, t.highest = TailDamaged, unknownHighest
		t.detail += ", yet data follows it"
	}
	return t, nil
}

// dataEnd finds the end of the data from start on. It stops early once that is beyond one flush.
func (s *scanner) dataEnd(r io.ReaderAt, start int64) (int64, error) {
	end := start
	for offset := start; end-start <= maxFlush; offset += int64(len(s.buf)) {
		b, err := s.read(r, offset, len(s.buf))
		if err != nil {
			return 0, err
		}
		if n := dataLength(b); n > 0 {
			end = offset + int64(n)
		}
		if len(b) < len(s.buf) {
			break
		}
	}
	return end, nil
}

// dataLength is the length of b without the 0xFF and zero bytes at its end.
func dataLength(b []byte) int {
	n := len(b)
	for n >= pageSize && (filledWith(b[n-pageSize:n], padding) || filledWith(b[n-pageSize:n], 0)) {
		n -= pageSize
	}
	for n > 0 && (b[n-1] == padding || b[n-1] == 0) {
		n--
	}
	return n
}

func filledWith(b []byte, value byte) bool { return bytes.Count(b, []byte{value}) == len(b) }

func describeFault(b []byte, due int64) string {
	size := recordSize(b)
	switch {
	case len(b) == 0:
		return "the file ends here"
	case b[0] == padding:
		return "there is padding where a record is due"
	case len(b) < minRecord:
		return "the file ends inside a record"
	case size == 0:
		return fmt.Sprintf("the record has the impossible length %d", binary.BigEndian.Uint32(b[lengthAt:]))
	case recordTxID(b) != due:
		return fmt.Sprintf("the record has txid %d where %d is due", recordTxID(b), due)
	default:
		return "the record fails its checksum"
	}
}

// laterRecords sums up the intact records in a tail.
type laterRecords struct {
	first   int   // Offset of the first.
	highest int64 // 0 if there are none.
	ended   bool  // One of them closes the segment.
}

// findRecords tries every offset of b before data, as a NameNode's recovery may.
func findRecords(b []byte, data int) laterRecords {
	var found laterRecords
	budget := maxSearch
	for at := 0; at < data; at++ {
		size := recordSize(b[at:])
		// No cluster lives to see txid 2^48; ruling those out saves most checksums.
		if size == 0 || size > len(b)-at || recordTxID(b[at:])>>48 != 0 {
			continue
		}
		if budget -= size; budget < 0 {
			return laterRecords{highest: unknownHighest}
		}
		if _, ok := checkRecord(b[at : at+size]); !ok {
			continue
		}
		if found.highest == 0 {
			found.first = at
		}
		found.highest = max(found.highest, recordTxID(b[at:]), 1)
		found.ended = found.ended || b[at] == opEndSegment
		at += size - 1
	}
	return found
}

// wholeButForLength reports whether the data is one record, intact but for a length
// that reaches into the padding and so makes it look cut short.
func wholeButForLength(b []byte, data int) bool {
	patched := bytes.Clone(b)
	// The checksum itself may end in bytes that look like padding.
	for size := max(data, minRecord); size <= min(data+checksumSize, len(b)); size++ {
		binary.BigEndian.PutUint32(patched[lengthAt:], uint32(size-lengthAt-checksumSize))
		if _, ok := checkRecord(patched[:size]); ok {
			return true
		}
	}
	return false
}

// cutShort reports whether the data is the start of the record that is due, and no more.
func cutShort(b []byte, data int, due int64) bool {
	if data < bodyAt {
		return b[0] != padding
	}
	if len(b) < minRecord {
		return recordTxID(b) == due
	}
	size := recordSize(b)
	if size == 0 || recordTxID(b) != due || data >= size {
		return false
	}
	if size > len(b) || data <= size-checksumSize {
		return true
	}
	// Part of the checksum is there. If that part is right, so is the rest of the record.
	sumAt := size - checksumSize
	return bytes.HasPrefix(checksumOf(b[:sumAt]), b[sumAt:data])
}

// hasUnwrittenPage reports whether the bad record at the start of b, whose file offset is
// start, lies partly in a page that its flush never reached. Only b[:before] is considered.
func hasUnwrittenPage(b []byte, start, dataEnd int64, before int) bool {
	reach := max(recordSize(b), bodyAt) // A hole may have taken the length.
	for from := 0; from < reach; {
		offset := start + int64(from)
		to := from + pageSize - int(offset%pageSize)
		if to > before || start+int64(to) >= dataEnd {
			return false
		}
		// Zeros are what a bad disk leaves too. A flush leaves them only where it grew the file.
		grownAt := offset - offset%growthStep
		mayBeZero := offset%pageSize == 0 && grownAt > 0 && dataEnd-grownAt <= maxFlush
		if filledWith(b[from:to], padding) || mayBeZero && filledWith(b[from:to], 0) {
			return true
		}
		from = to
	}
	return false
}
