package daemon

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/sharededits/witness"
)

// hungAfter is how long a slot's write may take before the mount counts as hanging.
const hungAfter = 500 * time.Millisecond

// slotWorker reads and writes the shared-directory witness.
type slotWorker struct {
	d         *Daemon
	witness   *witness.Witness
	requests  chan failover.SyncSlots // The machine has one in flight at most.
	busySince atomic.Int64
}

func newSlotWorker(d *Daemon) (*slotWorker, error) {
	var peers []string
	for _, node := range d.local.Peers {
		peers = append(peers, node.ID)
	}
	w, err := witness.Open(d.local.Journal.Dir, d.local.Self.ID, peers)
	return &slotWorker{d: d, witness: w, requests: make(chan failover.SyncSlots, 1)}, err
}

// hung reports that the mount is not answering. It is false on JournalNodes, where w is nil.
func (w *slotWorker) hung() bool {
	if w == nil {
		return false
	}
	since := clock.Instant(w.busySince.Load())
	return since != 0 && clock.Now().Sub(since) > hungAfter
}

func (w *slotWorker) run(ctx context.Context) {
	for {
		select {
		case request := <-w.requests:
			w.busySince.Store(int64(clock.Now()))
			slots, err := w.sync(request.Write)
			w.busySince.Store(0)
			if err != nil {
				w.d.loop.post(failover.SlotsSynced{Problem: err.Error()})
			} else {
				w.d.loop.post(failover.SlotsSynced{Slots: slots})
			}
		case <-ctx.Done():
			return
		}
	}
}

// sync writes first and reads after: of two nodes that do so, at least one sees the other [4] [5].
func (w *slotWorker) sync(write *failover.Slot) (map[string]failover.SlotReading, error) {
	if write != nil {
		if err := w.witness.Write(failover.Encode(write)); err != nil {
			return nil, err
		}
	}
	readings, err := w.witness.ReadAll()
	slots := make(map[string]failover.SlotReading, len(readings))
	for node, reading := range readings {
		var slot failover.Slot
		if reading.Err == nil && reading.Payload == nil {
			continue
		}
		if reading.Err == nil {
			slot, reading.Err = failover.Decode[failover.Slot](reading.Payload)
		}
		if reading.Err != nil {
			slots[node] = failover.SlotReading{Problem: reading.Err.Error()}
		} else {
			slots[node] = failover.SlotReading{Slot: slot}
		}
	}
	return slots, err
}

// stillHighest fails once a later term may have begun. A slot that cannot be read may
// hold one, unless the operator has vouched for its node.
func (w *slotWorker) stillHighest(epoch uint64, assumedFenced []string) error {
	slots, err := w.sync(nil)
	for node, reading := range slots {
		if reading.Problem != "" && !slices.Contains(assumedFenced, node) {
			return fmt.Errorf("the slot of %s cannot be read: %s", node, reading.Problem)
		}
		if reading.Slot.Epoch > epoch {
			return fmt.Errorf("%s has begun epoch %d", node, reading.Slot.Epoch)
		}
	}
	return err
}
