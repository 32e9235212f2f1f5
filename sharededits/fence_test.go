package sharededits

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/internal/testkit/sysfault"
	"zkfc/sharededits/editstest"
)

// asOnNFSv3 has f treat its local directory as it would an NFSv3 mount. make test-nfs uses a real one.
func asOnNFSv3(t *testing.T, f *Follower) *Follower {
	_, err := f.shared.stat()
	must(t, err)
	f.shared.mount, f.shared.readerPatience = MountInfo{Type: "nfs", Options: []string{"vers=3"}}, 0
	return f
}

func afterLapse(applied int64) Request {
	req := request(applied)
	req.WriterMayWake = true
	return req
}

// pausedWriter has a segment open. Like an NFSv3 server, it acknowledges edits while the file has a name.
type pausedWriter struct {
	t    *testing.T
	file *os.File
}

func pauseWriter(t *testing.T, d editstest.Dir, content []byte) pausedWriter {
	d.Write(editstest.InProgressName(1), content)
	file, err := os.OpenFile(d.Path(editstest.InProgressName(1)), os.O_RDWR, 0)
	must(t, err)
	t.Cleanup(func() { file.Close() })
	return pausedWriter{t, file}
}

func (w pausedWriter) acknowledges(txid int64) bool {
	var st unix.Stat_t
	_, err := w.file.WriteAt(editstest.Edits(txid, txid), int64(editstest.Offset(1, txid)))
	if err := errors.Join(err, unix.Fstat(int(w.file.Fd()), &st)); err != nil {
		w.t.Error(err)
	}
	return st.Nlink > 0
}

func wantNoLeftovers(t *testing.T, d editstest.Dir) {
	t.Helper()
	for _, prefix := range []string{temporaryPrefix, displacedPrefix} {
		if left, _ := filepath.Glob(d.Path(prefix + "*")); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestFenceLeavesTheOldFileNoName(t *testing.T) {
	for title, test := range map[string]struct {
		content   []byte
		last      int64
		originals int
	}{
		"sound": {editstest.Pad(editstest.Open(1, 300)), 300, 0},
		"torn":  {editstest.Open(1, 300)[:editstest.Offset(1, 300)+30], 299, 0},
		"hole":  {editstest.Holed(editstest.Open(1, 300)), editstest.RecordsBefore(pageSize), 1},
		"empty": {nil, 1, 1},
	} {
		t.Run(title, func(t *testing.T) {
			d := editstest.NewDir(t)
			writer := pauseWriter(t, d, test.content)
			f, early := asOnNFSv3(t, follow(t, d)), afterLapse(0)
			early.StillMine = func() error { return os.ErrPermission }
			if _, err := f.Prepare(early); !errors.Is(err, os.ErrPermission) {
				t.Fatalf("without the term: %v", err)
			}
			if got := wantPrepared(t, f, afterLapse(0), test.last); got.Fenced == "" {
				t.Errorf("nothing was fenced: %+v", got)
			}
			if writer.acknowledges(test.last + 1) {
				t.Error("the old writer can go on")
			}
			if kept, _ := os.ReadDir(filepath.Join(d.Root, OriginalsDir)); len(kept) != test.originals {
				t.Errorf("%d originals are kept, want %d", len(kept), test.originals)
			}
			wantNoLeftovers(t, d)
		})
	}
}

func TestOtherTakeoversChangeNothing(t *testing.T) {
	d := editstest.NewDir(t)
	d.InProgress(1, 10)
	for req, f := range map[*Request]*Follower{new(request(0)): asOnNFSv3(t, follow(t, d)), new(afterLapse(0)): follow(t, d)} {
		req.StillMine = func() error { return errors.New("a repair was begun") }
		wantPrepared(t, f, *req, 10)
	}
}

// The writer wakes at each moment of a takeover in turn: before each read, and before each change of a name.
func TestWriterThatWakesDuringTheFenceLosesNothing(t *testing.T) {
	// wake reports the call that it woke at, none if there are fewer, and whether its edit was lost.
	wake := func(t *testing.T, moment int) (call, path string, lost bool) {
		d := editstest.NewDir(t)
		writer, f := pauseWriter(t, d, editstest.Open(1, 10)), asOnNFSv3(t, follow(t, d))
		var acknowledged bool
		var got Prepared
		var err error
		editstest.Intercept(t, func(next editstest.FileCall) sysfault.Fault {
			if !slices.Contains([]string{"pread64", "linkat", "renameat", "unlinkat"}, next.Name) {
				return sysfault.Fault{}
			}
			if moment--; moment == -1 {
				call, path, acknowledged = next.Name, next.Path(), writer.acknowledges(11)
			}
			return sysfault.Fault{}
		}, func() { got, err = f.Prepare(afterLapse(0)) })
		if err != nil {
			wantProblem(t, err, CodeStillWriting)
			got = wantPrepared(t, f, afterLapse(0), 11)
		}
		wantNoLeftovers(t, d)
		return call, path, acknowledged && got.LastTxID != 11
	}
	const batch = 16
	for from, more := 0, true; more; from += batch {
		calls := make([]string, batch)
		inParallel(t, from, batch, func(t *testing.T, moment int) {
			call, path, lost := wake(t, moment)
			calls[moment-from] = call
			// No call both reads a file and ends it.
			afterLastLook := strings.Contains(path, displacedPrefix) && call == "unlinkat"
			if lost && !afterLastLook {
				t.Errorf("an edit acknowledged before %s %s is lost", call, path)
			}
		})
		more = !slices.Contains(calls, "")
	}
}

func TestFenceThatCannotBeMadeStopsTheTakeover(t *testing.T) {
	fullDisk := func(call editstest.FileCall) (fault sysfault.Fault) {
		if call.Name == "fsync" {
			fault.Errno = unix.ENOSPC
		}
		return fault
	}
	healthy := func(editstest.FileCall) sysfault.Fault { return sysfault.Fault{} }
	for want, test := range map[string]struct {
		disk    func(editstest.FileCall) sysfault.Fault
		arrange func(path string) error
	}{
		"no space":  {fullDisk, func(string) error { return nil }},
		"too long":  {healthy, func(path string) error { return os.Truncate(path, syncStep+1) }},
		"hard link": {healthy, func(path string) error { return os.Link(path, path+".backup") }},
	} {
		t.Run(want, func(t *testing.T) {
			d := editstest.NewDir(t)
			name := d.InProgress(1, 10)
			must(t, test.arrange(d.Path(name)))
			f, req, before := asOnNFSv3(t, follow(t, d)), afterLapse(0), d.Read(name)
			req.CopyBudget = time.Nanosecond
			original := statOf(t, d.Path(name))
			var got Prepared
			var err error
			editstest.Intercept(t, test.disk, func() { got, err = f.Prepare(req) })
			if !isCode(err, CodeNotFenced) || !strings.Contains(err.Error(), want) {
				t.Errorf("Prepare = %+v, %v", got, err)
			}
			if !os.SameFile(original, statOf(t, d.Path(name))) {
				t.Error("the old file is no longer the segment, so the next try would not fence it")
			}
			wantPrepared(t, f, request(0), 10) // On the operator's word.
			if !bytes.Equal(before, d.Read(name)) {
				t.Error("the segment changed")
			}
			wantNoLeftovers(t, d)
		})
	}
}

func statOf(t *testing.T, path string) os.FileInfo {
	info, err := os.Stat(path)
	must(t, err)
	return info
}

func TestWriterThatFinalizedTheCopyLosesNothing(t *testing.T) {
	d := editstest.NewDir(t)
	name := editstest.FinalizedName(1, 12)
	d.Write(name, editstest.Open(1, 10))
	d.Write(displacedPrefix+editstest.InProgressName(1)+".epoch-6", editstest.Closed(1, 12))
	f := follow(t, d)
	wantRefusal(t, f, request(0), CodeStillWriting)
	wantPrepared(t, f, request(0), 12)
}
