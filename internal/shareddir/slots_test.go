package shareddir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/failover"
	"zkfc/sharededits/editstest"
	"zkfc/sharededits/witness"
)

func openSlots(t *testing.T, dir, self, peer string) *Slots {
	w, err := witness.Open(dir, self, []string{peer})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return &Slots{witness: w}
}

func TestNoFaultHidesARivalOrOurOwnPast(t *testing.T) {
	const ours, rivals = 7, 8
	editstest.EachSeed(t, 32, func(t *testing.T, faults *editstest.Faults) {
		dir := editstest.NewDir(t).Root
		mustSync := func(w *Slots, write *failover.Slot) map[string]failover.SlotReading {
			slots, err := w.sync(write)
			if err != nil {
				t.Fatal(err)
			}
			return slots
		}
		rival := openSlots(t, dir, "b", "a")
		mustSync(rival, &failover.Slot{Epoch: rivals, Barred: rivals})
		mustSync(openSlots(t, dir, "a", "b"), &failover.Slot{Epoch: ours})
		var w *Slots
		for round := range uint64(12) {
			write := &failover.Slot{Epoch: ours, Counter: round}
			if round%3 == 0 { // A restarted daemon reads before it writes.
				w, write = openSlots(t, dir, "a", "b"), nil
			}
			var slots map[string]failover.SlotReading
			var err, overtaken error
			faults.During(func() {
				slots, err = w.sync(write)
				overtaken = w.StillHighest(ours, nil)
			})
			switch {
			case overtaken == nil:
				t.Fatal("the rival's epoch was missed")
			case err != nil:
			case slots["a"].Slot.Epoch != ours:
				t.Fatalf("our own slot reads as %+v", slots["a"])
			case slots["b"].Problem == "" && slots["b"].Slot.Barred != rivals:
				t.Fatalf("the rival's slot reads as %+v", slots["b"])
			case write != nil && mustSync(rival, nil)["a"].Slot != *write:
				t.Fatalf("the rival does not see %+v", *write)
			}
		}
		if err := w.StillHighest(rivals, nil); err != nil {
			t.Errorf("after the faults: %v", err)
		}
	})
}

// A repair of the log is safe only while no later term has begun, and a slot that cannot be read may hold one.
func TestAnUnreadableSlotStopsARepairUnlessItsNodeIsVouchedFor(t *testing.T) {
	for name, spoil := range map[string]func(rival *Slots, file string) error{
		"an unknown format": func(rival *Slots, _ string) error { return rival.witness.Write([]byte(`{"format":99}`)) },
		"a directory":       func(_ *Slots, file string) error { return errors.Join(os.Remove(file), os.Mkdir(file, 0o700)) },
	} {
		dir := editstest.NewDir(t).Root
		rival := openSlots(t, dir, "b", "a")
		if _, err := rival.sync(&failover.Slot{Epoch: 1}); err != nil {
			t.Fatal(err)
		}
		if err := openSlots(t, dir, "a", "b").StillHighest(7, nil); err != nil {
			t.Fatalf("with a sound slot: %v", err)
		}
		if err := spoil(rival, filepath.Join(dir, "zkfc", "b.slot")); err != nil {
			t.Fatal(err)
		}
		ours := openSlots(t, dir, "a", "b")
		if err := ours.StillHighest(7, []string{"c"}); err == nil || !strings.Contains(err.Error(), "the slot of b cannot be read") {
			t.Errorf("%s: got %v", name, err)
		}
		if err := ours.StillHighest(7, []string{"b"}); err != nil {
			t.Errorf("%s, vouched for: %v", name, err)
		}
	}
}
