package settings

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/wait"
)

// Timeout is a length of time with the key that sets it, for errors to name.
type Timeout = wait.Timeout

// reader turns keys into typed values and gathers the errors, so that one run
// shows the operator every slip.
type reader struct {
	config *conf.Config
	errs   []error
}

func (r *reader) note(err error) {
	if err != nil && !slices.ContainsFunc(r.errs, func(seen error) bool { return sameKey(seen, err) }) {
		r.errs = append(r.errs, err)
	}
}

// sameKey keeps one slip from being reported again through its consequences.
func sameKey(a, b error) bool {
	var first, second *conf.Error
	return errors.As(a, &first) && errors.As(b, &second) && first.Key == second.Key
}

func (r *reader) err() error { return errors.Join(r.errs...) }

func (r *reader) value(k *Key) conf.Value {
	v := r.config.Get(k.Name)
	v.Secret = k.traits&secret != 0
	return v
}

func (r *reader) trimmed(v conf.Value) string {
	text, err := v.Trimmed()
	r.note(err)
	return text
}

func (r *reader) text(k *Key) string { return r.trimmed(r.value(k)) }

// verbatim is for text in which ${...} and white space have their own meaning.
func (r *reader) verbatim(k *Key) string {
	v := r.value(k)
	r.note(v.Err())
	return v.Text
}

func (r *reader) items(v conf.Value) []string {
	items, err := v.List()
	r.note(err)
	return items
}

func (r *reader) list(k *Key) []string { return r.items(r.value(k)) }

func (r *reader) flag(k *Key) bool {
	b, err := r.value(k).Bool(k.Default == "true")
	r.note(err)
	return b
}

func (r *reader) number(k *Key, least, most int64) int64 {
	n, err := r.value(k).Int(least, most)
	r.note(err)
	return n
}

// choices reads a list of allowed words, in any case.
func (r *reader) choices(k *Key, allowed ...string) []string {
	var words []string
	for _, item := range r.list(k) {
		i := slices.IndexFunc(allowed, func(word string) bool { return strings.EqualFold(word, item) })
		if i < 0 {
			r.note(r.value(k).Errorf("%q is none of %s", item, strings.Join(allowed, ", ")))
			return nil
		}
		words = append(words, allowed[i])
	}
	return words
}

func (r *reader) choice(k *Key, allowed ...string) string {
	words := r.choices(k, allowed...)
	if len(words) != 1 {
		r.note(r.value(k).Errorf("must be one of %s", strings.Join(allowed, ", ")))
		return ""
	}
	return words[0]
}

// millis reads one of Hadoop's keys that are a Java int of milliseconds. Units
// are refused because Apache's tools, which share the file, would fail on them.
func (r *reader) millis(k *Key, least int64) Timeout {
	return Timeout{Key: r.value(k).Key, Duration: time.Duration(r.number(k, least, math.MaxInt32)) * time.Millisecond}
}

// maxDuration keeps sums and multiples of our durations from overflowing.
const maxDuration = 365 * 24 * time.Hour

// duration reads one of our keys.
func (r *reader) duration(k *Key, least time.Duration) Timeout {
	v := r.value(k)
	d, err := v.Duration(time.Millisecond)
	switch {
	case err != nil:
		r.note(err)
	case d < least:
		r.note(v.Errorf("too short: the least is %v, and a bare number is milliseconds", least))
	case d > maxDuration:
		r.note(v.Errorf("too large: the most is 365d"))
	}
	return Timeout{Key: v.Key, Duration: d}
}

// period reads one of the NameNode's keys that count in seconds.
func (r *reader) period(k *Key) time.Duration {
	d, err := r.value(k).Duration(time.Second)
	r.note(err)
	return d
}

// limit reads one of Hadoop's timeouts, for which 0 means none. It gives the
// longest that the key can hold instead, so that callers need no special case.
func (r *reader) limit(k *Key) Timeout {
	t := r.millis(k, 0)
	if t.Duration == 0 {
		t.Duration = math.MaxInt32 * time.Millisecond
	}
	return t
}
