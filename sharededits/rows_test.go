package sharededits

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"
	"sync"
	"testing"

	"zkfc/sharededits/editstest"
)

// rowEdits is how many transactions a row's writer tried to write: several pages' worth.
const rowEdits = 300

// row is a state in which a dead writer or a bad disk can leave an open segment.
type row struct {
	name string
	// spoil gets the intact segment without padding, and a function from a record's index to its offset.
	spoil   func(b []byte, at func(int) int) []byte
	kept    int64 // Transactions that the successor must end up with: at least a placeholder's.
	repairs int
	refusal Code
}

func fill(b []byte, from, to int, value byte) []byte {
	copy(b[from:to], bytes.Repeat([]byte{value}, to-from))
	return b
}

func flip(b []byte, at int) []byte {
	b[at] ^= 0x10
	return b
}

// recordsBefore counts the whole records before an offset.
func recordsBefore(offset int) int64 {
	return 1 + int64((offset-editstest.Offset(1, 2))/len(editstest.Edits(1, 1)))
}

func recoveryRows() []row {
	pad := editstest.Pad
	const last = rowEdits - 1
	type at = func(int) int
	setLength := func(b []byte, offset int) []byte {
		binary.BigEndian.PutUint32(b[offset+1:], 500_000)
		return pad(b)
	}
	return []row{
		{name: "0xFF padding", kept: rowEdits, spoil: func(b []byte, _ at) []byte { return pad(b) }},
		{name: "zero padding", kept: rowEdits, spoil: func(b []byte, _ at) []byte { return append(b, make([]byte, 5000)...) }},
		{name: "no padding", kept: rowEdits, spoil: func(b []byte, _ at) []byte { return b }},
		{name: "torn last record", kept: last, spoil: func(b []byte, at at) []byte { return pad(b[:at(last)+30]) }},
		{name: "torn length", kept: last, spoil: func(b []byte, at at) []byte { return pad(b[:at(last)+3]) }},
		{name: "file ends in a record", kept: last, spoil: func(b []byte, at at) []byte { return b[:at(last)+30] }},
		{name: "second page alone, with no whole record", kept: recordsBefore(pageSize), spoil: func(b []byte, at at) []byte {
			return pad(fill(b[:pageSize+10], at(int(recordsBefore(pageSize))), pageSize, 0xFF))
		}},
		{name: "first page of the last flush missing", kept: 100, repairs: 1, spoil: func(b []byte, at at) []byte {
			return pad(fill(b, at(100), 2*pageSize, 0xFF))
		}},
		{name: "middle page of the last flush missing", kept: recordsBefore(2 * pageSize), repairs: 1, spoil: func(b []byte, _ at) []byte {
			return pad(fill(b, 2*pageSize, 3*pageSize, 0xFF))
		}},
		{name: "header alone", kept: 1, repairs: 1, spoil: func(b []byte, _ at) []byte { return pad(b[:headerSize]) }},
		{name: "torn first record", kept: 1, repairs: 1, spoil: func(b []byte, _ at) []byte { return pad(b[:headerSize+6]) }},
		{name: "zero length", kept: 1, repairs: 1, spoil: func([]byte, at) []byte { return nil }},
		{name: "short header", kept: 1, repairs: 1, spoil: func(b []byte, _ at) []byte { return b[:3] }},
		{name: "header all 0xFF", kept: 1, repairs: 1, spoil: func([]byte, at) []byte { return pad(nil) }},
		{name: "header all zero", kept: 1, repairs: 1, spoil: func([]byte, at) []byte { return make([]byte, growthStep) }},
		{name: "bad flags alone", kept: 1, repairs: 1, spoil: func(b []byte, _ at) []byte { return pad(b[:4]) }},

		{name: "bad flags before records", refusal: CodeDamaged, spoil: func(b []byte, _ at) []byte { return pad(flip(b, 7)) }},
		{name: "blank header before records", refusal: CodeDamaged, spoil: func(b []byte, _ at) []byte { return pad(fill(b, 0, pageSize, 0xFF)) }},
		{name: "whole last record fails its checksum", refusal: CodeDamaged, spoil: func(b []byte, at at) []byte { return pad(flip(b, at(last)+25)) }},
		{name: "bad checksum in the middle", refusal: CodeDamaged, spoil: func(b []byte, at at) []byte { return pad(flip(b, at(100)+25)) }},
		{name: "run of 0xFF that is no page", refusal: CodeDamaged, spoil: func(b []byte, at at) []byte { return pad(fill(b, at(100), at(103), 0xFF)) }},
		{name: "page of zeros", refusal: CodeDamaged, spoil: func(b []byte, _ at) []byte { return pad(fill(b, pageSize, 2*pageSize, 0)) }},
		{name: "length reaches past later records", refusal: CodeDamaged, spoil: func(b []byte, at at) []byte { return setLength(b, at(100)) }},
		{name: "length of the last record", refusal: CodeDamaged, spoil: func(b []byte, at at) []byte { return setLength(b, at(last)) }},
		{name: "opcode of the last record", refusal: CodeDamaged, spoil: func(b []byte, at at) []byte { return pad(fill(b, at(last), at(last)+1, 0xFF)) }},
		{name: "record left out", refusal: CodeDamaged, spoil: func(b []byte, at at) []byte { return pad(append(b[:at(100)], b[at(101):]...)) }},
		{name: "newer layout", refusal: CodeNewerLayout, spoil: func(b []byte, _ at) []byte {
			copy(b, editstest.Header(-99))
			return pad(b)
		}},
	}
}

// content is the row's segment, if it begins at first.
func (r row) content(first int64) []byte {
	return r.spoil(editstest.Open(first, first+rowEdits-1), func(i int) int { return editstest.Offset(first, first+int64(i)) })
}

var testIdentity = Identity{editstest.NamespaceID, editstest.ClusterID, editstest.BlockPoolID, editstest.Layout}

func request(applied int64) Request {
	return Request{Applied: applied, Identity: testIdentity, Epoch: 7, StillMine: func() error { return nil }}
}

func follow(t testing.TB, shared editstest.Dir, locals ...editstest.Dir) *Follower {
	var roots []string
	for _, local := range locals {
		roots = append(roots, local.Root)
	}
	f := NewFollower(shared.Root, roots)
	t.Cleanup(f.Close)
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inParallel runs test as that many subtests, numbered from first, and waits for them.
func inParallel(t *testing.T, first, count int, test func(*testing.T, int)) {
	var running sync.WaitGroup
	for n := first; n < first+count; n++ {
		running.Go(func() { t.Run(strconv.Itoa(n), func(t *testing.T) { test(t, n) }) })
	}
	running.Wait()
}

func wantProblem(t testing.TB, err error, code Code) Problem {
	t.Helper()
	var p *Problem
	if !errors.As(err, &p) || p.Code != code || p.File == "" || p.Remedy == "" {
		t.Fatalf("got %v, want a problem %s with a file and a remedy", err, code)
	}
	return *p
}

func wantPrepared(t testing.TB, f *Follower, req Request, last int64) Prepared {
	t.Helper()
	got, err := f.Prepare(req)
	if err != nil || got.LastTxID != last {
		t.Fatalf("Prepare = %+v, %v; want last txid %d", got, err, last)
	}
	return got
}

func wantRefusal(t testing.TB, f *Follower, req Request, code Code) Problem {
	t.Helper()
	_, err := f.Prepare(req)
	return wantProblem(t, err, code)
}
