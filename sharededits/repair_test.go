package sharededits

import (
	"bytes"
	"os"
	"testing"

	"zkfc/sharededits/editstest"
)

func TestRepairFromALocalCopy(t *testing.T) {
	type dir = editstest.Dir
	middle, open := editstest.FinalizedName(11, 20), editstest.InProgressName(21)
	rot := func(d dir, name string) { d.WriteAt(name, 200, []byte{9}) }
	for title, test := range map[string]struct {
		spoil             func(shared, local dir)
		stopped           bool
		repairs, problems int
		last              int64
	}{
		"sound":                   {func(_, _ dir) {}, true, 0, 0, 30},
		"damaged":                 {func(d, _ dir) { rot(d, middle) }, false, 1, 0, 30},
		"missing":                 {func(d, _ dir) { d.Remove(middle) }, false, 1, 0, 30},
		"copy left in progress":   {func(d, l dir) { d.Remove(middle); l.Rename(middle, editstest.InProgressName(11)) }, false, 1, 0, 30},
		"copy damaged too":        {func(d, l dir) { rot(d, middle); rot(l, middle) }, false, 0, 1, 30},
		"copy of another history": {func(d, l dir) { rot(d, middle); l.WriteAt(middle, 25, editstest.Mkdir(12, editstest.Path(99))) }, false, 0, 1, 30},
		"open, maybe written":     {func(d, _ dir) { rot(d, open) }, false, 0, 1, 23},
		"open, writer stopped":    {func(d, _ dir) { rot(d, open) }, true, 1, 0, 30},
		"open, shorter copy":      {func(d, l dir) { rot(d, open); l.InProgress(21, 27) }, true, 1, 0, 30},
		"open, lost its end":      {func(d, _ dir) { d.InProgress(21, 25) }, true, 1, 0, 30},
		"end missing, maybe live": {func(d, _ dir) { d.Remove(open); d.Remove(middle) }, false, 0, 0, 10},
		"end missing, stopped":    {func(d, _ dir) { d.Remove(open); d.Remove(middle) }, true, 2, 0, 30},
	} {
		t.Run(title, func(t *testing.T) {
			shared, local := editstest.NewDir(t), editstest.NewDir(t)
			for _, d := range []dir{shared, local} {
				d.Finalized(1, 10)
				d.Finalized(11, 20)
				d.InProgress(21, 30)
			}
			test.spoil(shared, local)
			before := map[string][]byte{}
			for _, name := range []string{middle, open} {
				before[shared.Path(name)], _ = os.ReadFile(shared.Path(name))
			}
			got, err := Repair(shared.Root, RepairOptions{From: []string{local.Root}, WriterStopped: test.stopped})
			if err != nil || len(got.Repairs) != test.repairs || len(got.Problems) != test.problems || got.LastTxID != test.last {
				t.Fatalf("got %+v, %v", got, err)
			}
			if test.problems > 0 && len(got.Skipped) == 0 {
				t.Error("it does not say why the copy was not used")
			}
			for _, repair := range got.Repairs {
				if kept, _ := os.ReadFile(repair.Original); !bytes.Equal(kept, before[repair.File]) {
					t.Errorf("the original of %s was not kept", repair.File)
				}
			}
		})
	}
}

func TestRepairRefusesALiveWriterAndAForeignCopy(t *testing.T) {
	shared, local := editstest.NewDir(t), editstest.NewDir(t)
	local.InProgress(1, 10)
	name := shared.InProgress(1, 10)
	shared.WriteAt(name, 200, []byte{9})
	openFor(t, shared.Path(name), os.O_RDWR)
	opts := RepairOptions{From: []string{local.Root}, WriterStopped: true}
	_, err := Repair(shared.Root, opts)
	wantProblem(t, err, CodeStillWriting)

	local.Write("VERSION", []byte("namespaceID=2\nlayoutVersion=-67\n"))
	_, err = Repair(shared.Root, opts)
	wantProblem(t, err, CodeWrongCluster)
}
