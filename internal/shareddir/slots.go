// Package shareddir does the failover machine's work in a shared edits directory: it syncs
// the slots, and follows and verifies the log. Each has one goroutine, which a hung mount may hold for good.
package shareddir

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

// SlotsConfig says whose slots are where.
type SlotsConfig struct {
	Dir   string // The shared edits directory.
	Node  string
	Peers []string
}

// Slots reads and writes the shared-directory witness.
type Slots struct {
	witness   *witness.Witness
	post      func(failover.Event)
	requests  chan failover.SyncSlots // The machine has one in flight at most.
	busySince atomic.Int64
}

// NewSlots does not touch the directory.
func NewSlots(config SlotsConfig, post func(failover.Event)) (*Slots, error) {
	w, err := witness.Open(config.Dir, config.Node, config.Peers)
	return &Slots{witness: w, post: post, requests: make(chan failover.SyncSlots, 1)}, err
}

// StartSync does not block. A SlotsSynced follows, once the mount answers.
func (s *Slots) StartSync(a failover.SyncSlots) { s.requests <- a }

// Hung reports that the mount is not answering.
func (s *Slots) Hung() bool {
	since := clock.Instant(s.busySince.Load())
	return since != 0 && clock.Now().Sub(since) > hungAfter
}

// Run carries out each sync, until ctx ends.
func (s *Slots) Run(ctx context.Context) {
	for {
		select {
		case request := <-s.requests:
			s.busySince.Store(int64(clock.Now()))
			slots, err := s.sync(request.Write)
			s.busySince.Store(0)
			if err != nil {
				s.post(failover.SlotsSynced{Problem: err.Error()})
			} else {
				s.post(failover.SlotsSynced{Slots: slots})
			}
		case <-ctx.Done():
			return
		}
	}
}

// sync writes first and reads after: of two nodes that do so, at least one sees the other [4] [5].
func (s *Slots) sync(write *failover.Slot) (map[string]failover.SlotReading, error) {
	if write != nil {
		if err := s.witness.Write(failover.Encode(write)); err != nil {
			return nil, err
		}
	}
	readings, err := s.witness.ReadAll()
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

// StillHighest fails once a later term may have begun. A slot that cannot be read may
// hold one, unless the operator has vouched for its node.
func (s *Slots) StillHighest(epoch uint64, assumedFenced []string) error {
	slots, err := s.sync(nil)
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
