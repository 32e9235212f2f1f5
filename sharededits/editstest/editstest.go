// Package editstest writes edits directories for tests. It shares no code with the
// reader, so that a mistake in one is not hidden by the same mistake in the other.
package editstest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"
)

// What NewDir writes into VERSION.
const (
	Layout      = -67
	NamespaceID = 1234567
	ClusterID   = "CID-test"
	BlockPoolID = "BP-1-127.0.0.1-1"
)

// Opcodes.
const (
	OpMkdir = 3
	OpEnd   = 23
	OpStart = 24
)

// Header returns the first bytes of a segment.
func Header(layout int32) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(layout)), 0, 0, 0, 0)
}

// Record frames one edit.
func Record(opcode byte, txid int64, body []byte) []byte {
	b := binary.BigEndian.AppendUint32([]byte{opcode}, uint32(12+len(body)))
	b = append(binary.BigEndian.AppendUint64(b, uint64(txid)), body...)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// Mkdir returns an edit that a real NameNode can replay: it makes the directory path.
func Mkdir(txid int64, path string) []byte {
	be := binary.BigEndian
	body := be.AppendUint64(nil, uint64(1<<20+txid)) // An inode id of its own.
	body = append(be.AppendUint16(body, uint16(len(path))), path...)
	body = be.AppendUint64(be.AppendUint64(body, 1), 1) // Modification and access time.
	body = be.AppendUint16(append(body, "\x04hdfs\x04hdfs"...), 0o755)
	return Record(OpMkdir, txid, append(body, 0, 0, 0, 0, 0)) // No ACL, no extended attributes.
}

// Path is the directory that Edits makes at a txid.
func Path(txid int64) string { return fmt.Sprintf("/edit-%012d", txid) }

// Edits returns a Mkdir for each txid from first to last. All have the same size.
func Edits(first, last int64) []byte {
	var b []byte
	for txid := first; txid <= last; txid++ {
		b = append(b, Mkdir(txid, Path(txid))...)
	}
	return b
}

// Open returns a segment that its writer has not ended, without padding.
func Open(first, last int64) []byte {
	return bytes.Join([][]byte{Header(Layout), Record(OpStart, first, nil), Edits(first+1, last)}, nil)
}

// Closed returns a segment that ends with the record of a roll.
func Closed(first, last int64) []byte {
	return append(Open(first, last-1), Record(OpEnd, last, nil)...)
}

// Offset is where the record of txid starts in a segment from Open or Closed; txid must exceed first.
func Offset(first, txid int64) int {
	return len(Open(first, first)) + int(txid-first-1)*len(Edits(1, 1))
}

// Pad returns a copy of b, filled with 0xFF to a whole number of MiB as a NameNode does.
func Pad(b []byte) []byte {
	return append(bytes.Clone(b), bytes.Repeat([]byte{0xFF}, 1<<20-len(b)%(1<<20))...)
}

// InProgressName is the name of an open segment.
func InProgressName(first int64) string { return fmt.Sprintf("edits_inprogress_%019d", first) }

// FinalizedName is the name of a finalized segment.
func FinalizedName(first, last int64) string { return fmt.Sprintf("edits_%019d-%019d", first, last) }

// Dir is a storage directory. Its methods fail the test on any error.
type Dir struct {
	T    testing.TB
	Root string
}

// NewDir formats a storage directory that lasts as long as the test.
func NewDir(t testing.TB) Dir {
	d := Dir{t, t.TempDir()}
	d.must(os.Mkdir(d.Path(""), 0o755))
	d.Write("VERSION", fmt.Appendf(nil, "#A comment\nnamespaceID=%d\nclusterID=%s\ncTime=1\nstorageType=NAME_NODE\nblockpoolID=%s\nlayoutVersion=%d\n",
		NamespaceID, ClusterID, BlockPoolID, Layout))
	d.Write("seen_txid", []byte("0\n"))
	return d
}

func (d Dir) must(err error) {
	d.T.Helper()
	if err != nil {
		d.T.Fatal(err)
	}
}

// Path is the path of a file in current/.
func (d Dir) Path(name string) string { return filepath.Join(d.Root, "current", name) }

// Write creates or overwrites a file in current/.
func (d Dir) Write(name string, data []byte) { d.must(os.WriteFile(d.Path(name), data, 0o644)) }

// WriteAt changes part of a file in place.
func (d Dir) WriteAt(name string, offset int, data []byte) {
	file, err := os.OpenFile(d.Path(name), os.O_WRONLY, 0)
	d.must(err)
	defer file.Close()
	_, err = file.WriteAt(data, int64(offset))
	d.must(err)
}

// Read returns the content of a file in current/.
func (d Dir) Read(name string) []byte {
	data, err := os.ReadFile(d.Path(name))
	d.must(err)
	return data
}

// Rename renames a file within current/.
func (d Dir) Rename(from, to string) { d.must(os.Rename(d.Path(from), d.Path(to))) }

// Remove deletes a file in current/.
func (d Dir) Remove(name string) { d.must(os.Remove(d.Path(name))) }

// Finalized writes a whole finalized segment and returns its name.
func (d Dir) Finalized(first, last int64) string {
	d.Write(FinalizedName(first, last), Closed(first, last))
	return FinalizedName(first, last)
}

// InProgress writes a padded open segment and returns its name.
func (d Dir) InProgress(first, last int64) string {
	d.Write(InProgressName(first), Pad(Open(first, last)))
	return InProgressName(first)
}
