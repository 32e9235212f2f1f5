package failover

// vacancy says why the role is open to bids, or else what stands in the way.
// Nothing here bears on safety, which rests on the proofs: it keeps a serving
// NameNode from being deposed for no good reason.
func (m *Machine) vacancy() (Cause, Reason) {
	record := m.zk.view.record()
	cause := CauseVacant
	// A bid that was given up passes on the cause of the term before it.
	givenUp := record.CrumbEpoch != record.Epoch && record.Cause != CauseAdopted
	if record.Cause != "" && (givenUp || m.zk.lastHolder == "" || m.zk.lastHolder == record.Node) {
		cause = record.Cause
	}
	if m.lockIsForeign() {
		holder := m.zk.view.Lock.Value.Node
		p := m.peers[holder]
		if !m.canDepose() || m.fresh(p) || (!m.lost(p) && !m.hasLetGo(holder, p)) {
			if holder == "" {
				holder = "a node that is not in this configuration"
			}
			return "", Because(CodeStandingBy, "staying standby: %s holds the lock", holder)
		}
	}
	for _, cfg := range m.cfg.Peers {
		p := m.peers[cfg.Node]
		word := m.latestWord(p)
		slot, hasSlot := m.disk.others[cfg.Node]
		incumbent := (record.Node == cfg.Node && !record.Released) || (hasSlot && m.disk.open(slot.Slot))
		switch {
		case word != nil && word.Claims && !m.termIsReleased(cfg.Node, word.Term):
			return "", Because(CodeIncumbent, "staying standby: %s is serving or about to, and goes first", cfg.Node)
		case word != nil || m.termIsReleased(cfg.Node, record.ID):
		case incumbent && !m.lost(p) && (!p.probed() || !p.probe.Apache):
			return "", Because(CodeIncumbent, "staying standby: %s may still be serving, and has a lease's time to say so", cfg.Node)
		case incumbent && record.Cause == "":
			cause = CauseHostSilent
		case !incumbent && p.probeAskedAt == 0:
			return "", Because(CodeStarting, "asking %s directly whether it is active", cfg.Node)
		}
	}
	return cause, Reason{}
}

// canDepose reports that the lock is free, ours, or held by a controller of ours.
// An Apache holder has no heartbeat and is never deposed.
func (m *Machine) canDepose() bool {
	if !m.lockIsForeign() {
		return true
	}
	holder := m.zk.view.Lock.Value.Node
	p := m.peers[holder]
	return p != nil && p.present && m.zk.view.record().Node == holder
}

// hasLetGo reports that a holder which cannot reach ZooKeeper no longer wants its lock.
func (m *Machine) hasLetGo(node string, p *peer) bool {
	word := m.latestWord(p)
	return (word != nil && !word.Claims) || m.termIsReleased(node, m.zk.view.record().ID)
}

// termIsReleased reports that either witness shows the node's present term as released.
func (m *Machine) termIsReleased(node, id string) bool {
	record := m.zk.view.record()
	slot := m.disk.others[node].Slot
	return record.Node == node && record.ID == id &&
		(record.Released || (slot.State == Released && slot.Epoch >= record.Epoch))
}
