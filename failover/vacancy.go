package failover

// vacancy says whether the active's place is open to bids. Nothing here bears on safety, which
// rests on the proofs: it keeps a serving NameNode from being deposed for no good reason.
type vacancy struct {
	state    vacancyState
	cause    Cause  // Why it is vacant.
	obstacle Reason // Why it is not.
}

type vacancyState int

const (
	vacant  vacancyState = iota
	locked               // Another node holds the lock, and may keep it.
	claimed              // The lock is no obstacle, but a peer may be serving all the same.
)

func (f *facts) vacancy() vacancy {
	if f.lockIsForeign() && !f.holderHasGone() {
		holder := f.zk.view.Lock.Value.Node
		if holder == "" {
			holder = "a node that is not in this configuration"
		}
		return vacancy{state: locked, obstacle: Because(CodeStandingBy, "staying standby: %s holds the lock", holder)}
	}
	cause := f.recordedCause()
	for _, p := range f.peers {
		if obstacle := f.claimOf(p); !obstacle.None() {
			return vacancy{state: claimed, obstacle: obstacle}
		}
		if f.zk.view.record().Cause == "" && f.leftWithoutWord(p) && f.isIncumbent(p) {
			cause = CauseHostSilent
		}
	}
	return vacancy{state: vacant, cause: cause}
}

// recordedCause is why the last term ended, if the term znode still speaks for the last holder.
func (f *facts) recordedCause() Cause {
	record := f.zk.view.record()
	// A bid that was given up passes on the cause of the term before it.
	givenUp := record.CrumbEpoch != record.Epoch && record.Cause != CauseAdopted
	noHolderSince := f.zk.lastHolder == "" || f.zk.lastHolder == record.Node
	if record.Cause != "" && (givenUp || noHolderSince) {
		return record.Cause
	}
	return CauseVacant
}

// claimOf says why a peer goes first although it has no lock, as after an outage of ZooKeeper.
func (f *facts) claimOf(p *peer) Reason {
	// A heartbeat trails the release of its term, and a crash should not wait for the next one.
	if word := f.latestWord(p); word != nil && word.Claims && !f.termIsReleased(p.Node, word.Term) {
		return Because(CodeIncumbent, "staying standby: %s is serving or about to, and goes first", p.Node)
	}
	if !f.leftWithoutWord(p) {
		return Reason{}
	}
	incumbent := f.isIncumbent(p)
	runsApache := p.probed() && p.probe.Apache // Then no word will ever come.
	switch {
	case incumbent && !f.lost(p) && !runsApache:
		return Because(CodeIncumbent, "staying standby: %s may still be serving, and has a lease's time to say so", p.Node)
	case !incumbent && p.probeAskedAt == 0:
		return Because(CodeStarting, "asking %s directly whether it is active", p.Node)
	}
	return Reason{}
}

// leftWithoutWord reports that the peer's controller is silent, and did not release the last term.
func (f *facts) leftWithoutWord(p *peer) bool {
	return f.latestWord(p) == nil && !f.termIsReleased(p.Node, f.zk.view.record().ID)
}

// isIncumbent reports that either witness shows a term of that peer as still open.
func (f *facts) isIncumbent(p *peer) bool {
	record := f.zk.view.record()
	if record.Node == p.Node && !record.Released {
		return true
	}
	slot, hasSlot := f.disk.others[p.Node]
	return hasSlot && f.disk.open(slot.Slot)
}

// canDepose reports that the lock is free, ours, or held by a controller of ours.
// An Apache holder has no heartbeat and is never deposed.
func (f *facts) canDepose() bool {
	if !f.lockIsForeign() {
		return true
	}
	holder := f.zk.view.Lock.Value.Node
	p := f.peer(holder)
	return p != nil && p.present && f.zk.view.record().Node == holder
}

// holderHasGone reports that another node's lock is only waiting for its session to expire:
// the holder is lost, or cannot reach ZooKeeper and no longer wants the lock.
func (f *facts) holderHasGone() bool {
	p := f.peer(f.zk.view.Lock.Value.Node)
	if !f.canDepose() || f.fresh(p) {
		return false
	}
	word := f.latestWord(p)
	disclaims := word != nil && !word.Claims
	return f.lost(p) || disclaims || f.termIsReleased(p.Node, f.zk.view.record().ID)
}

// holderServes reports that the holder of a foreign lock has got as far as an active NameNode.
func (f *facts) holderServes() bool {
	p := f.peer(f.zk.view.Lock.Value.Node)
	if p == nil {
		return false
	}
	byHeartbeat := f.fresh(p) && p.member.NameNode == Active
	return byHeartbeat || (p.probed() && p.probe.NameNode == Active)
}

// termIsReleased reports that either witness shows the node's present term as released.
func (f *facts) termIsReleased(node, id string) bool {
	record := f.zk.view.record()
	if record.Node != node || record.ID != id {
		return false
	}
	slot := f.disk.others[node].Slot
	return record.Released || (slot.State == Released && slot.Epoch >= record.Epoch)
}
