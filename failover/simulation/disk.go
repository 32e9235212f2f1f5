package simulation

import "zkfc/failover"

// storedSlot is a node's slot as the file server holds it.
type storedSlot struct {
	slot   failover.Slot
	issued int // Orders writes by when they were sent; zero if there has been none.
}

// onDisk runs do at the file server, once the host's mount lets it through.
func (n *node) onDisk(do func()) {
	n.w.after(n.delay(diskDelays), func() { n.whenMounted(do) })
}

func (n *node) whenMounted(do func()) {
	if n.w.now < n.diskHungUntil {
		n.w.at(n.diskHungUntil, func() { n.whenMounted(do) })
		return
	}
	do()
}

// store lands a write, however long ago it was sent.
func (n *node) store(write storedSlot) {
	if n.rule14Supersedes(write) {
		n.slot = write
	}
}

// rule14Supersedes has readers take the newest write, and not the last to land.
func (n *node) rule14Supersedes(write storedSlot) bool { return write.issued > n.slot.issued }

// slotSync is one SyncSlots on its way.
type slotSync struct {
	*daemon
	write    storedSlot
	position int
}

func (d *daemon) syncSlots(write *failover.Slot) {
	s := &slotSync{daemon: d}
	if write != nil {
		s.write = storedSlot{*write, d.w.next()}
	}
	d.n.onDisk(s.proceed)
}

// proceed makes the write, then the reads [4] [5]. Any time may pass between two of them.
func (s *slotSync) proceed() {
	w, n := s.w, s.n
	if w.now < n.diskErrorUntil {
		if s.write.issued != 0 { // A write that returned an error may land all the same.
			w.after(w.upTo(2*n.config.Lease), func() { n.store(s.write) })
		}
		s.send(failover.SlotsSynced{Problem: "input/output error"})
		return
	}
	writeAt := s.rule5ReadsBeforeBar()
	if s.write.slot.Renewal == s.write.slot.Counter {
		writeAt = s.rule4ReadsBeforeRenewal()
	}
	for s.position <= len(w.nodes) {
		if s.position == writeAt {
			n.store(s.write)
		} else {
			s.read(w.nodes[s.position%len(w.nodes)])
		}
		s.position++
		if pause := n.stall(diskGaps); pause > 0 {
			w.after(pause, func() { n.whenMounted(s.proceed) })
			return
		}
	}
	s.sendAfter(n.stall(diskAnswers), failover.SlotsSynced{Slots: s.slots})
}

// Holder and successor both write before they read any slot.

func (s *slotSync) rule4ReadsBeforeRenewal() int { return 0 }
func (s *slotSync) rule5ReadsBeforeBar() int     { return 0 }

func (s *slotSync) read(owner *node) {
	switch {
	case owner.slot.issued == 0:
	case owner != s.n && s.w.mishap(badReads):
		s.slots[owner.id] = failover.SlotReading{Problem: "bad checksum"}
	default:
		s.slots[owner.id] = failover.SlotReading{Slot: owner.slot.slot}
	}
}

// readJournal answers with what look saw at the file server some time before.
func (d *daemon) readJournal(look func() failover.Event) {
	d.n.onDisk(func() { d.sendAfter(d.n.delay(diskAnswers), look()) })
}

func (d *daemon) prepareEdits(a failover.PrepareEdits) {
	j := &d.w.journal
	before := j.lastTxid
	d.w.after(a.Settle, func() {
		d.readJournal(func() failover.Event {
			result := failover.EditsPrepared{Term: a.Term, End: failover.LogEnd{LastTxid: j.lastTxid}}
			switch {
			case a.Settle > 0 && j.lastTxid != before:
				result.Blocker = failover.Because(failover.CodeEditsGrowing, "the last segment still grows")
			case j.damaged:
				result.Blocker = failover.Because(failover.CodeEditsDamaged, "the log has a gap")
			case (j.torn || a.WriterMayWake && j.nfs3) && !a.MayRepair:
				result.NeedsRepair = true
			default:
				j.torn = false
			}
			return result
		})
	})
}

func (d *daemon) confirmReplay(a failover.ConfirmReplay) {
	p := d.n.process
	d.readJournal(func() failover.Event {
		return failover.ReplayConfirmed{Term: a.Term, Outcome: doneIf(p.firstTxid == a.End.LastTxid+1 && !p.skipsEdits), Problem: "it starts elsewhere"}
	})
}

func (d *daemon) checkWriter(a failover.CheckWriter) {
	d.readJournal(func() failover.Event {
		writer := d.w.journal.writer
		return failover.WriterChecked{Outcome: doneIf(writer != nil && writer.n == d.n && writer.name == a.Process)}
	})
}

func doneIf(ok bool) failover.Outcome {
	if ok {
		return failover.Done
	}
	return failover.Refused
}
