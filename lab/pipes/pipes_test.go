package pipes

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestIntegersAreHadoops(t *testing.T) {
	for n, want := range map[int64]string{
		0: "00", 127: "7f", 128: "8f80", 256: "8e0100", -112: "90", -113: "8770", -257: "860100",
		math.MaxInt64: "887fffffffffffffff", math.MinInt64: "807fffffffffffffff",
	} {
		encoded := appendInt(nil, n)
		d := decoder{in: bufio.NewReader(bytes.NewReader(encoded))}
		if back := d.int(); hex.EncodeToString(encoded) != want || back != n || d.err != nil {
			t.Errorf("%d is %x, want %s, and reads as %d (%v)", n, encoded, want, back, d.err)
		}
	}
}

var (
	secret   = []byte("secret")
	greeting = message(downAuthenticate, sign(secret, "challenge"), "challenge")
	join     = Task{Reduce: func(key string, values []string, emit Emit) error { emit(key, strings.Join(values, "+")); return nil }}
	reducing = slices.Concat(greeting, []byte{downStart, 0, downRunReduce, 0, 1},
		message(downReduceKey, "a"), message(downReduceValue, "1"), message(downReduceValue, "2"),
		message(downReduceKey, "b"), message(downReduceValue, "3"), message(downClose))
)

func TestReduceGetsEachKeyOnce(t *testing.T) {
	var up bytes.Buffer
	want := slices.Concat(message(upAuthenticated, sign(secret, sign(secret, "challenge"))),
		message(upOutput, "a", "1+2"), message(upOutput, "b", "3"), message(upDone))
	if err := serve(bytes.NewReader(reducing), &up, secret, join); err != nil || !bytes.Equal(up.Bytes(), want) {
		t.Fatalf("sent %q, want %q: %v", up.Bytes(), want, err)
	}
}

func TestBadInputFailsTheTask(t *testing.T) {
	inputs := [][]byte{
		slices.Concat(message(downAuthenticate, "forged", "challenge"), message(downClose)),
		slices.Concat(greeting, message(99), message(downClose)),
		slices.Concat(greeting, message(downAbort), message(downClose)),
		appendInt(slices.Concat(greeting, message(downReduceKey)), math.MaxInt64),
	}
	for size := range reducing {
		inputs = append(inputs, reducing[:size])
	}
	for _, input := range inputs {
		if serve(bytes.NewReader(input), &bytes.Buffer{}, secret, join) == nil {
			t.Errorf("%q was accepted", input)
		}
	}
}
