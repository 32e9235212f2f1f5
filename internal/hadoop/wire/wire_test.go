package wire

import (
	"bytes"
	"math"
	"strings"
	"testing"
)

func TestEncodingFollowsProtobuf(t *testing.T) {
	got := Message{}.Uint(1, 150).Sint(2, -33).Text(3, "").Bool(4, false).Int(5, -1)
	want := "\x08\x96\x01" + "\x10\x41" + "\x1a\x00" + "\x20\x00" + "\x28" + strings.Repeat("\xff", 9) + "\x01"
	if string(got) != want {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestParse(t *testing.T) {
	const unknownFixed32 = "\x4d\x01\x02\x03\x04"
	data := append(Message{}.Uint(1, 7).Uint(1, math.MaxUint64).Text(2, "a").Text(2, "b").Sint(3, -4), unknownFixed32...)
	f, err := Parse(data, Varint(1), Delimited(2))
	if err != nil || f.Int(1) != -1 || f.Text(2) != "b" || len(f.Repeated(2)) != 2 || f.Sint(3) != -4 || f.Bytes(8) != nil {
		t.Errorf("got %v, %v", f, err)
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for want, data := range map[string][]byte{
		"offset 2":         []byte("\x08\x01\x12\x05ab"),
		"required field 1": Message{}.Text(1, "not a number"),
		"more than 4096":   bytes.Repeat([]byte{8, 1}, MaxFields+1),
	} {
		if _, err := Parse(data, Varint(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
