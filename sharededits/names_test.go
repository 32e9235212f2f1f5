package sharededits

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"zkfc/sharededits/editstest"
)

// followRemedy runs the command that a Problem quotes.
func followRemedy(t *testing.T, p Problem) {
	t.Helper()
	if output, err := exec.Command("sh", "-c", strings.Split(p.Remedy, "`")[1]).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", p.Remedy, err, output)
	}
}

func TestFilesSetAside(t *testing.T) {
	type dir = editstest.Dir
	name := editstest.InProgressName(11)
	live := func(suffix string) func(dir) {
		return func(d dir) { d.Rename(d.InProgress(11, 300), name+suffix) }
	}
	beside := func(content []byte, name string) func(dir) {
		return func(d dir) { live(".empty")(d); d.Write(name, content) }
	}
	for title, test := range map[string]struct {
		arrange func(dir)
		refused bool
		last    int64 // After the remedy, if it is refused.
	}{
		"empty":                     {live(".empty"), true, 300},
		"corrupt":                   {live(".corrupt"), true, 300},
		"stale":                     {live(".stale"), true, 300},
		"beside a new empty file":   {beside(nil, name), true, 300},
		"beside a placeholder":      {beside(placeholder(11), name), true, 300},
		"beside a shorter copy":     {beside(editstest.Open(11, 20), editstest.FinalizedName(11, 20)), true, 300},
		"beside another history":    {beside(append(editstest.Open(11, 11), editstest.Mkdir(12, "/other")...), name), false, 12},
		"beside a whole copy":       {beside(editstest.Open(11, 300), name), false, 300},
		"rolled back":               {live(".trash"), false, 10},
		"truly empty":               {func(d dir) { d.Write(name+".empty", editstest.Pad(editstest.Header(editstest.Layout))) }, false, 10},
		"truly corrupt":             {func(d dir) { d.Write(name+".corrupt", editstest.Pad(nil)) }, false, 10},
		"nothing but a placeholder": {func(d dir) { d.Write(name+".empty", placeholder(11)) }, false, 10},
		"overtaken":                 {func(d dir) { live(".stale")(d); d.Finalized(11, 12); d.InProgress(13, 14) }, false, 14},
	} {
		t.Run(title, func(t *testing.T) {
			d := editstest.NewDir(t)
			odd := d.Root + " it's" // The remedy is for a shell.
			must(t, os.Rename(d.Root, odd))
			d.Root = odd
			d.Finalized(1, 10)
			test.arrange(d)
			f := follow(t, d)
			poll(t, f, 4)
			report, err := Verify(d.Root)
			must(t, err)
			if (f.suspect.Code == CodeSetAside) != test.refused || (len(report.Problems) > 0) != test.refused {
				t.Errorf("Poll suspects %+v, and Verify finds %v", f.suspect, report.Problems)
			}
			if test.refused {
				followRemedy(t, wantRefusal(t, f, request(4), CodeSetAside))
			}
			wantPrepared(t, f, request(4), test.last)
		})
	}
}

func TestEditsBehindABadHeaderAreNotLeftAside(t *testing.T) {
	shared, local := editstest.NewDir(t), editstest.NewDir(t)
	shared.Finalized(1, 10)
	name := local.InProgress(11, 300)
	shared.Write(name+".corrupt", editstest.Fill(local.Read(name), 0, pageSize, 0))
	followRemedy(t, wantRefusal(t, follow(t, shared), request(4), CodeSetAside))
	wantRefusal(t, follow(t, shared), request(4), CodeDamaged)
	_, err := Repair(shared.Root, RepairOptions{From: []string{local.Root}, WriterStopped: true})
	must(t, err)
	wantPrepared(t, follow(t, shared), request(4), 300)
}

func TestPlaceholderSpendsOnlyANameAtRisk(t *testing.T) {
	type dir = editstest.Dir
	finalized := func(d dir) { d.Finalized(1, 10) }
	for title, test := range map[string]struct {
		arrange func(dir)
		req     Request
		last    int64
	}{
		"after a handover":      {finalized, request(0), 10},
		"between segments":      {finalized, afterLapse(0), 11},
		"all applied":           {finalized, afterLapse(10), 11},
		"no segment yet":        {func(dir) {}, afterLapse(10), 11},
		"ended, not yet named":  {func(d dir) { d.Write(editstest.InProgressName(1), editstest.Closed(1, 10)) }, afterLapse(0), 11},
		"in mid-segment":        {func(d dir) { d.InProgress(1, 10) }, afterLapse(0), 10},
		"an older file is void": {func(d dir) { finalized(d); d.Write(editstest.InProgressName(1), nil) }, request(0), 10},
	} {
		t.Run(title, func(t *testing.T) {
			d := editstest.NewDir(t)
			test.arrange(d)
			wantPrepared(t, follow(t, d), test.req, test.last)
			if again := wantPrepared(t, follow(t, d), test.req, test.last); len(again.Repairs) > 0 {
				t.Errorf("a second takeover repaired %v", again.Repairs)
			}
			want := append(editstest.Header(-63), editstest.Record(editstest.OpStart, 11, nil)...)
			if test.last == 11 && !bytes.Equal(d.Read(editstest.InProgressName(11)), want) {
				t.Error("the placeholder is not a header and a start record")
			}
		})
	}
}

func TestPlaceholderDoesNotReplaceAWritersNewSegment(t *testing.T) {
	d := editstest.NewDir(t)
	d.Finalized(1, 10)
	req := afterLapse(0)
	req.StillMine = func() error { d.InProgress(11, 20); return nil }
	wantRefusal(t, follow(t, d), req, CodeStillWriting)
	wantPrepared(t, follow(t, d), afterLapse(0), 20)
}

func TestLateRenameOfAPlaceholderBlocksNothing(t *testing.T) {
	d := editstest.NewDir(t)
	d.Finalized(1, 10)
	name, f := editstest.InProgressName(11), follow(t, d)
	d.Write(name, nil)
	wantPrepared(t, f, request(0), 11)
	d.Rename(name, name+".empty")
	wantPrepared(t, f, request(0), 10)
}

func TestSpentNameIsBlockedOnceRecovered(t *testing.T) {
	d := editstest.NewDir(t)
	d.Finalized(1, 10)
	name, f := editstest.InProgressName(11), follow(t, d)
	end := wantPrepared(t, f, afterLapse(0), 11).End
	poll(t, f, 0)
	d.Rename(name, editstest.FinalizedName(11, 11))
	d.InProgress(12, 13)
	must(t, f.Confirm(end))
	must(t, poll(t, f, 0).BlockErr)
	if _, err := os.OpenFile(d.Path(name), os.O_RDWR|os.O_CREATE, 0o644); !errors.Is(err, unix.ELOOP) {
		t.Errorf("the old writer's attempt to create its segment: %v", err)
	}
	must(t, follow(t, d).Confirm(end))
	wantPrepared(t, follow(t, d), request(0), 13)
	if report, err := Verify(d.Root); err != nil || len(report.Problems) > 0 {
		t.Errorf("Verify = %v, %v", report.Problems, err)
	}
}
