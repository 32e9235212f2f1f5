package witness

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A slot file is a ring of blocks. A generation writes to one block only, so a
// write that lands late overwrites nothing that a later generation wrote, as
// long as fewer than ringBlocks generations began while it was on its way.
const (
	// MaxPayload is the longest payload that fits a record.
	MaxPayload = 400

	ringBlocks = 8
	blockSize  = 4096 // Satisfies O_DIRECT on every disk.
	ringSize   = ringBlocks * blockSize
	recordSize = 512 // The start of a block: one sector, which no disk tears.

	magic         = "zkfc"
	formatVersion = 1
)

// Offsets in a record. Integers are big-endian.
const (
	versionAt    = 4
	lengthAt     = 6
	generationAt = 8
	counterAt    = 16
	excusedAt    = 24
	payloadAt    = excusedAt + 4*ringBlocks
	checksumAt   = recordSize - 4
)

// serial orders the writes to one slot. The zero serial precedes them all.
type serial struct{ generation, counter uint64 }

func (s serial) before(o serial) bool {
	return s.generation < o.generation || s.generation == o.generation && s.counter < o.counter
}

func (s serial) block() int { return int(s.generation % ringBlocks) }

// damage holds a fingerprint of each invalid block of a ring, and 0 for the others.
type damage [ringBlocks]uint32

type record struct {
	serial
	// excused is the damage that the owner saw before this write, which thus hides
	// nothing newer. Wiping those blocks instead would be a write that can land late.
	excused damage
	payload []byte
}

// checksum covers the node's id, so that a file copied from another node is invalid.
func checksum(node string, raw []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(node)), crc32.IEEETable, raw[:checksumAt])
}

func fingerprint(raw []byte) uint32 {
	return crc32.ChecksumIEEE(raw[:checksumAt])<<1 | 1
}

func (r record) encode(node string, block []byte) {
	clear(block)
	copy(block, magic)
	binary.BigEndian.PutUint16(block[versionAt:], formatVersion)
	binary.BigEndian.PutUint16(block[lengthAt:], uint16(len(r.payload)))
	binary.BigEndian.PutUint64(block[generationAt:], r.generation)
	binary.BigEndian.PutUint64(block[counterAt:], r.counter)
	for i, mark := range r.excused {
		binary.BigEndian.PutUint32(block[excusedAt+4*i:], mark)
	}
	copy(block[payloadAt:], r.payload)
	binary.BigEndian.PutUint32(block[checksumAt:], checksum(node, block))
}

// decode returns a record whose payload points into raw.
func decode(node string, raw []byte) (record, error) {
	if string(raw[:versionAt]) != magic || binary.BigEndian.Uint32(raw[checksumAt:]) != checksum(node, raw) {
		return record{}, errors.New("bad checksum")
	}
	if version := binary.BigEndian.Uint16(raw[versionAt:]); version != formatVersion {
		return record{}, fmt.Errorf("format version %d, but this program reads version %d", version, formatVersion)
	}
	length := int(binary.BigEndian.Uint16(raw[lengthAt:]))
	r := record{serial: serial{binary.BigEndian.Uint64(raw[generationAt:]), binary.BigEndian.Uint64(raw[counterAt:])}}
	if length > MaxPayload || r.generation == 0 {
		return record{}, fmt.Errorf("impossible record: generation %d, %d bytes", r.generation, length)
	}
	for i := range r.excused {
		r.excused[i] = binary.BigEndian.Uint32(raw[excusedAt+4*i:])
	}
	r.payload = raw[payloadAt : payloadAt+length]
	return r, nil
}

// ring is what one read of a slot file found.
type ring struct {
	newest record // Zero if no block is valid.
	damage damage
	err    error // Set if an invalid block may hide something newer.
}

var neverWritten [recordSize]byte

func decodeRing(node string, data []byte) ring {
	var found ring
	var causes [ringBlocks]error
	for i := range ringBlocks {
		raw := data[i*blockSize:][:recordSize]
		if bytes.Equal(raw, neverWritten[:]) {
			continue
		}
		if r, err := decode(node, raw); err != nil {
			found.damage[i], causes[i] = fingerprint(raw), err
		} else if found.newest.before(r.serial) {
			found.newest = r
		}
	}
	for i, cause := range causes {
		if cause != nil && found.newest.excused[i] != found.damage[i] {
			found.err = fmt.Errorf("block at offset %d: %w", i*blockSize, cause)
		}
	}
	found.newest.payload = bytes.Clone(found.newest.payload)
	return found
}
