// Package wire writes and reads the few small protobuf messages that Hadoop's
// protocols need, without generated code and its start-up cost.
package wire

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// MaxFields bounds the fields of one message, repeats included.
const MaxFields = 4096

// Message is an encoded message. Its methods append one field each, zero
// values too, since Hadoop's required fields must be present.
type Message []byte

// Uint appends a uint32, uint64 or enum field.
func (m Message) Uint(field protowire.Number, v uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), v)
}

// Int appends an int32 or int64 field.
func (m Message) Int(field protowire.Number, v int64) Message { return m.Uint(field, uint64(v)) }

// Sint appends a zigzag field.
func (m Message) Sint(field protowire.Number, v int64) Message {
	return m.Uint(field, protowire.EncodeZigZag(v))
}

// Bool appends a bool field.
func (m Message) Bool(field protowire.Number, v bool) Message {
	return m.Uint(field, protowire.EncodeBool(v))
}

// Bytes appends a bytes field or a nested message.
func (m Message) Bytes(field protowire.Number, v []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

// Text appends a string field.
func (m Message) Text(field protowire.Number, v string) Message { return m.Bytes(field, []byte(v)) }

// Fields is a decoded message. A getter gives the field's last value, or zero
// if it is absent. Byte slices point into the input.
type Fields []field

type field struct {
	number protowire.Number
	kind   protowire.Type
	varint uint64
	bytes  []byte
}

// Need names a required field and its encoding.
type Need struct {
	number protowire.Number
	kind   protowire.Type
}

// Varint requires an integer, enum or bool field.
func Varint(field protowire.Number) Need { return Need{field, protowire.VarintType} }

// Delimited requires a string, bytes or message field.
func Delimited(field protowire.Number) Need { return Need{field, protowire.BytesType} }

// Parse decodes one level of a message and checks its required fields.
func Parse(data []byte, required ...Need) (Fields, error) {
	var fields Fields
	for offset := 0; offset < len(data); {
		if len(fields) == MaxFields {
			return nil, fmt.Errorf("protobuf message has more than %d fields", MaxFields)
		}
		f, size := parseField(data[offset:])
		if size < 0 {
			return nil, fmt.Errorf("bad protobuf field at offset %d: %w", offset, protowire.ParseError(size))
		}
		fields = append(fields, f)
		offset += size
	}
	for _, need := range required {
		if _, ok := fields.last(need); !ok {
			return nil, fmt.Errorf("protobuf message lacks required field %d", need.number)
		}
	}
	return fields, nil
}

func parseField(data []byte) (f field, size int) {
	var tagSize int
	f.number, f.kind, tagSize = protowire.ConsumeTag(data)
	if tagSize < 0 {
		return f, tagSize
	}
	switch value := data[tagSize:]; f.kind {
	case protowire.VarintType:
		f.varint, size = protowire.ConsumeVarint(value)
	case protowire.BytesType:
		f.bytes, size = protowire.ConsumeBytes(value)
	default:
		size = protowire.ConsumeFieldValue(f.number, f.kind, value)
	}
	if size < 0 {
		return f, size
	}
	return f, tagSize + size
}

func (fs Fields) last(want Need) (field, bool) {
	for _, f := range slices.Backward(fs) {
		if f.number == want.number && f.kind == want.kind {
			return f, true
		}
	}
	return field{}, false
}

// Uint reads a uint32, uint64 or enum field.
func (fs Fields) Uint(field protowire.Number) uint64 {
	f, _ := fs.last(Varint(field))
	return f.varint
}

// Int reads an int32 or int64 field.
func (fs Fields) Int(field protowire.Number) int64 { return int64(fs.Uint(field)) }

// Sint reads a zigzag field.
func (fs Fields) Sint(field protowire.Number) int64 { return protowire.DecodeZigZag(fs.Uint(field)) }

// Bool reads a bool field.
func (fs Fields) Bool(field protowire.Number) bool { return fs.Uint(field) != 0 }

// Bytes reads a bytes field or a nested message. Only an absent one is nil.
func (fs Fields) Bytes(field protowire.Number) []byte {
	f, _ := fs.last(Delimited(field))
	return f.bytes
}

// Text reads a string field.
func (fs Fields) Text(field protowire.Number) string { return string(fs.Bytes(field)) }

// Repeated reads every value of a repeated string, bytes or message field.
func (fs Fields) Repeated(field protowire.Number) [][]byte {
	var values [][]byte
	for _, f := range fs {
		if f.number == field && f.kind == protowire.BytesType {
			values = append(values, f.bytes)
		}
	}
	return values
}
