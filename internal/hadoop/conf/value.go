package conf

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// maxQuoted bounds how much of a value an error repeats.
const maxQuoted = 200

// Value is the setting of one key. Its getters fail with an *Error.
type Value struct {
	Key    string
	Text   string // Expanded, not trimmed.
	Source string // "file:line", SourceDefault or SourceCommandLine.
	Hides  string // Where a value was set that one of HDFS's defaults replaced.
	IsSet  bool
	Secret bool // Keeps Text out of errors.
	err    error
}

// Error is a bad value, with its key and the place where it was set.
type Error struct {
	Key, Source string
	Text        string // Quoted; empty for a secret or an unset key.
	Err         error
}

func (e *Error) Error() string {
	switch {
	case e.Source == "":
		return fmt.Sprintf("%s is not set: %v", e.Key, e.Err)
	case e.Text == "":
		return fmt.Sprintf("%s (from %s): %v", e.Key, e.Source, e.Err)
	}
	return fmt.Sprintf("%s = %s (from %s): %v", e.Key, e.Text, e.Source, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an *Error about v.
func (v Value) Errorf(format string, args ...any) error {
	e := &Error{Key: v.Key, Err: fmt.Errorf(format, args...)}
	if v.IsSet {
		e.Source = v.Source
		if v.Hides != "" {
			e.Source += ", which Hadoop puts above the value at " + v.Hides + "; move that to hdfs-site.xml"
		}
		if !v.Secret {
			e.Text = fmt.Sprintf("%.*q", maxQuoted, v.Text)
		}
	}
	return e
}

// Err reports variables that loop or expand beyond the limit.
func (v Value) Err() error {
	if v.err != nil {
		return v.Errorf("%w", v.err)
	}
	return nil
}

// Trimmed returns the text without surrounding white space. It refuses text
// that still holds a variable.
func (v Value) Trimmed() (string, error) {
	if err := v.Err(); err != nil {
		return "", err
	}
	if start, end := firstVariable(v.Text); start >= 0 {
		reference := v.Text[start:end]
		if v.Secret {
			reference = "${...}"
		}
		return "", v.Errorf("%.*s was never filled in: define it as a key, or write ${env.NAME} and set that environment variable", maxQuoted, reference)
	}
	return trim(v.Text), nil
}

// List splits at commas and line ends, and drops empty items.
func (v Value) List() ([]string, error) {
	text, err := v.Trimmed()
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		item = trim(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items, err
}

// Bool reads true or false in any case; blank text gives fallback. Hadoop
// takes other text for the default in silence, which hides slips.
func (v Value) Bool(fallback bool) (bool, error) {
	text, err := v.Trimmed()
	switch {
	case err != nil || text == "":
		return fallback, err
	case strings.EqualFold(text, "true"):
		return true, nil
	case strings.EqualFold(text, "false"):
		return false, nil
	}
	return fallback, v.Errorf("must be true or false")
}

// Int reads a decimal or 0x number between least and most.
func (v Value) Int(least, most int64) (int64, error) {
	text, err := v.Trimmed()
	if err != nil {
		return 0, err
	}
	base := 10
	if digits, ok := strings.CutPrefix(strings.TrimPrefix(strings.ToLower(text), "-"), "0x"); ok {
		base, text = 16, text[:len(text)-len(digits)-2]+digits
	}
	n, err := strconv.ParseInt(text, base, 64) // Saturates on overflow.
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, v.Errorf("must be a whole number, without a unit or separators")
	case n > most || err != nil && n > 0:
		return 0, v.Errorf("too large: the most is %d", most)
	case n < least || err != nil:
		return 0, v.Errorf("too small: the least is %d", least)
	}
	return n, nil
}

// units is ordered so that "ms" is tried before "s".
var units = []struct {
	suffix string
	length time.Duration
}{
	{"ns", time.Nanosecond}, {"us", time.Microsecond}, {"ms", time.Millisecond},
	{"s", time.Second}, {"m", time.Minute}, {"h", time.Hour}, {"d", 24 * time.Hour},
}

// Duration reads a whole number with one of Hadoop's unit suffixes. A bare
// number counts in unit.
func (v Value) Duration(unit time.Duration) (time.Duration, error) {
	text, err := v.Trimmed()
	if err != nil {
		return 0, err
	}
	text = strings.ToLower(text)
	for _, u := range units {
		if number, ok := strings.CutSuffix(text, u.suffix); ok {
			text, unit = number, u.length
			break
		}
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, v.Errorf("must be a whole number directly followed by ns, us, ms, s, m, h, d or nothing, such as 1500ms")
	}
	if most := math.MaxInt64 / int64(unit); err != nil || n > most || n < -most {
		return 0, v.Errorf("too large: a duration ends at 292 years")
	}
	return time.Duration(n) * unit, nil
}

// trim is Java's String.trim.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
}
