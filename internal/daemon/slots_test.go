package daemon

import (
	"testing"

	"zkfc/failover"
	"zkfc/sharededits/editstest"
	"zkfc/sharededits/witness"
)

func openSlots(t *testing.T, dir, self, peer string) *slotWorker {
	w, err := witness.Open(dir, self, []string{peer})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return &slotWorker{witness: w}
}

func TestNoFaultHidesARivalOrOurOwnPast(t *testing.T) {
	const ours, rivals = 7, 8
	editstest.EachSeed(t, 32, func(t *testing.T, faults *editstest.Faults) {
		dir := editstest.NewDir(t).Root
		mustSync := func(w *slotWorker, write *failover.Slot) map[string]failover.SlotReading {
			slots, err := w.sync(write)
			if err != nil {
				t.Fatal(err)
			}
			return slots
		}
		rival := openSlots(t, dir, "b", "a")
		mustSync(rival, &failover.Slot{Epoch: rivals, Barred: rivals})
		mustSync(openSlots(t, dir, "a", "b"), &failover.Slot{Epoch: ours})
		var w *slotWorker
		for round := range uint64(12) {
			write := &failover.Slot{Epoch: ours, Counter: round}
			if round%3 == 0 { // A restarted daemon reads before it writes.
				w, write = openSlots(t, dir, "a", "b"), nil
			}
			var slots map[string]failover.SlotReading
			var err, overtaken error
			faults.During(func() {
				slots, err = w.sync(write)
				overtaken = w.stillHighest(ours, nil)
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
		if err := w.stillHighest(rivals, nil); err != nil {
			t.Errorf("after the faults: %v", err)
		}
	})
}
