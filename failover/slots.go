package failover

import (
	"maps"
	"slices"
	"time"
)

// sharedDir is the machine's side of the slots.
type sharedDir struct {
	others  map[string]slotSighting
	own     Slot // What our slot said when this daemon first read it.
	read    bool
	epoch   uint64 // These three never go down.
	barred  uint64
	settled uint64

	// One sync is in flight at a time, because a call on a hard mount cannot be cancelled.
	busy     bool
	sentAt   Instant
	writing  *Slot
	renewing *term // The held term that the write in flight would renew.

	written     Slot // Without its counters.
	renewal     uint64
	writeSentAt Instant
	okAt        Instant // When a write and read last completed.
	problem     string
	recovered   bool
}

// slotSighting is a slot, and when its present value was first seen.
type slotSighting struct {
	SlotReading
	since Instant
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func (m *Machine) diskWorks() bool {
	return !m.cfg.FileJournal ||
		(m.disk.okAt != 0 && m.now < m.disk.okAt.Add(max(3*m.cfg.Interval(), time.Second)))
}

// open reports that no one has yet proved the slot's term over.
func (d *sharedDir) open(s Slot) bool { return s.State != Released && s.Epoch >= d.settled }

// recordedLease also covers a deadline inherited from a daemon with a longer lease.
func (m *Machine) recordedLease() time.Duration { return max(m.cfg.Lease, m.guard.inheritedLease) }

// wantedSlot is what our slot should say; false while we do not know enough to say it.
func (m *Machine) wantedSlot() (Slot, bool) {
	d, t := &m.disk, m.term
	bidding := t != nil && t.stage > locking && !t.adopting && !t.called
	slot := Slot{
		Epoch: d.epoch, Barred: d.barred, Settled: d.settled, State: Unguarded, Lease: m.recordedLease(),
		Promoting: bidding || m.nn.promoting || m.nn.doubt, Process: m.nn.process, Instance: m.cfg.Instance,
	}
	switch {
	case bidding && t.guarded:
		slot.State = Guarded
	case bidding:
	case m.nn.quiet():
		slot.State = Released
	case (m.guard.armed || m.guard.suspended) && !m.guard.leaving:
		slot.State = Guarded
	}
	return slot, d.recovered && (m.nn.role != "" || m.guard.armed)
}

func (m *Machine) keepSlot() {
	d := &m.disk
	if !m.cfg.FileJournal || d.busy || (d.problem != "" && !m.due(d.sentAt.Add(retryPause))) {
		return
	}
	slot, known := m.wantedSlot()
	d.writing, d.renewing = nil, nil
	switch {
	case known && (slot != d.written || m.due(d.writeSentAt.Add(m.cfg.Interval()))):
		// Standbys write too: that is how the active learns that their mount works when its own does not.
		slot.Counter = m.nextSerial()
		if d.renewing = m.heldTerm(); d.renewing != nil {
			d.renewal = slot.Counter
		}
		write := slot
		write.Renewal = d.renewal
		d.writing, d.writeSentAt = &write, m.now
	case m.term != nil && m.term.held() && known:
		return
	case d.read && !m.due(d.sentAt.Add(m.readPause())):
		return
	}
	d.busy, d.sentAt = true, m.now
	m.do(SyncSlots{d.writing})
}

func (m *Machine) readPause() time.Duration {
	if t := m.term; t != nil && t.stage == proving && !t.proved {
		return releasePoll
	}
	return m.cfg.slotPoll()
}

func (e SlotsSynced) apply(m *Machine) {
	d := &m.disk
	d.busy, d.problem = false, e.Problem
	if e.Problem != "" {
		d.written = Slot{}
		return
	}
	m.noteSlots(e.Slots)
	if t := m.term; t != nil && t.stage > locking {
		m.noteRivals(t)
	} else if t != nil && t.prior != nil {
		m.noteRivals(t.prior) // A bid that ZooKeeper does not answer must not deafen the term that still serves.
		t.contested = t.prior.contested
	}
	if d.writing == nil {
		return
	}
	wrote := *d.writing
	d.written, d.okAt = wrote, m.now
	d.written.Counter, d.written.Renewal = 0, 0
	if t := d.renewing; t != nil && m.noSlot(func(s Slot) bool { return s.Barred > t.Epoch }) {
		t.Lease = wrote.Lease
		m.renewed(t, d.sentAt)
	}
	if t := m.term; t != nil && t.stage > locking && wrote.Epoch == t.Epoch {
		m.barWritten(t, wrote)
	}
	if t := d.renewing; t != nil && wrote.State == Unguarded &&
		m.guard.leaving && m.noSlot(func(s Slot) bool { return s.Epoch > t.Epoch }) {
		m.guard.mayLeave = true // Any successor will read "unguarded" [12].
	}
}

func (m *Machine) noteSlots(slots map[string]SlotReading) {
	d := &m.disk
	if !d.read {
		d.read, d.own = true, slots[m.cfg.Node].Slot
		d.epoch, d.barred = max(d.epoch, d.own.Epoch), max(d.barred, d.own.Barred)
	}
	others := make(map[string]slotSighting, len(slots))
	for node, reading := range slots {
		d.settled = max(d.settled, reading.Slot.Settled)
		if node == m.cfg.Node {
			continue
		}
		reading.Slot.Counter = 0
		sighting, seen := d.others[node]
		if !seen || sighting.SlotReading != reading {
			sighting = slotSighting{reading, m.now}
		}
		others[node] = sighting
	}
	d.others = others
}

// noSlot reports that every other slot is readable and that none matches.
func (m *Machine) noSlot(matches func(Slot) bool) bool {
	for _, other := range m.disk.others {
		if other.Problem != "" || matches(other.Slot) {
			return false
		}
	}
	return true
}

func (m *Machine) noteRivals(t *term) {
	t.contested = false
	for _, other := range m.disk.others {
		if other.Slot.Epoch > t.Epoch || (t.stage == barring && other.Slot.Epoch == t.Epoch) {
			t.outbid = true
			t.contested = t.contested || other.Slot.State != Released || other.Slot.Settled > t.Epoch
		}
	}
}

// beginBarring follows a won lock. A holder whose slot is still moving is only asked
// to step down at first, so that it is not suspended halfway and made to restart.
func (m *Machine) beginBarring(t *term) {
	if !m.cfg.FileJournal {
		t.stage = proving
		return
	}
	t.stage, m.disk.epoch = barring, t.Epoch
	// A planned bid expects a live holder, even one too new for our last reading to show.
	if t.Cause != CausePlanned && !m.someHolderRenews(m.disk.others) {
		m.disk.barred = t.Epoch // [2]
	}
}

// someHolderRenews reports whether any of those guarded slots has changed within its lease.
func (m *Machine) someHolderRenews(slots map[string]slotSighting) bool {
	renews := false
	for node := range slots {
		other := m.disk.others[node]
		if other.Slot.State == Guarded && m.disk.open(other.Slot) && !m.due(other.since.Add(other.Slot.Lease)) {
			renews = true
		}
	}
	return renews
}

// barWritten takes the slots read after our write as the ones to find proofs for [5].
func (m *Machine) barWritten(t *term, wrote Slot) {
	hard := wrote.Barred == t.Epoch
	if t.outbid || (t.stage != barring && (t.stage != proving || t.hardBar || !hard)) {
		return
	}
	t.final, t.hardBar = m.disk.others, hard
	if t.stage == barring {
		t.stage, t.barredAt = proving, m.now
		t.mark(m.now, "bar")
	}
}

// hardenBar forbids older terms to renew, once they have gone quiet or had their time to step down.
func (m *Machine) hardenBar(t *term, lease time.Duration) {
	if !m.someHolderRenews(t.final) || m.due(t.barredAt.Add(m.cfg.GracefulTimeout+lease)) {
		m.disk.barred = t.Epoch
	}
}
