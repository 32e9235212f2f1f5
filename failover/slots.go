package failover

import (
	"maps"
	"slices"
	"time"
)

// sharedDir is the machine's side of the slots.
type sharedDir struct {
	others    map[string]slotSighting // As last read.
	own       Slot                    // What our slot said when this daemon first read it.
	read      bool                    // That reading has been made.
	recovered bool                    // And recoverOwnSlot has acted on it.

	// What our slot is to say. These three never go down.
	epoch   uint64
	barred  uint64
	settled uint64

	// One sync is in flight at a time, because a call on a hard mount cannot be cancelled.
	busy     bool
	sentAt   Instant
	writing  *Slot // Nil if it only reads.
	renewing *term // The held term that the write would renew.

	written     Slot   // Without its counters.
	renewal     uint64 // The counter of the last write that was a renewal.
	writeSentAt Instant
	okAt        Instant // When a write and read last completed.
	problem     string
}

// slotSighting is a slot, and when its present value was first seen.
type slotSighting struct {
	SlotReading
	since Instant
}

// announce shows the others a term of ours. A holder that sees it steps down.
func (d *sharedDir) announce(epoch uint64) { d.epoch = max(d.epoch, epoch) }

// bar forbids all terms below that epoch to renew [2].
func (d *sharedDir) bar(epoch uint64) { d.barred = max(d.barred, epoch) }

// settle records that all terms below that epoch have been proved over, so that nobody need do so again.
func (d *sharedDir) settle(epoch uint64) {
	d.bar(epoch)
	d.settled = max(d.settled, epoch)
}

// open reports that no one has yet proved the slot's term over.
func (d *sharedDir) open(s Slot) bool { return s.State != Released && s.Epoch >= d.settled }

// noSlot reports that every other slot is readable and that none matches.
func (d *sharedDir) noSlot(matches func(Slot) bool) bool {
	for _, other := range d.others {
		if other.Problem != "" || matches(other.Slot) {
			return false
		}
	}
	return true
}

// holdersSilentAt is when each of those nodes that holds a guarded term will have left its slot alone for a lease.
func (d *sharedDir) holdersSilentAt(nodes map[string]slotSighting) Instant {
	var last Instant
	for node := range nodes {
		latest := d.others[node]
		if latest.Slot.State == Guarded && d.open(latest.Slot) {
			last = max(last, latest.since.Add(latest.Slot.Lease))
		}
	}
	return last
}

// diskWorks reports that our slot was written and read within the last three intervals.
// So a standby whose mount has just hung still calls itself ready for that long.
func (f *facts) diskWorks() bool {
	if !f.cfg.FileJournal {
		return true
	}
	return f.disk.okAt != 0 && !f.reached(f.disk.okAt.Add(max(3*f.cfg.Interval(), time.Second)))
}

func (f *facts) mountLastWorked() Instant { return max(f.disk.okAt, f.started) }

// recordedLease also covers a deadline inherited from a daemon with a longer lease [13].
func (f *facts) recordedLease() time.Duration { return max(f.cfg.Lease, f.guard.inheritedLease) }

// wantedSlot is what our slot should say.
func (f *facts) wantedSlot(s stance) Slot {
	d := &f.disk
	// A successor reads the slot once and relies on it, so it must tell of the promotion to come.
	promotionAhead := s.willPromote && s.term.stage != locking
	slot := Slot{
		Epoch: d.epoch, Barred: d.barred, Settled: d.settled, Lease: f.recordedLease(),
		Promoting: promotionAhead || f.nn.promotion.outstanding(), Process: f.nn.process, Instance: f.cfg.Instance,
	}
	switch {
	case promotionAhead && s.term.guarded:
		slot.State = Guarded // Rule 16 makes this true before the call is sent.
	case promotionAhead:
		slot.State = Unguarded
	case f.nn.quiet():
		slot.State = Released
	case f.guard.promised():
		slot.State = Guarded
	default:
		slot.State = Unguarded
	}
	return slot
}

// keepSlot writes our slot when it should change and once in every interval, and reads the others in between.
func (m *Machine) keepSlot() {
	d, s := &m.disk, m.role.stance()
	if !m.cfg.FileJournal || d.busy {
		return
	}
	if retryAt := d.sentAt.Add(retryPause); d.problem != "" && !m.reached(retryAt) {
		m.wakeAt(retryAt)
		return
	}

	// Until we know enough to write the slot, the last daemon's word must stand.
	if d.recovered && (m.nn.state != "" || m.guard.state == armed) {
		// Standbys write too: that is how the active learns that their mount works when its own does not.
		slot, writeDue := m.wantedSlot(s), d.writeSentAt.Add(m.cfg.Interval())
		if slot != d.written || m.reached(writeDue) {
			m.writeSlot(slot, s.leased)
			return
		}
		m.wakeAt(writeDue)
		if s.term != nil && s.term.stage == held {
			return // A holder waits for nobody, so the reading after each write is enough.
		}
	}

	if readDue := d.sentAt.Add(m.readPause(s.bid)); d.read && !m.reached(readDue) {
		m.wakeAt(readDue)
		return
	}
	m.syncSlots(nil, nil)
}

func (f *facts) readPause(b *bid) time.Duration {
	if b != nil && b.term.stage == proving && !b.term.proved {
		return releasePoll
	}
	return f.cfg.slotPoll()
}

func (m *Machine) writeSlot(slot Slot, renewing *term) {
	d := &m.disk
	slot.Counter = m.nextSerial()
	if renewing != nil {
		d.renewal = slot.Counter
	}
	slot.Renewal, d.writeSentAt = d.renewal, m.now
	m.syncSlots(&slot, renewing)
}

func (m *Machine) syncSlots(write *Slot, renewing *term) {
	d := &m.disk
	d.busy, d.sentAt = true, m.now
	d.writing, d.renewing = write, renewing
	m.do(SyncSlots{write})
}

func (e SlotsSynced) record(f *facts) {
	d := &f.disk
	if !d.busy {
		return
	}
	d.busy, d.problem = false, e.Problem
	if e.Problem != "" {
		d.written = Slot{} // The write may have landed or not, so the next sync writes again.
		return
	}
	f.noteSlots(e.Slots)
	if d.writing != nil {
		d.written, d.okAt = *d.writing, f.now
		d.written.Counter, d.written.Renewal = 0, 0
	}
	f.news.slotsRead = true
}

func (f *facts) noteSlots(slots map[string]SlotReading) {
	d := &f.disk
	if !d.read {
		d.read, d.own = true, slots[f.cfg.Node].Slot
		d.announce(max(d.own.Epoch, d.own.Barred)) // Only damage puts the bar above the epoch.
		d.bar(d.own.Barred)
	}
	maps.DeleteFunc(d.others, func(node string, _ slotSighting) bool {
		_, stillThere := slots[node]
		return !stillThere
	})
	for node, reading := range slots {
		d.settled = max(d.settled, reading.Slot.Settled)
		if node == f.cfg.Node {
			continue
		}
		reading.Slot.Counter = 0 // A write that renews nothing must not restart a successor's wait.
		sighting, seen := d.others[node]
		if !seen || sighting.SlotReading != reading {
			d.others[node] = slotSighting{reading, f.now}
		}
	}
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
