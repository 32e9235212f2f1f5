package kept

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"strings"
)

// packAbove is the size from which an entry is worth a compressor's memory.
const packAbove = 16 << 10

// entry is one answer of the host. A failure is an answer too: many files are optional.
type entry struct {
	Data    []byte `json:"data,omitempty"`
	Packed  bool   `json:"packed,omitempty"`
	Problem string `json:"problem,omitempty"`
	Missing bool   `json:"missing,omitempty"`
}

func keyFor(topic, name string) string { return topic + ":" + name }

func nameIn(key string) string {
	_, name, _ := strings.Cut(key, ":")
	return name
}

func newEntry[T any](value T, err error) entry {
	data, raw := any(value).([]byte)
	if !raw && err == nil {
		data, err = json.Marshal(value)
	}
	if err != nil {
		return entry{Problem: err.Error(), Missing: errors.Is(err, fs.ErrNotExist)}
	}
	if len(data) <= packAbove {
		return entry{Data: bytes.Clone(data)}
	}
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // The level is valid, and a buffer takes every write.
	_, _ = packer.Write(data)
	_ = packer.Close()
	return entry{Data: bytes.Clone(packed.Bytes()), Packed: true}
}

func (e entry) bytes() ([]byte, error) {
	switch {
	case e.Problem != "":
		return nil, problem(e)
	case e.Packed:
		return io.ReadAll(flate.NewReader(bytes.NewReader(e.Data)))
	}
	return bytes.Clone(e.Data), nil
}

func valueOf[T any](e entry) (value T, err error) {
	data, err := e.bytes()
	if err != nil {
		return value, err
	}
	if raw, ok := any(&value).(*[]byte); ok {
		*raw = data
		return value, nil
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

func (e entry) same(other entry) bool {
	mine, _ := e.bytes() // Problem tells the failures apart.
	theirs, _ := other.bytes()
	return e.Problem == other.Problem && bytes.Equal(mine, theirs)
}

// problem is a failure as a later daemon sees it.
type problem entry

func (p problem) Error() string        { return p.Problem }
func (p problem) Is(target error) bool { return p.Missing && target == fs.ErrNotExist }
