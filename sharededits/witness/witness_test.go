package witness

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"zkfc/internal/testkit"
	"zkfc/sharededits/editstest"
)

var must = testkit.Must

func open(t testing.TB, dir, self string, peers ...string) *Witness {
	w, err := Open(dir, self, peers)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

func read(t testing.TB, w *Witness, node string) Reading {
	t.Helper()
	readings, err := w.ReadAll()
	must(t, err)
	reading, ok := readings[node]
	if !ok {
		t.Fatalf("no reading of %q in %v", node, readings)
	}
	return reading
}

func want(t testing.TB, w *Witness, node, payload string) {
	t.Helper()
	if got := read(t, w, node); got.Err != nil || string(got.Payload) != payload {
		t.Fatalf("%q reads as %q, %v; want %q", node, got.Payload, got.Err, payload)
	}
}

func slotPath(dir, node string) string {
	return filepath.Join(dir, DirName, fileName(node, slotSuffix))
}

// overwrite puts bytes at the start of a generation's block, as a late write or a bad disk would.
func overwrite(t testing.TB, dir, node string, at serial, data []byte) {
	file, err := os.OpenFile(slotPath(dir, node), os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	_, err = file.WriteAt(data, int64(at.block())*blockSize)
	must(t, err)
}

func TestNodesSeeEachOther(t *testing.T) {
	dir := editstest.NewDir(t).Root
	const odd = "../n n/é.slot"
	a, b := open(t, dir, "a", "a", odd), open(t, dir, odd, "a")
	if got := read(t, a, odd); got.Payload != nil || got.Err != nil {
		t.Fatalf("a slot never written reads as %+v", got)
	}
	longest := bytes.Repeat([]byte{'x'}, MaxPayload)
	must(t, b.Write(longest))
	want(t, a, odd, string(longest))
	want(t, b, odd, string(longest))
	if b.Write(append(longest, 'x')) == nil {
		t.Error("an oversized payload was accepted")
	}
	must(t, a.Write(nil))
	if read(t, b, "a").Payload == nil {
		t.Error("an empty payload reads as never written")
	}
	must(t, open(t, dir, "stranger").Write([]byte("hello")))
	a.listed = a.listed.Add(-listInterval)
	want(t, a, "stranger", "hello")
}

func TestLateWriteCannotHideANewerOne(t *testing.T) {
	for title, next := range map[string]func(t *testing.T, dir string, w *Witness) *Witness{
		"after a restart": func(t *testing.T, dir string, _ *Witness) *Witness { return open(t, dir, "a") },
		"after a write error": func(t *testing.T, _ string, w *Witness) *Witness {
			w.writer.Close()
			if w.Write([]byte("failed")) == nil {
				t.Fatal("the write did not fail")
			}
			return w
		},
	} {
		t.Run(title, func(t *testing.T) {
			dir := editstest.NewDir(t).Root
			w := open(t, dir, "a")
			must(t, w.Write([]byte("first")))
			var inFlight []serial
			for i := range 6 * ringBlocks {
				inFlight = append(inFlight, serial{w.last.generation, w.last.counter + 1})
				w = next(t, dir, w)
				must(t, w.Write(fmt.Append(nil, i)))
				for _, late := range inFlight[max(0, len(inFlight)-ringBlocks+1):] {
					block := make([]byte, blockSize)
					record{serial: late, payload: []byte("late")}.encode("a", block)
					overwrite(t, dir, "a", late, block)
				}
				want(t, open(t, dir, "b", "a"), "a", fmt.Sprint(i))
			}
		})
	}
}

func TestGenerationIsFreshEvenIfNothingOfTheLastOneLanded(t *testing.T) {
	dir := editstest.NewDir(t).Root
	killed, next := open(t, dir, "a"), open(t, dir, "a")
	must(t, killed.Write([]byte("in flight")))
	must(t, os.Truncate(slotPath(dir, "a"), 0))
	must(t, next.Write([]byte("new")))
	if next.last.generation <= killed.last.generation {
		t.Errorf("generation %d follows %d", next.last.generation, killed.last.generation)
	}
	if killed.Write([]byte("hidden")) == nil {
		t.Error("a write that no reader would take succeeded")
	}
}

func TestDamageIsAnErrorUntilTheOwnerWrites(t *testing.T) {
	dir := editstest.NewDir(t).Root
	must(t, open(t, dir, "a").Write([]byte("older")))
	a, b := open(t, dir, "a"), open(t, dir, "b", "a")
	must(t, a.Write([]byte("newer")))
	for generation := range uint64(2 * ringBlocks) {
		overwrite(t, dir, "a", serial{generation: generation}, fmt.Append(nil, "junk", generation))
		if got := read(t, open(t, dir, "c", "a"), "a"); got.Err == nil || got.Payload != nil {
			t.Fatalf("damage in block %d reads as %+v", generation%ringBlocks, got)
		}
		must(t, a.Write([]byte("healed")))
		want(t, b, "a", "healed")
	}
}

func TestReaderNeverGoesBack(t *testing.T) {
	dir := editstest.NewDir(t).Root
	a, b := open(t, dir, "a"), open(t, dir, "b", "a")
	must(t, a.Write([]byte("claim")))
	want(t, b, "a", "claim")
	overwrite(t, dir, "a", a.last, make([]byte, blockSize))
	if got := read(t, b, "a"); got.Err == nil {
		t.Errorf("a wiped slot reads as %+v", got)
	}
}

func TestGhostFilesFailOnce(t *testing.T) {
	for title, spoil := range map[string]func(dir string) error{
		"file deleted":      func(dir string) error { return os.Remove(slotPath(dir, "a")) },
		"directory deleted": func(dir string) error { return os.RemoveAll(filepath.Join(dir, DirName)) },
		"directory moved":   func(dir string) error { return os.Rename(filepath.Join(dir, DirName), filepath.Join(dir, "old")) },
		"file replaced": func(dir string) error {
			must(t, os.WriteFile(filepath.Join(dir, "new"), nil, 0o644))
			return os.Rename(filepath.Join(dir, "new"), slotPath(dir, "a"))
		},
	} {
		t.Run(title, func(t *testing.T) {
			dir := editstest.NewDir(t).Root
			a, b := open(t, dir, "a", "b"), open(t, dir, "b", "a")
			must(t, a.Write([]byte("before")))
			want(t, b, "a", "before")
			must(t, spoil(dir))
			if a.Write([]byte("ghost")) == nil {
				t.Error("Write succeeded on a ghost")
			}
			must(t, a.Write([]byte("after")))
			if _, err := b.ReadAll(); err == nil {
				t.Error("ReadAll succeeded on a ghost")
			}
			want(t, b, "a", "after")
		})
	}
}

func TestNothingIsWrittenToAnEmptyMountPoint(t *testing.T) {
	point := t.TempDir()
	for _, dir := range []string{point, filepath.Join(point, "missing")} {
		w := open(t, dir, "a")
		if _, err := w.ReadAll(); err == nil || w.Write(nil) == nil {
			t.Errorf("%s was accepted", dir)
		}
	}
	if entries, _ := os.ReadDir(point); len(entries) > 0 {
		t.Errorf("created %v", entries)
	}
}

func FuzzDecodeRing(f *testing.F) {
	valid := make([]byte, blockSize)
	record{serial: serial{1, 1}, payload: []byte("payload")}.encode("a", valid)
	f.Add(valid[:recordSize], true)
	f.Add([]byte("zkfc\x00\x01\xff\xff"), true)
	f.Add([]byte("junk"), false)
	f.Fuzz(func(t *testing.T, block []byte, seal bool) {
		data := make([]byte, ringSize)
		copy(data[:recordSize], block)
		if seal { // Gets the fuzzer past the checksum.
			sum := checksum("a", data)
			copy(data[checksumAt:], []byte{byte(sum >> 24), byte(sum >> 16), byte(sum >> 8), byte(sum)})
		}
		found := decodeRing("a", data)
		blank := bytes.Equal(data[:recordSize], neverWritten[:])
		if !blank && (found.err == nil) == (found.newest.payload == nil) || len(found.newest.payload) > MaxPayload {
			t.Errorf("a written block must give either a payload or an error: %+v", found)
		}
	})
}

func BenchmarkWitness(b *testing.B) {
	dir := editstest.NewDir(b).Root
	w := open(b, dir, "a", "b")
	must(b, open(b, dir, "b").Write([]byte("peer")))
	b.Run("Write", func(b *testing.B) {
		for b.Loop() {
			must(b, w.Write([]byte("payload")))
		}
	})
	b.Run("ReadAll", func(b *testing.B) {
		for b.Loop() {
			want(b, w, "b", "peer")
		}
	})
}
