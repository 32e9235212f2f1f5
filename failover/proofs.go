package failover

import (
	"slices"
	"time"
)

// inquiry is a bid's search for a proof against one node.
type inquiry struct {
	node      string
	proof     Proof // Once found, it holds for the rest of the term.
	demote    progress
	fence     progress
	realFence bool
	fencedAt  Instant // When the fencing methods ended.
	problem   string  // Why fencing failed.
	wantProbe bool
}

func (q *inquiry) reallyFenced() bool { return q.fence == succeeded && q.realFence }

// progress is how far one call against a peer has come. Each is made once in a term.
type progress int

const (
	notTried progress = iota
	running
	failed
	succeeded
)

// finding is where a search for proof stands.
type finding struct {
	state findingState
	proof Proof  // If it is proved, and about one node.
	why   Reason // If it is not.
}

type findingState int

const (
	awaited    findingState = iota // A proof may yet come.
	impossible                     // None will come in this term.
	proved
)

func provedBy(proof Proof) finding { return finding{state: proved, proof: proof} }

func awaiting(format string, args ...any) finding {
	return finding{state: awaited, why: Because(CodeAwaitingProof, format, args...)}
}

func noProof(node, why string) finding {
	return finding{state: impossible, why: Because(CodeNoProof, "not promoting: %s may still be writing: %s; "+
		"once its NameNode is certainly stopped, run `haadmin failover --assume-fenced %[1]s`", node, why)}
}

// seekProofs works towards a proof against every suspect, all at once. It lists
// the suspects afresh each time, since a NameNode may answer "active" at any moment.
func (m *Machine) seekProofs(b *bid) finding {
	all := finding{state: proved}
	for _, node := range m.suspects(b) {
		if b.inquiries[node] == nil {
			b.inquiries[node] = &inquiry{node: node}
		}
		q := b.inquiries[node]
		if m.fenceRefuted(q) {
			return noProof(node, "a fencing method reported success, but its NameNode still answers that it is active")
		}
		if q.proof != "" {
			continue
		}
		found := m.seekProof(b, q)
		switch found.state {
		case impossible:
			return found
		case awaited:
			all = found
		case proved:
			q.proof = found.proof
		}
	}
	if all.state == proved && !b.term.proved {
		m.noteProofs(b)
	}
	b.term.proved = all.state == proved
	return all
}

// fenceRefuted reports that a fencing method has lied. The suspect is asked for as long as the log is watched.
func (f *facts) fenceRefuted(q *inquiry) bool {
	p := f.peer(q.node)
	return q.proof == ProofFenced && p.probeAskedAt > q.fencedAt && p.probe.NameNode == Active
}

func (m *Machine) noteProofs(b *bid) {
	t := b.term
	b.provedAt = m.now
	t.report.Proofs = map[string]Proof{}
	// After a clean release the last holder is no suspect, but the history should still say why not.
	if before := t.predecessor; before.Released && before.Node == t.report.From && before.Node != m.cfg.Node {
		t.report.Proofs[before.Node] = ProofReleased
	}
	for node, q := range b.inquiries {
		if q.proof != "" {
			t.report.Proofs[node] = q.proof
		}
	}
	t.mark(m.now, "proof")
}

// seekProof tries the proofs against one node, the cheapest first.
func (m *Machine) seekProof(b *bid, q *inquiry) finding {
	node := q.node
	final, hasSlot := b.final[node]
	if final.Problem != "" {
		return m.withoutSlot(node, final.Problem)
	}
	p := m.peer(node)
	active := p != nil && m.answersActive(p)
	unrecorded := m.promotedUnrecorded(node, final.Slot)
	// The node's records count only if they tell the whole story of its NameNode.
	recordsCount := !unrecorded && !active && (hasSlot || !m.cfg.FileJournal)

	switch {
	case recordsCount && m.hasReleased(b, node):
		return provedBy(ProofReleased)
	case q.demote == succeeded:
		return provedBy(ProofDemoted)
	case recordsCount && final.Slot.State == Guarded:
		return m.awaitLease(b, q)
	}

	m.askToStepDown(b, q)
	if m.mayYetStepDown(b, q) {
		return awaiting("waiting for %s to step down", node)
	}
	q.wantProbe = true // Not sooner: a probe's login would slow the NameNode as it steps down.
	switch {
	case !m.cfg.FileJournal:
		return m.onceFenced(b, q, ProofJournalEpoch)
	case active && p.probeAskedAt < b.began:
		return awaiting("asking %s whether it is still active", node)
	}
	return m.proveByFencing(b, q, unrecorded)
}

// withoutSlot deals with a slot that cannot be read, and so might say anything.
func (f *facts) withoutSlot(node, problem string) finding {
	if f.assumedFenced(node) {
		return provedBy(ProofOperator)
	}
	return finding{state: impossible, why: Because(CodeSlotUnreadable, "not promoting: the slot of %s cannot be read (%s); "+
		"start its controller, or stop its NameNode and run `haadmin failover --assume-fenced %[1]s`", node, problem)}
}

// hasReleased reports that the node's controller has said so in either witness, or that a successor has proved as much.
// A release counts only if it is of the term that the slot showed after our bar, or of a later one.
func (f *facts) hasReleased(b *bid, node string) bool {
	final, latest := b.final[node].Slot, f.disk.others[node].Slot
	if before := b.term.predecessor; before.Node == node && before.Released && before.Epoch >= final.Epoch {
		return true
	}
	releasedSince := latest.State == Released && latest.Epoch >= final.Epoch
	return f.cfg.FileJournal && (!f.disk.open(final) || releasedSince)
}

// awaitLease waits until the node's lease has passed since we first saw each witness's
// final value. No fencing method shortens that, but the node may step down meanwhile.
func (m *Machine) awaitLease(b *bid, q *inquiry) finding {
	final := b.final[q.node]
	m.hardenBar(b, final.Slot.Lease)
	if b.hardBar { // Before the bar, no value of the slot is final.
		lapsesAt := max(final.since, b.witnessSince).Add(m.rule13LeaseOf(final.Slot))
		if m.reached(lapsesAt) {
			return m.onceFenced(b, q, ProofLeaseLapsed)
		}
		m.wakeAt(lapsesAt)
	}
	m.askToStepDown(b, q)
	return awaiting("waiting for %s to step down, or for its lease of %s to run out", q.node, final.Slot.Lease)
}

// rule13LeaseOf is how long to wait for another node: as long as its slot says, whatever our own setting is.
func (f *facts) rule13LeaseOf(slot Slot) time.Duration { return slot.Lease }

// askToStepDown sends transitionToStandby to the suspect, as soon as its success would prove something.
func (m *Machine) askToStepDown(b *bid, q *inquiry) {
	if !m.worthAsking(q) {
		return
	}
	if m.rule10PromotionMayArrive(b, m.peer(q.node)) {
		q.wantProbe = true // It may show that the call has landed.
		m.wakeAt(m.demotionGivenUpAt(b))
		return
	}
	q.demote = running
	m.do(DemotePeer{b.term.ID, q.node})
}

// worthAsking reports that the suspect has not been asked to step down, and might answer. A silent node gets no wait.
func (f *facts) worthAsking(q *inquiry) bool {
	p := f.peer(q.node)
	if p == nil || q.demote != notTried {
		return false
	}
	noAnswer := p.probed() && p.probe.NameNode == "" && p.probe.Member == nil
	return f.fresh(p) || !noAnswer
}

// mayYetStepDown reports, after askToStepDown, that a demotion is on its way or is only being held back.
func (f *facts) mayYetStepDown(b *bid, q *inquiry) bool {
	heldBack := f.worthAsking(q) && !f.reached(f.demotionGivenUpAt(b))
	return q.demote == running || heldBack
}

func (f *facts) demotionGivenUpAt(b *bid) Instant { return b.barredAt.Add(f.cfg.GracefulTimeout) }

// rule10PromotionMayArrive reports that the one transitionToActive of the
// peer's term may still be on its way. Until it has landed, "standby" means nothing.
func (f *facts) rule10PromotionMayArrive(b *bid, p *peer) bool {
	final, latest := b.final[p.Node].Slot, f.disk.others[p.Node].Slot
	returned := latest.Epoch == final.Epoch && !latest.Promoting
	seenActive := p.probeAskedAt >= b.barredAt && p.probe.NameNode == Active
	return final.Promoting && !returned && !seenActive
}

// onceFenced grants a proof that needs no fencer, unless the operator has made fencing a condition.
func (m *Machine) onceFenced(b *bid, q *inquiry, proof Proof) finding {
	if !m.cfg.WaitForMethods || q.fence == succeeded || m.assumedFenced(q.node) {
		return provedBy(proof)
	}
	m.fence(b, q)
	if q.fence == running {
		return awaiting("fencing %s", q.node)
	}
	return noProof(q.node, "ha.fencing.wait-for-methods is set and fencing failed: "+q.problem)
}

// proveByFencing is the last resort on a file journal, against a node that no guard will stop.
func (m *Machine) proveByFencing(b *bid, q *inquiry, unrecorded bool) finding {
	node, p := q.node, m.peer(q.node)
	if m.assumedFenced(node) {
		return provedBy(ProofOperator)
	}
	if p != nil && p.RealFencer {
		m.fence(b, q)
		if q.fence == running {
			return awaiting("fencing %s", node)
		}
	}
	if q.reallyFenced() {
		return provedBy(ProofFenced)
	}
	// With a no-op method Apache's controller would promote unseen. We do so only
	// when the host answers, its controller has let go, and the NameNode's port is closed.
	if unrecorded && p != nil && p.NoOpFencer {
		if p.probeAskedAt < b.began {
			return awaiting("asking %s whether its NameNode has exited", node)
		}
		if p.probe.Apache && p.probe.NameNode == Gone {
			return provedBy(ProofExited)
		}
	}
	if q.fence == failed {
		return noProof(node, "it is unguarded, did not step down, and fencing failed: "+q.problem)
	}
	return noProof(node, "it is unguarded, did not step down, and no fencing method that does anything succeeded")
}

// fence starts the methods against a suspect, unless they have been tried.
func (m *Machine) fence(b *bid, q *inquiry) {
	if q.fence != notTried {
		return
	}
	if m.peer(q.node) == nil {
		q.fence, q.problem = failed, "it is not in this configuration"
		return
	}
	q.fence = running
	m.startFencer(b.term, q.node)
}

func (m *Machine) startFencer(t *term, node string) {
	m.fencers = append(m.fencers, Fence{t.ID, node})
	m.do(Fence{t.ID, node})
}

// uncleanLosses lists the nodes that were outwaited and never fenced. The methods are still
// run, since they may power off a host or free its clients. Nothing waits for them.
func (f *facts) uncleanLosses(b *bid) []string {
	var nodes []string
	for _, node := range sortedKeys(b.inquiries) {
		q, p := b.inquiries[node], f.peer(node)
		unclean := q.proof == ProofLeaseLapsed || q.proof == ProofJournalEpoch
		if unclean && q.fence == notTried && p != nil && p.RealFencer {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (b *bid) wantsProbe(node string) bool {
	q := b.inquiries[node]
	if b.term.stage != proving || q == nil {
		return false
	}
	return q.wantProbe && (q.proof == "" || q.proof == ProofFenced)
}

func (e PeerDemoted) record(f *facts) { f.news.peerDemoted = &e }

func (e PeerFenced) record(f *facts) {
	f.fencers = slices.DeleteFunc(f.fencers, func(fence Fence) bool { return fence == Fence{e.Term, e.Node} })
	f.news.peerFenced = &e
}

// heedPeers notes the result of a call against a suspect.
func (b *bid) heedPeers(news *news, now Instant) {
	if answer := news.peerDemoted; answer != nil {
		if q := b.inquiry(answer.Term, answer.Node); q != nil {
			q.demote = progressOf(answer.OK)
		}
	}
	if answer := news.peerFenced; answer != nil {
		if q := b.inquiry(answer.Term, answer.Node); q != nil {
			q.fence, q.realFence, q.problem = progressOf(answer.OK), answer.Real, answer.Problem
			q.fencedAt = now
		}
	}
}

// inquiry is nil for an earlier term, whose results prove nothing: the node may have been promoted since.
func (b *bid) inquiry(termID, node string) *inquiry {
	if termID != b.term.ID {
		return nil
	}
	return b.inquiries[node]
}

func progressOf(ok bool) progress {
	if ok {
		return succeeded
	}
	return failed
}
