package editstest

import (
	"bytes"
	"encoding/binary"

	"zkfc/internal/codes"
)

const (
	headerSize = 8
	pageSize   = 4096
	growthStep = 1 << 20 // A NameNode pads its open segment by this much at a time.
)

// RowEdits is how many transactions a row's writer tried to write: several pages' worth.
const RowEdits = 300

// Row is a state in which a dead writer or a bad disk can leave an open segment.
type Row struct {
	Name string
	// spoil gets the intact segment without padding, and a function from a record's index to its offset.
	spoil   func(b []byte, at func(int) int) []byte
	Kept    int64 // Transactions that the successor must end up with: at least a placeholder's.
	Repairs int
	Refusal codes.Code
}

// Fill overwrites b[from:to] and returns b.
func Fill(b []byte, from, to int, value byte) []byte {
	copy(b[from:to], bytes.Repeat([]byte{value}, to-from))
	return b
}

// Flip changes one bit and returns b.
func Flip(b []byte, at int) []byte {
	b[at] ^= 0x10
	return b
}

// RecordsBefore counts the whole records before an offset.
func RecordsBefore(offset int) int64 {
	return 1 + int64((offset-Offset(1, 2))/len(Edits(1, 1)))
}

// RecoveryRows lists the states that both Prepare alone and real NameNodes are tested on.
func RecoveryRows() []Row {
	pad := Pad
	const last = RowEdits - 1
	type at = func(int) int
	setLength := func(b []byte, offset int) []byte {
		binary.BigEndian.PutUint32(b[offset+1:], 500_000)
		return pad(b)
	}
	return []Row{
		{Name: "0xFF padding", Kept: RowEdits, spoil: func(b []byte, _ at) []byte { return pad(b) }},
		{Name: "zero padding", Kept: RowEdits, spoil: func(b []byte, _ at) []byte { return append(b, make([]byte, 5000)...) }},
		{Name: "no padding", Kept: RowEdits, spoil: func(b []byte, _ at) []byte { return b }},
		{Name: "torn last record", Kept: last, spoil: func(b []byte, at at) []byte { return pad(b[:at(last)+30]) }},
		{Name: "torn length", Kept: last, spoil: func(b []byte, at at) []byte { return pad(b[:at(last)+3]) }},
		{Name: "file ends in a record", Kept: last, spoil: func(b []byte, at at) []byte { return b[:at(last)+30] }},
		{Name: "second page alone, with no whole record", Kept: RecordsBefore(pageSize), spoil: func(b []byte, at at) []byte {
			return pad(Fill(b[:pageSize+10], at(int(RecordsBefore(pageSize))), pageSize, 0xFF))
		}},
		{Name: "first page of the last flush missing", Kept: 100, Repairs: 1, spoil: func(b []byte, at at) []byte {
			return pad(Fill(b, at(100), 2*pageSize, 0xFF))
		}},
		{Name: "middle page of the last flush missing", Kept: RecordsBefore(2 * pageSize), Repairs: 1, spoil: func(b []byte, _ at) []byte {
			return pad(Fill(b, 2*pageSize, 3*pageSize, 0xFF))
		}},
		{Name: "header alone", Kept: 1, Repairs: 1, spoil: func(b []byte, _ at) []byte { return pad(b[:headerSize]) }},
		{Name: "torn first record", Kept: 1, Repairs: 1, spoil: func(b []byte, _ at) []byte { return pad(b[:headerSize+6]) }},
		{Name: "zero length", Kept: 1, Repairs: 1, spoil: func([]byte, at) []byte { return nil }},
		{Name: "short header", Kept: 1, Repairs: 1, spoil: func(b []byte, _ at) []byte { return b[:3] }},
		{Name: "header all 0xFF", Kept: 1, Repairs: 1, spoil: func([]byte, at) []byte { return pad(nil) }},
		{Name: "header all zero", Kept: 1, Repairs: 1, spoil: func([]byte, at) []byte { return make([]byte, growthStep) }},
		{Name: "bad flags alone", Kept: 1, Repairs: 1, spoil: func(b []byte, _ at) []byte { return pad(b[:4]) }},

		{Name: "bad flags before records", Refusal: codes.LogDamaged, spoil: func(b []byte, _ at) []byte { return pad(Flip(b, 7)) }},
		{Name: "blank header before records", Refusal: codes.LogDamaged, spoil: func(b []byte, _ at) []byte { return pad(Fill(b, 0, pageSize, 0xFF)) }},
		{Name: "whole last record fails its checksum", Refusal: codes.LogDamaged, spoil: func(b []byte, at at) []byte { return pad(Flip(b, at(last)+25)) }},
		{Name: "bad checksum in the middle", Refusal: codes.LogDamaged, spoil: func(b []byte, at at) []byte { return pad(Flip(b, at(100)+25)) }},
		{Name: "run of 0xFF that is no page", Refusal: codes.LogDamaged, spoil: func(b []byte, at at) []byte { return pad(Fill(b, at(100), at(103), 0xFF)) }},
		{Name: "page of zeros", Refusal: codes.LogDamaged, spoil: func(b []byte, _ at) []byte { return pad(Fill(b, pageSize, 2*pageSize, 0)) }},
		{Name: "length reaches past later records", Refusal: codes.LogDamaged, spoil: func(b []byte, at at) []byte { return setLength(b, at(100)) }},
		{Name: "length of the last record", Refusal: codes.LogDamaged, spoil: func(b []byte, at at) []byte { return setLength(b, at(last)) }},
		{Name: "opcode of the last record", Refusal: codes.LogDamaged, spoil: func(b []byte, at at) []byte { return pad(Fill(b, at(last), at(last)+1, 0xFF)) }},
		{Name: "record left out", Refusal: codes.LogDamaged, spoil: func(b []byte, at at) []byte { return pad(append(b[:at(100)], b[at(101):]...)) }},
		{Name: "newer layout", Refusal: codes.LogNewerLayout, spoil: func(b []byte, _ at) []byte {
			copy(b, Header(-99))
			return pad(b)
		}},
	}
}

// Content is the row's segment, if it begins at first.
func (r Row) Content(first int64) []byte {
	return r.spoil(Open(first, first+RowEdits-1), func(i int) int { return Offset(first, first+int64(i)) })
}

// Holed pads a segment whose second page never reached the disk.
func Holed(b []byte) []byte { return Pad(Fill(b, pageSize, 2*pageSize, 0xFF)) }
