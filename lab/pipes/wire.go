package pipes

import (
	"bufio"
	"fmt"
	"io"
	"math/bits"
)

// MaxString bounds a key, a value or a setting.
const MaxString = 16 << 20

// Hadoop's VInt keeps a value from -112 to 127 in one byte. Otherwise that byte
// tells the sign and how many big-endian bytes follow, complemented if negative.
const (
	positiveMark = -112
	negativeMark = -120
)

func appendInt(to []byte, n int64) []byte {
	if n >= positiveMark && n <= 127 {
		return append(to, byte(n))
	}
	mark := positiveMark
	if n < 0 {
		n, mark = ^n, negativeMark
	}
	size := (bits.Len64(uint64(n)) + 7) / 8
	to = append(to, byte(mark-size))
	for i := size - 1; i >= 0; i-- {
		to = append(to, byte(n>>(8*i)))
	}
	return to
}

// decoder keeps its first error, and gives zero values from then on.
type decoder struct {
	in  *bufio.Reader
	err error
}

func (d *decoder) byte() (b byte) {
	if d.err == nil {
		b, d.err = d.in.ReadByte()
	}
	return b
}

func (d *decoder) int() (n int64) {
	first := int64(int8(d.byte()))
	if first >= positiveMark {
		return first
	}
	size, sign := positiveMark-first, int64(0)
	if first < negativeMark {
		size, sign = negativeMark-first, -1
	}
	for range size {
		n = n<<8 | int64(d.byte())
	}
	return n ^ sign
}

func (d *decoder) string() string {
	size := d.int()
	if d.err == nil && (size < 0 || size > MaxString) {
		d.err = fmt.Errorf("a string of %d bytes; the limit is %d", size, MaxString)
	}
	if d.err != nil {
		return ""
	}
	text := make([]byte, size)
	_, d.err = io.ReadFull(d.in, text)
	return string(text)
}

func (d *decoder) skipStrings(count int64) {
	for ; count > 0 && d.err == nil; count-- {
		d.string()
	}
}

func message(code int64, fields ...string) []byte {
	encoded := appendInt(nil, code)
	for _, field := range fields {
		encoded = append(appendInt(encoded, int64(len(field))), field...)
	}
	return encoded
}
