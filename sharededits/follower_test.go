package sharededits

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"

	"zkfc/internal/testkit"
	"zkfc/sharededits/editstest"
)

func poll(t testing.TB, f *Follower, applied int64) Status {
	status, err := f.Poll(applied)
	if err != nil {
		t.Fatal(err)
	}
	return status
}

var eventually = testkit.Eventually

func TestPollFollowsAWriterByteByByte(t *testing.T) {
	d := editstest.NewDir(t)
	f := follow(t, d)
	for first := int64(1); first < 12; first += 4 {
		name, content := editstest.InProgressName(first), editstest.Closed(first, first+3)
		d.Write(name, editstest.Pad(nil)[:2*pageSize])
		for at := range content {
			d.WriteAt(name, at, content[at:at+1])
			poll(t, f, 0)
			if f.suspect.Code != "" {
				t.Fatalf("after byte %d of %s: %+v", at, name, f.suspect)
			}
		}
		if got, want := poll(t, f, 0), (Status{LastTxID: first + 3, SegmentFirstTxID: first}); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		d.Rename(name, editstest.FinalizedName(first, first+3))
	}
	for _, applied := range []int64{12, UnknownTxID, 0} {
		if got, want := poll(t, f, applied), (Status{LastTxID: 12, SegmentFirstTxID: 9}); got != want || f.suspect.Code != "" {
			t.Errorf("applied %d: got %+v, %+v", applied, got, f.suspect)
		}
	}
}

func TestPollFindsLaterDamageAndItsCure(t *testing.T) {
	t.Parallel()
	d := editstest.NewDir(t)
	name := d.Finalized(1, 10_000)
	d.InProgress(10_001, 10_005)
	f := follow(t, d)
	poll(t, f, 0)
	info, err := os.Stat(d.Path(name))
	must(t, err)
	d.WriteAt(name, editstest.Offset(1, 5000)+30, []byte{9})
	must(t, os.Chtimes(d.Path(name), info.ModTime(), info.ModTime())) // A disk that rots tells nobody.
	eventually(t, "the damage is reported", func() bool { return poll(t, f, 0).Problem != nil })
	if p := poll(t, f, 0).Problem; p.Code != CodeDamaged || p.FirstTxID != 5000 {
		t.Fatal(p)
	}
	d.Finalized(1, 10_000)
	eventually(t, "the report clears", func() bool { return poll(t, f, 0).Problem == nil })
}

func TestPollFindsDamageThatAWriterLeavesBehind(t *testing.T) {
	t.Parallel()
	d := editstest.NewDir(t)
	name := d.InProgress(1, 5)
	f := follow(t, d)
	poll(t, f, 0)
	d.WriteAt(name, editstest.Offset(1, 6), editstest.Edits(6, 6))
	poll(t, f, 0)
	txid := int64(8)
	eventually(t, "the damage is reported", func() bool {
		d.WriteAt(name, editstest.Offset(1, txid), editstest.Edits(txid, txid))
		txid++
		return poll(t, f, 0).Problem != nil
	})
}

func TestPrepareDistrustsAChangedFile(t *testing.T) {
	for title, change := range map[string]func(d editstest.Dir, name string, bad []byte){
		"rewritten": func(d editstest.Dir, name string, bad []byte) {
			d.Write(name, bad)
			must(d.T, os.Chtimes(d.Path(name), time.Time{}, time.Now().Add(time.Second)))
		},
		"replaced": func(d editstest.Dir, name string, bad []byte) { d.Write("new", bad); d.Rename("new", name) },
	} {
		t.Run(title, func(t *testing.T) {
			d := editstest.NewDir(t)
			name := d.InProgress(1, 10_000)
			f := follow(t, d)
			poll(t, f, 0)
			change(d, name, editstest.Flip(d.Read(name), 100))
			wantRefusal(t, f, request(0), CodeDamaged)
		})
	}
}

func TestLateWriteThatASuccessorDroppedBlocksNothing(t *testing.T) {
	d := editstest.NewDir(t)
	name := d.InProgress(1, 15)
	f := follow(t, d)
	poll(t, f, 0)
	d.Rename(name, editstest.FinalizedName(1, 10))
	d.InProgress(11, 11)
	wantPrepared(t, f, request(0), 11)
}

func openFor(t *testing.T, path string, flag int) *os.File {
	file, err := os.OpenFile(path, flag, 0)
	must(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

const yes, no, doubt = "yes", "no", "doubt"

func askWriter(f *Follower, pid int) string {
	still, err := f.StillWriter(pid)
	switch {
	case err != nil:
		return doubt
	case still:
		return yes
	}
	return no
}

// writerCase is what happens after a NameNode has written txids 1 to 5.
type writerCase struct {
	sees sight
	then func(shared, local editstest.Dir)
	want string
}

// sight is what /proc shows of that NameNode.
type sight int

const (
	noProcess sight = iota
	nothingOpen
	segmentOpen
)

func (c writerCase) build(t *testing.T) (f *Follower, local editstest.Dir, pid int) {
	shared, local := editstest.NewDir(t), editstest.NewDir(t)
	open := editstest.InProgressName(1)
	shared.Write(open, editstest.Open(1, 5))
	local.Write(open, editstest.Open(1, 5))
	if c.sees != noProcess {
		process := exec.Command("cat") // It ends when its input does.
		input, err := process.StdinPipe()
		must(t, err)
		if c.sees == segmentOpen {
			reading := openFor(t, shared.Path(shared.Finalized(0, 1)), os.O_RDONLY) // Reading is not writing.
			process.ExtraFiles = []*os.File{openFor(t, shared.Path(open), os.O_RDWR), reading}
		}
		must(t, process.Start())
		t.Cleanup(func() { must(t, errors.Join(input.Close(), process.Wait())) })
		pid = process.Process.Pid
	}
	c.then(shared, local)
	return follow(t, shared, local), local, pid
}

func writerStates() map[string]writerCase {
	type dir = editstest.Dir
	open := editstest.InProgressName(1)
	recovered := func(d, _ dir) { d.Rename(open, editstest.FinalizedName(1, 5)) }
	rolled := func(d, _ dir) { d.Remove(open); d.Finalized(1, 6) }
	return map[string]writerCase{
		"open, with no local copy": {segmentOpen, func(_, l dir) { l.Remove(open) }, yes},
		"in its own recovery":      {nothingOpen, recovered, doubt},
		"open and newest":          {segmentOpen, func(_, _ dir) {}, yes},
		"open but recovered":       {segmentOpen, recovered, no},
		"open but replaced":        {segmentOpen, func(d, _ dir) { d.Write("new", d.Read(open)); d.Rename("new", open) }, no},
		"open but overtaken":       {segmentOpen, func(d, _ dir) { d.InProgress(6, 6) }, no},
		"open and unmounted":       {segmentOpen, func(d, _ dir) { must(d.T, os.RemoveAll(d.Path(""))) }, doubt},
		"same as local":            {noProcess, func(_, _ dir) {}, yes},
		"in a roll":                {noProcess, rolled, yes},
		"recovered":                {noProcess, recovered, no},
		"continued by another":     {noProcess, func(d, l dir) { rolled(d, l); d.InProgress(7, 7) }, no},
		"just created":             {noProcess, func(d, l dir) { rolled(d, l); d.Write(editstest.InProgressName(7), nil) }, doubt},
		"no local segment":         {noProcess, func(_, l dir) { l.Remove(open) }, doubt},
		"local is newer":           {noProcess, func(_, l dir) { l.InProgress(6, 6) }, doubt},
	}
}

func TestStillWriter(t *testing.T) {
	for title, test := range writerStates() {
		t.Run(title, func(t *testing.T) {
			f, _, pid := test.build(t)
			if got := askWriter(f, pid); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestRecallerHoldsOnlyTheLatestFiles(t *testing.T) {
	d := editstest.NewDir(t)
	held := heldFiles{limit: 2}
	defer held.trim(0)
	var paths []string
	for first := int64(1); first <= 5; first += 2 {
		paths = append(paths, d.Path(d.Finalized(first, first+1)))
		must(t, held.hold(paths[len(paths)-1]))
		must(t, held.hold(paths[len(paths)-1]))
	}
	must(t, held.hold(d.Path("renamed meanwhile")))
	current, err := realPath(d.Path(""))
	must(t, err)
	open, err := openSegments(os.Getpid(), current)
	if err != nil || len(open) != 2 || slices.ContainsFunc(open, func(s openSegment) bool { return s.readable || s.name == editstest.FinalizedName(1, 2) }) {
		t.Errorf("open for writing: %+v, %v", open, err)
	}
	if report, err := Verify(d.Root); err != nil || len(report.Problems) > 0 {
		t.Errorf("holding changed the files: %+v, %v", report, err)
	}
}

func TestFindMount(t *testing.T) {
	table, err := mountinfo.GetMountsFromReader(strings.NewReader(`1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 0:5 / /mnt/shared\040edits rw - autofs systemd-1 rw
3 2 0:6 / /mnt/shared\040edits rw,relatime shared:7 - nfs4 filer:/export rw,vers=4.2,hard
4 1 0:7 / /mnt/shared rw - nfs filer:/old rw,vers=3,soft
`), nil)
	if err != nil {
		t.Fatal(err)
	}
	m, err := findMount(table, "/mnt/shared edits/current")
	if _, hard := m.Option("hard"); err != nil || m.Source != "filer:/export" || !hard || !m.HasDelegations() || m.cachesByTime() {
		t.Errorf("got %+v, %v", m, err)
	}
	if m, _ := findMount(table, "/mnt/shared"); !m.cachesByTime() {
		t.Errorf("got %+v", m)
	}
	if m, _ := findMount(table, "/mnt/shared2"); m.Type != "ext4" {
		t.Errorf("got %+v", m)
	}
}

// A NameNode that is adopted keeps running, and may roll at any moment.
func TestRollingWriterIsNeverDisowned(t *testing.T) {
	shared, local := editstest.NewDir(t), editstest.NewDir(t)
	const segments = 150
	begin := func(first int64) (files []*os.File) {
		for _, d := range []editstest.Dir{shared, local} {
			file, err := os.Create(d.Path(editstest.InProgressName(first)))
			if err != nil {
				t.Error(err)
			}
			files = append(files, file)
		}
		return files
	}
	files, done := begin(1), make(chan struct{})
	go func() {
		defer close(done)
		for first := int64(1); first < 3*segments; first += 3 {
			var errs []error
			for _, file := range files {
				_, err := file.Write(editstest.Closed(first, first+2))
				errs = append(errs, err, file.Sync())
			}
			for _, file := range files {
				finalized := filepath.Join(filepath.Dir(file.Name()), editstest.FinalizedName(first, first+2))
				errs = append(errs, file.Close(), os.Rename(file.Name(), finalized))
			}
			if err := errors.Join(errs...); err != nil {
				t.Error(err)
			}
			files = begin(first + 3)
		}
	}()
	f := follow(t, shared, local)
	for pid, writing := 0, true; writing; pid ^= os.Getpid() {
		select {
		case <-done:
			writing = false
		default:
		}
		if still, err := f.StillWriter(pid); !still && err == nil {
			t.Errorf("StillWriter(%d) disowned the only writer", pid)
		}
		_, _ = f.Poll(0) // It may give up on files that keep moving, but must not be left confused.
	}
	wantPrepared(t, f, request(0), 3*segments+1)
	for _, file := range files {
		file.Close()
	}
}
