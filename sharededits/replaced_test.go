package sharededits

import (
	"os"
	"testing"

	"zkfc/sharededits/editstest"
)

func TestAWriterIsReplacedOnceAnotherHasGoneOnFromItsSegment(t *testing.T) {
	d := editstest.NewDir(t)
	want := func(when string, replaced bool) {
		t.Helper()
		if got, err := WriterReplaced(os.Getpid()); got != replaced || err != nil {
			t.Fatalf("%s: got %v, %v", when, got, err)
		}
	}
	tailed, err := os.Open(d.Path(d.Finalized(1, 4)))
	must(t, err)
	defer tailed.Close()
	written, err := os.OpenFile(d.Path(d.InProgress(5, 10)), os.O_RDWR, 0)
	must(t, err)
	defer written.Close()
	want("while it writes the newest segment and reads an older one", false)
	d.Rename(editstest.InProgressName(5), editstest.FinalizedName(5, 10))
	want("halfway through a recovery", false)
	d.InProgress(11, 11)
	want("after a takeover", true)
}
