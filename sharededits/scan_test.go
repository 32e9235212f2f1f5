package sharededits

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"testing"
	"time"

	"zkfc/sharededits/editstest"
)

func scanBytes(t testing.TB, s *scanner, b []byte, first int64) (progress, tail) {
	t.Helper()
	p := startOf(first)
	must(t, s.scan(bytes.NewReader(b), &p, unbounded))
	found, err := s.inspectTail(bytes.NewReader(b), p.position)
	must(t, err)
	return p, found
}

func TestScanReadsWhatHadoopWrites(t *testing.T) {
	b, _ := hex.DecodeString("ffffffbd00000000" + "180000000c00000000000000017043f0b7")
	if p, found := scanBytes(t, newScanner(), b, 1); p.next != 2 || p.layout != -67 || found.kind != TailClean {
		t.Errorf("got %+v, %+v", p, found)
	}
}

func TestScanRecordsAroundTheBufferSize(t *testing.T) {
	s := newScanner()
	for _, size := range []int{firstRead, bufferSize - 1, bufferSize, bufferSize + 1, 5 * bufferSize} {
		big := editstest.Record(0, 3, bytes.Repeat([]byte{7}, size-minRecord))
		b := bytes.Join([][]byte{editstest.Open(1, 2), big, editstest.Edits(4, 5000)}, nil)
		if p, _ := scanBytes(t, s, b, 1); p.next != 5001 {
			t.Errorf("record of %d bytes: stopped at txid %d", size, p.next)
		}
		if p, found := scanBytes(t, s, editstest.Flip(b, size/2), 1); p.next != 3 || found.kind != TailDamaged {
			t.Errorf("damaged record of %d bytes: txid %d, %s", size, p.next, found.kind)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(editstest.Closed(1, 4))
	f.Add(editstest.Open(1, 4)[:120])
	f.Add(editstest.Fill(editstest.Open(1, 70), editstest.Offset(1, 3), pageSize, 0xFF))
	s := newScanner()
	f.Fuzz(func(t *testing.T, b []byte) {
		p, found := scanBytes(t, s, b, 1)
		// Cutting at the verified offset, as a repair does, must keep every record and leave a clean file.
		cut, cutTail := scanBytes(t, s, b[:p.offset], 1)
		if cut.position != p.position || cutTail.kind != TailClean || found.highest < p.lastTxID() {
			t.Errorf("%+v %+v, but after cutting %+v %+v", p, found, cut, cutTail)
		}
	})
}

// writeLarge writes a padded open segment of about size bytes and returns its last txid.
func writeLarge(b *testing.B, d editstest.Dir, first int64, size, recordSize int) int64 {
	file, err := os.Create(d.Path(editstest.InProgressName(first)))
	must(b, err)
	defer file.Close()
	chunk, body, txid := editstest.Header(editstest.Layout), bytes.Repeat([]byte{7}, recordSize-minRecord), first
	for written := 0; written < size; written += recordSize {
		if chunk = append(chunk, editstest.Record(0, txid, body)...); len(chunk) > growthStep {
			_, err = file.Write(chunk)
			must(b, err)
			chunk = chunk[:0]
		}
		txid++
	}
	_, err = file.Write(append(chunk, editstest.Pad(nil)...))
	must(b, err)
	return txid - 1
}

func BenchmarkScan(b *testing.B) {
	for _, recordSize := range []int{45, 75, 110, 250} {
		b.Run(fmt.Sprint(recordSize, "-byte records"), func(b *testing.B) {
			const size = 32 << 20
			d, s := editstest.NewDir(b), newScanner()
			last := writeLarge(b, d, 1, size, recordSize)
			file, err := os.Open(d.Path(editstest.InProgressName(1)))
			must(b, err)
			defer file.Close()
			b.SetBytes(size)
			b.ReportAllocs()
			for b.Loop() {
				p := startOf(1)
				if err := s.scan(file, &p, unbounded); err != nil || p.lastTxID() != last {
					b.Fatal(p, err)
				}
			}
		})
	}
}

func BenchmarkTakeover(b *testing.B) {
	for _, log := range []struct{ finalized, openMiB int }{{10, 1}, {10_000, 1}, {10, 1024}} {
		b.Run(fmt.Sprintf("%d finalized, %d MiB open", log.finalized, log.openMiB), func(b *testing.B) {
			d := editstest.NewDir(b)
			applied := int64(2 * log.finalized)
			for first := int64(1); first < applied; first += 2 {
				d.Finalized(first, first+1)
			}
			last := writeLarge(b, d, applied+1, log.openMiB<<20, 110)
			f := follow(b, d)
			poll(b, f, applied)
			time.Sleep(clockTick)
			poll(b, f, applied)
			b.Run("Poll", func(b *testing.B) {
				f.audit.resumeAt = time.Now().Add(time.Hour)
				for b.Loop() {
					poll(b, f, applied)
				}
			})
			b.Run("Prepare", func(b *testing.B) {
				for b.Loop() {
					wantPrepared(b, f, request(applied), last)
				}
			})
			b.Run("Prepare just after a roll", func(b *testing.B) {
				for b.Loop() {
					f.shared.settled = false
					wantPrepared(b, f, request(applied), last)
				}
			})
		})
	}
}
