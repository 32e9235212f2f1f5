package sharededits

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
)

// A segment is a header (layout version, length of the flags) and then records:
// opcode, length, txid, body, CRC-32. The length covers itself, the txid and the body.
const (
	headerSize   = 8
	lengthAt     = 1
	txidAt       = 5
	bodyAt       = 13
	checksumSize = 4
	minRecord    = bodyAt + checksumSize
	// maxRecord is the most that a NameNode could be set to read (dfs.namenode.max.op.size).
	maxRecord = math.MaxInt32

	opEndSegment   = 23
	opStartSegment = 24
	padding        = 0xFF

	// Layout versions count down. Records have carried their length since -56.
	oldestLayout = -56
	newestLayout = -255

	bufferSize = 256 << 10
	// firstRead keeps a look at an unchanged segment small; later reads grow.
	firstRead = 4 << 10
	// markSpacing is the distance between the positions from which a scan can be repeated.
	markSpacing = 64 << 10
)

// position is a record boundary up to which a segment is intact.
type position struct {
	offset int64  // 0 until the header has been verified.
	next   int64  // The txid due at offset.
	digest uint64 // Of all checksums before offset: equal digests mean equal records.
}

// progress is how far a segment has been verified.
type progress struct {
	position
	layout int32
	ended  bool // The last record closes the segment.

	lastRecord position // Where the last verified record starts.
	behind     position // At least markSpacing back, or the start.
	mark       position // The next value of behind.
}

func startOf(firstTxID int64) progress {
	p := position{next: firstTxID}
	return progress{position: p, lastRecord: p, behind: p, mark: p}
}

func (p position) lastTxID() int64 { return p.next - 1 }

// bound ends a scan early: after a txid, or at the first record that starts at or past an offset.
type bound struct{ txid, offset int64 }

var unbounded = bound{math.MaxInt64, math.MaxInt64}

func through(txid int64) bound { return bound{txid, math.MaxInt64} }

// scanner verifies segments through one buffer, whatever the size of their records.
type scanner struct{ buf []byte }

func newScanner() *scanner { return &scanner{buf: make([]byte, bufferSize)} }

// read returns up to n bytes, valid until the next read; fewer only at the end of the file.
func (s *scanner) read(r io.ReaderAt, offset int64, n int) ([]byte, error) {
	got, err := r.ReadAt(s.buf[:n], offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return s.buf[:got], err
}

// recordSize returns the size that the record at the start of b claims, or 0 if none can start there.
func recordSize(b []byte) int {
	if len(b) < minRecord || b[0] == padding {
		return 0
	}
	size := int64(binary.BigEndian.Uint32(b[lengthAt:])) + lengthAt + checksumSize
	if size < minRecord || size > maxRecord {
		return 0
	}
	return int(size)
}

func recordTxID(b []byte) int64 { return int64(binary.BigEndian.Uint64(b[txidAt:])) }

// checkRecord returns the checksum stored in a whole record, and whether it is right.
func checkRecord(record []byte) (uint32, bool) {
	end := len(record) - checksumSize
	sum := binary.BigEndian.Uint32(record[end:])
	return sum, sum == crc32.ChecksumIEEE(record[:end])
}

func parseHeader(b []byte) (layout int32, err error) {
	if len(b) < headerSize {
		return 0, fmt.Errorf("the header has only %d bytes", len(b))
	}
	layout = int32(binary.BigEndian.Uint32(b))
	if layout > oldestLayout || layout < newestLayout {
		return 0, fmt.Errorf("the header has the unsupported layout version %d", layout)
	}
	if flags := binary.BigEndian.Uint32(b[4:]); flags != 0 {
		return 0, fmt.Errorf("the header's flags have length %d, not 0", flags)
	}
	return layout, nil
}

func (p *progress) accept(opcode byte, size int, sum uint32) {
	if p.offset-p.mark.offset >= markSpacing {
		p.behind, p.mark = p.mark, p.position
	}
	const fnvPrime = 1099511628211
	p.lastRecord, p.ended = p.position, opcode == opEndSegment
	p.position = position{p.offset + int64(size), p.next + 1, (p.digest ^ uint64(sum)) * fnvPrime}
}

// scan advances p over intact records with consecutive txids. It stops without an error
// at anything else, which inspectTail can then explain. Only I/O fails.
func (s *scanner) scan(r io.ReaderAt, p *progress, limit bound) error {
	if p.offset == 0 {
		header, err := s.read(r, 0, headerSize)
		if err != nil {
			return err
		}
		if p.layout, _ = parseHeader(header); p.layout == 0 {
			return nil
		}
		p.offset = headerSize
	}
	for want := firstRead; p.next <= limit.txid && p.offset < limit.offset; want = min(8*want, len(s.buf)) {
		b, err := s.read(r, p.offset, want)
		if err != nil {
			return err
		}
		atEOF := len(b) < want
		for len(b) >= minRecord && p.next <= limit.txid && p.offset < limit.offset {
			size := recordSize(b)
			if size == 0 || recordTxID(b) != p.next {
				return nil
			}
			if size > len(s.buf) {
				if ok, err := s.scanLarge(r, p, b[0], size); !ok {
					return err
				}
				atEOF = false
				break
			}
			if size > len(b) {
				break
			}
			sum, ok := checkRecord(b[:size])
			if !ok {
				return nil
			}
			p.accept(b[0], size, sum)
			b = b[size:]
		}
		if atEOF {
			break
		}
	}
	return nil
}

// scanLarge verifies one record that does not fit the buffer.
func (s *scanner) scanLarge(r io.ReaderAt, p *progress, opcode byte, size int) (bool, error) {
	covered := int64(size - checksumSize)
	hash := crc32.NewIEEE()
	if _, err := io.CopyBuffer(hash, io.NewSectionReader(r, p.offset, covered), s.buf); err != nil {
		return false, err
	}
	stored, err := s.read(r, p.offset+covered, checksumSize)
	if err != nil || len(stored) < checksumSize || binary.BigEndian.Uint32(stored) != hash.Sum32() {
		return false, err
	}
	p.accept(opcode, size, hash.Sum32())
	return true, nil
}

// reaches reports whether the records of r from one position still lead to another.
func (s *scanner) reaches(r io.ReaderAt, from, to position) (bool, error) {
	if to.offset == 0 {
		return true, nil
	}
	p := progress{position: from}
	err := s.scan(r, &p, through(to.lastTxID()))
	return p.position == to, err
}

func checksumOf(b []byte) []byte { return binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(b)) }
