package sharededits

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"zkfc/sharededits/editstest"
)

func TestPrepareRecoveryRows(t *testing.T) {
	for _, r := range editstest.RecoveryRows() {
		t.Run(r.Name, func(t *testing.T) {
			d := editstest.NewDir(t)
			d.Finalized(1, 10)
			name, content := editstest.InProgressName(11), r.Content(11)
			d.Write(name, content)
			var kept []byte
			if r.Refusal != "" {
				wantRefusal(t, follow(t, d), request(4), r.Refusal)
			} else if got := wantPrepared(t, follow(t, d), request(4), 10+r.Kept); len(got.Repairs) != r.Repairs {
				t.Fatalf("repairs: %v, want %d", got.Repairs, r.Repairs)
			} else if r.Repairs > 0 {
				kept, _ = os.ReadFile(got.Repairs[0].Original)
			}
			if r.Repairs == 0 {
				kept = d.Read(name)
			}
			if !bytes.Equal(kept, content) {
				t.Error("the original bytes were not kept")
			}
		})
	}
}

// Damage to any one byte of synced edits must never pass for an unfinished write.
func TestNoDamagedByteIsTakenForATornWrite(t *testing.T) {
	intact := editstest.Open(1, 4)
	s := newScanner()
	for at := range intact {
		for _, value := range []byte{0, 0xFF, intact[at] ^ 1, intact[at] ^ 0x80} {
			// A blank last byte is exactly what a torn write leaves. A layout version has no checksum.
			if value == intact[at] || at == len(intact)-1 && (value == 0 || value == 0xFF) || at == 3 {
				continue
			}
			b := append(bytes.Clone(intact), bytes.Repeat([]byte{0xFF}, 3*pageSize)...)
			b[at] = value
			if _, got := scanBytes(t, s, b, 1); got.kind != TailDamaged {
				t.Errorf("byte %d set to %#x: %s", at, value, got.kind)
			}
		}
	}
}

func TestEveryPrefixOfAWriteIsHarmless(t *testing.T) {
	intact := editstest.Open(1, 4)
	s := newScanner()
	for n := headerSize; n <= len(intact); n++ {
		for _, padded := range []int{0, 3 * pageSize} {
			b := append(bytes.Clone(intact[:n]), bytes.Repeat([]byte{0xFF}, padded)...)
			if _, got := scanBytes(t, s, b, 1); got.kind != TailTorn && got.kind != TailClean {
				t.Errorf("%d bytes and %d of padding: %s: %s", n, padded, got.kind, got.detail)
			}
		}
	}
}

func TestHoleIsNotCutIfItMayHoldAcknowledgedEdits(t *testing.T) {
	name := editstest.InProgressName(1)
	for title, test := range map[string]struct {
		arrange func(t *testing.T, f *Follower, shared, local editstest.Dir)
		applied int64
		want    Code
	}{
		"more follows than one flush": {want: CodeDamaged, arrange: func(_ *testing.T, _ *Follower, d, _ editstest.Dir) {
			d.Write(name, editstest.Holed(editstest.Open(1, 10_000)))
		}},
		"the segment was ended": {want: CodeDamaged, arrange: func(_ *testing.T, _ *Follower, d, _ editstest.Dir) {
			d.Write(name, editstest.Holed(editstest.Closed(1, 300)))
		}},
		"a later segment exists":    {want: CodeDamaged, arrange: func(_ *testing.T, _ *Follower, d, _ editstest.Dir) { d.InProgress(301, 301) }},
		"the NameNode applied them": {want: CodeNameNodeAhead, applied: 100, arrange: func(*testing.T, *Follower, editstest.Dir, editstest.Dir) {}},
		"the local copy has them":   {want: CodeLocalDiverged, arrange: func(_ *testing.T, _ *Follower, _, l editstest.Dir) { l.InProgress(1, 100) }},
		"we once read them": {want: CodeGap, arrange: func(t *testing.T, f *Follower, d, _ editstest.Dir) {
			d.InProgress(1, 300)
			poll(t, f, 0)
			d.Write(name, editstest.Holed(editstest.Open(1, 300)))
		}},
		"the writer went on": {want: CodeDamaged, arrange: func(t *testing.T, f *Follower, d, _ editstest.Dir) {
			poll(t, f, 0)
			for _, v := range f.shared.verified {
				v.tailTime = v.tailTime.Add(-tailInterval)
			}
			d.WriteAt(name, editstest.Offset(1, 301), editstest.Edits(301, 301))
		}},
	} {
		t.Run(title, func(t *testing.T) {
			shared, local := editstest.NewDir(t), editstest.NewDir(t)
			shared.Write(name, editstest.Holed(editstest.Open(1, 300)))
			f := follow(t, shared, local)
			test.arrange(t, f, shared, local)
			before := shared.Read(name)
			wantRefusal(t, f, request(test.applied), test.want)
			if !bytes.Equal(before, shared.Read(name)) {
				t.Error("the segment was changed")
			}
		})
	}
}

func TestHoleOfZerosWhereTheFlushGrewTheFile(t *testing.T) {
	d := editstest.NewDir(t)
	d.Write(editstest.InProgressName(1), editstest.Pad(editstest.Fill(editstest.Open(1, 15_000), growthStep, growthStep+pageSize, 0)))
	wantPrepared(t, follow(t, d), request(0), editstest.RecordsBefore(growthStep))
}

func TestPrepareFollowsTheChain(t *testing.T) {
	type dir = editstest.Dir
	for title, test := range map[string]struct {
		arrange       func(d dir)
		applied, last int64
		want          Code
	}{
		"new directory":             {arrange: func(dir) {}, applied: 5, last: 5},
		"all applied":               {arrange: func(d dir) { d.Finalized(1, 10) }, applied: 10, last: 10},
		"gap among applied edits":   {arrange: func(d dir) { d.Finalized(1, 5); d.Finalized(9, 12) }, applied: 8, last: 12},
		"gap":                       {arrange: func(d dir) { d.Finalized(1, 5); d.Finalized(9, 12) }, applied: 7, want: CodeGap},
		"gap before empty segment":  {arrange: func(d dir) { d.Finalized(1, 5); d.Write(editstest.InProgressName(9), nil) }, want: CodeGap},
		"newest segment missing":    {arrange: func(d dir) { d.Finalized(1, 5); d.Write("seen_txid", []byte("6\n")) }, want: CodeGap},
		"overlap":                   {arrange: func(d dir) { d.Finalized(1, 5); d.Finalized(4, 9) }, want: CodeOverlap},
		"finalized twin":            {arrange: func(d dir) { d.Finalized(1, 5); d.InProgress(1, 5); d.Finalized(6, 9) }, applied: 9, want: CodeOverlap},
		"shorter leftover twin":     {arrange: func(d dir) { d.Finalized(1, 5); d.InProgress(1, 3) }, last: 5},
		"leftover in the chain":     {arrange: func(d dir) { d.InProgress(1, 5); d.InProgress(6, 9) }, last: 9},
		"ahead":                     {arrange: func(d dir) { d.Finalized(1, 5) }, applied: 6, want: CodeNameNodeAhead},
		"finalized too short":       {arrange: func(d dir) { d.Write(editstest.FinalizedName(1, 9), editstest.Open(1, 8)) }, want: CodeDamaged},
		"late write past the name":  {arrange: func(d dir) { d.Write(editstest.FinalizedName(1, 9), editstest.Open(1, 12)) }, last: 9},
		"damage in applied records": {arrange: func(d dir) { d.WriteAt(d.Finalized(1, 9), 40, []byte{9}) }, applied: 8, want: CodeDamaged},
		"damage in applied segment": {arrange: func(d dir) { d.WriteAt(d.Finalized(1, 9), 40, []byte{9}) }, applied: 9, last: 9},
		"files set aside":           {arrange: func(d dir) { d.Write(editstest.InProgressName(50)+".empty", nil); d.Finalized(1, 5) }, last: 5},
		"not mounted":               {arrange: func(d dir) { d.Remove("VERSION") }, want: CodeUnformatted},
		"another cluster": {want: CodeWrongCluster, arrange: func(d dir) {
			d.Write("VERSION", bytes.Replace(d.Read("VERSION"), []byte("CID-"), []byte("CID-other"), 1))
		}},
	} {
		t.Run(title, func(t *testing.T) {
			d := editstest.NewDir(t)
			test.arrange(d)
			if test.want != "" {
				wantRefusal(t, follow(t, d), request(test.applied), test.want)
			} else {
				wantPrepared(t, follow(t, d), request(test.applied), test.last)
			}
		})
	}
}

func TestPrepareRefusesOnlyLocalEditsThatWouldFork(t *testing.T) {
	type dir = editstest.Dir
	name := editstest.InProgressName(1)
	other := func(last int64) []byte { return append(editstest.Open(1, last-1), editstest.Mkdir(last, "/other")...) }
	for title, test := range map[string]struct {
		arrange func(local dir)
		applied int64
		want    Code
	}{
		"fewer":                  {arrange: func(l dir) { l.InProgress(1, 8) }},
		"the same":               {arrange: func(l dir) { l.InProgress(1, 10) }},
		"the same, but damaged":  {arrange: func(l dir) { l.WriteAt(l.InProgress(1, 10), 200, []byte{9}) }},
		"more, and overtaken":    {arrange: func(l dir) { l.InProgress(1, 13) }, applied: 13},
		"more":                   {arrange: func(l dir) { l.InProgress(1, 13) }, applied: 10, want: CodeLocalDiverged},
		"more, behind damage":    {arrange: func(l dir) { l.WriteAt(l.InProgress(1, 13), 200, []byte{9}) }, want: CodeLocalDiverged},
		"different":              {arrange: func(l dir) { l.Write(name, other(10)) }, want: CodeLocalDiverged},
		"different, but shorter": {arrange: func(l dir) { l.Write(name, other(9)) }},
		"past the end":           {arrange: func(l dir) { l.Finalized(21, 30) }, applied: 20, want: CodeLocalDiverged},
		"no header":              {arrange: func(l dir) { l.Write(name, editstest.Pad(nil)) }},
		"damaged header":         {arrange: func(l dir) { l.WriteAt(l.InProgress(1, 8), 0, []byte{9}) }, applied: 20, want: CodeLocalDamaged},
		"finalized twin":         {arrange: func(l dir) { l.InProgress(1, 10); l.Finalized(1, 10) }, applied: 20, want: CodeLocalDamaged},
		"disk gone":              {arrange: func(l dir) { must(l.T, os.RemoveAll(l.Root)) }},
	} {
		t.Run(title, func(t *testing.T) {
			shared, local := editstest.NewDir(t), editstest.NewDir(t)
			shared.Write(editstest.FinalizedName(1, 10), editstest.Pad(editstest.Open(1, 10)))
			shared.InProgress(11, 20)
			test.arrange(local)
			if f := follow(t, shared, local); test.want != "" {
				wantRefusal(t, f, request(test.applied), test.want)
			} else {
				wantPrepared(t, f, request(test.applied), 20)
			}
		})
	}
}

func TestStalledRecovererCannotReplaceASegment(t *testing.T) {
	d := editstest.NewDir(t)
	name := editstest.InProgressName(1)
	d.Write(name, editstest.Holed(editstest.Open(1, 300)))
	stalled := request(0)
	stalled.StillMine = func() error {
		// It stalls just after this check. The missing page lands, and a successor finds nothing to repair.
		d.InProgress(1, 300)
		wantPrepared(t, follow(t, d), request(0), 300)
		return nil
	}
	if _, err := follow(t, d).Prepare(stalled); err == nil {
		t.Error("the stalled recoverer succeeded")
	}
	wantPrepared(t, follow(t, d), request(0), 300)
}

func TestRepairNeedsTheTerm(t *testing.T) {
	d := editstest.NewDir(t)
	name, content := editstest.InProgressName(1), editstest.Holed(editstest.Open(1, 300))
	d.Write(name, content)
	req, deposed := request(0), errors.New("deposed")
	req.StillMine = func() error { return deposed }
	if _, err := follow(t, d).Prepare(req); !errors.Is(err, deposed) {
		t.Errorf("got %v", err)
	}
	if left, _ := filepath.Glob(d.Path(temporaryPrefix + "*")); len(left) > 0 || !bytes.Equal(d.Read(name), content) {
		t.Errorf("the segment changed, or files were left: %v", left)
	}
	if kept, _ := os.ReadDir(filepath.Join(d.Root, OriginalsDir)); len(kept) > 0 {
		t.Errorf("a repair that was not made kept %v", kept)
	}
}

func TestGrowthIsNoticed(t *testing.T) {
	for title, grow := range map[string]func(editstest.Dir){
		"append": func(d editstest.Dir) {
			d.WriteAt(editstest.InProgressName(1), editstest.Offset(1, 6), editstest.Edits(6, 6))
		},
		"finalize":    func(d editstest.Dir) { d.Rename(editstest.InProgressName(1), editstest.FinalizedName(1, 5)) },
		"new segment": func(d editstest.Dir) { d.InProgress(6, 6) },
	} {
		t.Run(title, func(t *testing.T) {
			d := editstest.NewDir(t)
			d.InProgress(1, 5)
			f, req := follow(t, d), request(0)
			req.Settle = time.Millisecond
			v, err := f.look(0, deciding, (*directory).refreshHost)
			must(t, errors.Join(err, f.checkFinal(v, req)))
			grow(d)
			wantProblem(t, f.checkFinal(v, req), CodeStillWriting)
		})
	}
}

// promotion is what a NameNode does to a log that was verified up to txid 10 of its first segment.
type promotion struct {
	promote func(editstest.Dir)
	ok      bool
}

func promotions() map[string]promotion {
	type dir = editstest.Dir
	open := editstest.InProgressName(1)
	recoverAt := func(d dir, last int64) { d.Rename(open, editstest.FinalizedName(1, last)) }
	return map[string]promotion{
		"created again, late":  {func(d dir) { recoverAt(d, 10); d.InProgress(11, 11); d.Write(open, nil) }, true},
		"replayed":             {func(d dir) { recoverAt(d, 10); d.InProgress(11, 11) }, true},
		"replayed and rolled":  {func(d dir) { recoverAt(d, 10); d.Finalized(11, 12); d.InProgress(13, 13) }, true},
		"late write":           {func(d dir) { d.InProgress(1, 12); recoverAt(d, 12); d.InProgress(13, 13) }, true},
		"shared dir ignored":   {func(dir) {}, false},
		"no new segment":       {func(d dir) { recoverAt(d, 10) }, false},
		"nothing written":      {func(d dir) { recoverAt(d, 10); d.Write(editstest.InProgressName(11), nil) }, false},
		"edits dropped":        {func(d dir) { recoverAt(d, 7); d.InProgress(8, 20) }, false},
		"dropped, then rolled": {func(d dir) { recoverAt(d, 7); d.Finalized(8, 10); d.InProgress(11, 11) }, false},
		"starts later":         {func(d dir) { recoverAt(d, 10); d.InProgress(14, 14) }, false},
		"name promises more":   {func(d dir) { recoverAt(d, 12); d.InProgress(13, 13) }, false},
	}
}

func TestConfirm(t *testing.T) {
	for title, test := range promotions() {
		t.Run(title, func(t *testing.T) {
			d := editstest.NewDir(t)
			d.InProgress(1, 10)
			f := follow(t, d)
			end := wantPrepared(t, f, request(0), 10).End
			test.promote(d)
			if test.ok {
				must(t, follow(t, d).Confirm(end))
			} else {
				wantProblem(t, follow(t, d).Confirm(end), CodeNotReplayed)
			}
		})
	}
}

func TestProblemNamesFileOffsetAndTxids(t *testing.T) {
	d := editstest.NewDir(t)
	d.WriteAt(d.InProgress(1, 10), editstest.Offset(1, 4)+30, []byte{9})
	problem := wantRefusal(t, follow(t, d), request(0), CodeDamaged)
	text := problem.Error()
	for _, want := range []string{editstest.InProgressName(1), "offset 181", "txids 4-10", "checksum", "haadmin edits repair"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q lacks %q", text, want)
		}
	}
}

func TestIdentityWithJavaEscapes(t *testing.T) {
	d := editstest.NewDir(t)
	d.Write("VERSION", []byte(`clusterID=prod\:a\=\u00E9`+"\r\nnamespaceID=1\nlayoutVersion=-63\n"))
	if id, err := ReadIdentity(d.Root); err != nil || id.ClusterID != "prod:a=é" {
		t.Errorf("got %v, %v", id, err)
	}
}
