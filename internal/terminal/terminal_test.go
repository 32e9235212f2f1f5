package terminal

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestColourDoesNotShiftColumns(t *testing.T) {
	var out strings.Builder
	Printer{Out: &out, Colour: true}.Table("", []string{"A", "B"}, [][]Text{{Bad.Of("né\x1b"), Plain.Of("x")}})
	if want := "A       B\n\x1b[1;31mné\\x1b\x1b[0m  x\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestJSONKeepsWhatItEscapes(t *testing.T) {
	const text = "a\x7f\u009b\U000e0001<é>\n"
	var out strings.Builder
	var back string
	if err := New(&out).JSON(text); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text || strings.ContainsAny(out.String(), "\x7f\u009b\U000e0001") {
		t.Errorf("%q came back as %q: %v", &out, back, err)
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 340 * time.Microsecond: "0.3ms", 41400 * time.Microsecond: "41ms", 10340 * time.Millisecond: "10.3s",
		90 * time.Second: "1m30s", 30*time.Minute - time.Second: "30m", 26 * time.Hour: "26h0m",
	} {
		if got := Duration(d); got != want {
			t.Errorf("%s is shown as %s, want %s", d, got, want)
		}
	}
}
