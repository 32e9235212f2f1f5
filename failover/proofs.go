package failover

import "slices"

// progress is how far one call against a peer has come.
type progress int

const (
	notTried progress = iota
	running
	failed
	succeeded
)

// inquiry is a term's search for a proof against one node.
type inquiry struct {
	proof     Proof
	demote    progress
	fence     progress
	realFence bool
	problem   string // Why fencing failed.
	wantProbe bool
}

func (t *term) wantsProbe(node string) bool {
	q := t.inquiries[node]
	return t.stage == proving && q != nil && q.wantProbe && q.proof == ""
}

// suspects lists every other NameNode that may be active [9].
func (m *Machine) suspects(t *term) []string {
	var nodes []string
	if crumb := m.zk.view.Crumb; crumb != nil && crumb.Value.Node != "" {
		nodes = append(nodes, crumb.Value.Node)
	}
	for node, other := range t.final {
		if other.Problem != "" || m.disk.open(other.Slot) {
			nodes = append(nodes, node)
		}
	}
	for _, cfg := range m.cfg.Peers {
		if m.answersActive(m.peers[cfg.Node]) {
			nodes = append(nodes, cfg.Node)
		}
	}
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), func(node string) bool { return node == m.cfg.Node })
}

// answersActive reports a NameNode that is active by its own word, whatever the witnesses say.
func (m *Machine) answersActive(p *peer) bool {
	if m.fresh(p) {
		return p.member.NameNode == Active && p.member.Term == "" && p.member.Claims
	}
	return p.probed() && p.probe.NameNode == Active
}

// crumbIsOurs reports that a controller of ours wrote the breadcrumb, so that its records cover that node.
func (m *Machine) crumbIsOurs() bool {
	crumb, record := m.zk.view.Crumb, m.zk.view.record()
	return crumb != nil && record.CrumbZxid == crumb.Mzxid
}

// badCrumb explains a breadcrumb that leaves it unknown whom a proof is needed against.
func (m *Machine) badCrumb() Reason {
	if crumb := m.zk.view.Crumb; crumb != nil && crumb.Value.Problem != "" && !m.crumbIsOurs() {
		return Because(CodeBadBreadcrumb, "the breadcrumb %s; `haadmin repair-breadcrumb` mends it", crumb.Value.Problem)
	}
	return Reason{}
}

// prove works towards a proof for every suspect. It returns the zero Reason once it has them all.
// It may end the term.
func (m *Machine) prove(t *term) Reason {
	// A NameNode that is active already is no worse off for a new breadcrumb, and would be suspended without a term.
	if bad := m.badCrumb(); !bad.None() && !t.adopting {
		m.block(Because(bad.Code, "not promoting: %s", bad.Sentence))
		return m.blocked
	}
	var waiting Reason
	for _, node := range m.suspects(t) {
		if t.inquiries[node] == nil {
			t.inquiries[node] = &inquiry{}
		}
		q := t.inquiries[node]
		if q.proof != "" {
			continue
		}
		var reason Reason
		if q.proof, reason = m.proofAgainst(t, node, q); q.proof != "" {
			continue
		}
		if reason.Code != CodeAwaitingProof {
			m.block(reason)
			return reason
		}
		waiting = reason
	}
	return waiting
}

// proofAgainst returns a proof, or what is being waited for, or why there will be none.
func (m *Machine) proofAgainst(t *term, node string, q *inquiry) (Proof, Reason) {
	p := m.peers[node]
	final, hasSlot := t.final[node]
	if final.Problem != "" {
		if m.assumedFenced(node) {
			return ProofOperator, Reason{}
		}
		return "", Because(CodeSlotUnreadable, "not promoting: the slot of %s cannot be read (%s); start its controller, "+
			"or stop its NameNode and run `haadmin failover --assume-fenced %[1]s`", node, final.Problem)
	}
	crumb := m.zk.view.Crumb
	byApache := crumb != nil && crumb.Value.Node == node &&
		(!m.crumbIsOurs() || (m.cfg.FileJournal && final.Slot.Epoch < m.zk.view.record().CrumbEpoch))
	active := p != nil && m.answersActive(p)
	covered := !byApache && !active && (hasSlot || !m.cfg.FileJournal)

	if covered && m.hasReleased(t, node) {
		return ProofReleased, Reason{}
	}
	if q.demote == succeeded {
		return ProofDemoted, Reason{}
	}
	if covered && final.Slot.State == Guarded {
		return m.awaitLease(t, node, q)
	}
	if m.askToStepDown(t, node, q) {
		return "", Because(CodeAwaitingProof, "waiting for %s to step down", node)
	}
	q.wantProbe = true // Not sooner: a probe's login would slow the NameNode as it steps down.
	if !m.cfg.FileJournal {
		return m.onceFenced(t, node, q, ProofJournalEpoch)
	}
	if active && p.probeAskedAt < t.began {
		return "", Because(CodeAwaitingProof, "asking %s whether it is still active", node)
	}
	return m.proveByFencing(t, node, q, byApache)
}

// hasReleased reports that the node's controller has said so in either witness, or that a successor has proved as much.
func (m *Machine) hasReleased(t *term, node string) bool {
	final, latest := t.final[node].Slot, m.disk.others[node].Slot
	if before := t.predecessor; before.Node == node && before.Released && before.Epoch >= final.Epoch {
		return true
	}
	return m.cfg.FileJournal && (!m.disk.open(final) || (latest.State == Released && latest.Epoch >= final.Epoch))
}

// awaitLease waits until the node's own lease [13] has passed since we first saw
// each witness's final value. No fencing method shortens that.
func (m *Machine) awaitLease(t *term, node string, q *inquiry) (Proof, Reason) {
	final := t.final[node]
	m.hardenBar(t, final.Slot.Lease)
	if t.hardBar && m.due(max(final.since, t.witnessSince).Add(final.Slot.Lease)) {
		return m.onceFenced(t, node, q, ProofLeaseLapsed)
	}
	m.askToStepDown(t, node, q)
	return "", Because(CodeAwaitingProof, "waiting for %s to step down, or for its lease of %s to run out", node, final.Slot.Lease)
}

// askToStepDown demotes a peer that answers, and reports whether that may yet give a proof.
func (m *Machine) askToStepDown(t *term, node string, q *inquiry) bool {
	p := m.peers[node]
	if p == nil || q.demote != notTried {
		return q.demote == running
	}
	if !m.fresh(p) && p.probed() && p.probe.NameNode == "" && p.probe.Member == nil {
		return false // A silent node gets no wait.
	}
	// While its term's one transitionToActive may be on the way, "standby" means nothing [10].
	final, latest := t.final[node].Slot, m.disk.others[node].Slot
	if final.Promoting && (latest.Promoting || latest.Epoch != final.Epoch) &&
		(p.probeAskedAt < t.barredAt || p.probe.NameNode != Active) {
		q.wantProbe = true
		return !m.due(t.barredAt.Add(m.cfg.GracefulTimeout))
	}
	q.demote = running
	m.do(DemotePeer{t.ID, node})
	return true
}

// onceFenced grants a proof that needs no fencer, unless the operator has made fencing a condition.
func (m *Machine) onceFenced(t *term, node string, q *inquiry, proof Proof) (Proof, Reason) {
	if !m.cfg.WaitForMethods || q.fence == succeeded || m.assumedFenced(node) {
		return proof, Reason{}
	}
	if m.fence(t, node, q) {
		return "", Because(CodeAwaitingProof, "fencing %s", node)
	}
	return "", noProof(node, "ha.fencing.wait-for-methods is set and fencing failed: "+q.problem)
}

// proveByFencing is the last resort on a file journal, against a node that no guard will stop.
func (m *Machine) proveByFencing(t *term, node string, q *inquiry, byApache bool) (Proof, Reason) {
	if m.assumedFenced(node) {
		return ProofOperator, Reason{}
	}
	cfg, _ := m.cfg.peer(node)
	if cfg.RealFencer && m.fence(t, node, q) {
		return "", Because(CodeAwaitingProof, "fencing %s", node)
	}
	if q.fence == succeeded && q.realFence {
		return ProofFenced, Reason{}
	}
	// With a no-op method Apache's controller would promote unseen. We do so only
	// when the host answers, its controller has let go, and the NameNode's port is closed.
	if p := m.peers[node]; byApache && cfg.NoOpFencer {
		if p.probeAskedAt < t.began {
			return "", Because(CodeAwaitingProof, "asking %s whether its NameNode has exited", node)
		}
		if p.probe.Apache && p.probe.NameNode == Gone {
			return ProofExited, Reason{}
		}
	}
	if q.fence == failed {
		return "", noProof(node, "it is unguarded, did not step down, and fencing failed: "+q.problem)
	}
	return "", noProof(node, "it is unguarded, did not step down, and no fencing method that does anything succeeded")
}

func noProof(node, why string) Reason {
	return Because(CodeNoProof, "not promoting: %s may still be writing: %s; once its NameNode is certainly stopped, "+
		"run `haadmin failover --assume-fenced %[1]s`", node, why)
}

// fence starts the methods against a node, once a term, and reports whether they are still running.
func (m *Machine) fence(t *term, node string, q *inquiry) bool {
	if q.fence != notTried {
		return q.fence == running
	}
	if m.peers[node] == nil {
		q.fence, q.problem = failed, "it is not in this configuration"
		return false
	}
	q.fence = running
	m.fencers = append(m.fencers, Fence{t.ID, node})
	m.do(Fence{t.ID, node})
	return true
}

// fenceUncleanLosses still runs the methods, which may power off a host or free its clients. Nothing waits for them.
func (m *Machine) fenceUncleanLosses(t *term) {
	for _, node := range sortedKeys(t.inquiries) {
		q := t.inquiries[node]
		if cfg, _ := m.cfg.peer(node); cfg.RealFencer && (q.proof == ProofLeaseLapsed || q.proof == ProofJournalEpoch) {
			m.fence(t, node, q)
		}
	}
}

func (m *Machine) inquiry(termID, node string) *inquiry {
	if m.term == nil || m.term.ID != termID {
		return &inquiry{} // A result from an earlier term proves nothing.
	}
	return m.term.inquiries[node]
}

func progressOf(ok bool) progress {
	if ok {
		return succeeded
	}
	return failed
}

func (e PeerDemoted) apply(m *Machine) { m.inquiry(e.Term, e.Node).demote = progressOf(e.OK) }

func (e PeerFenced) apply(m *Machine) {
	m.fencers = slices.DeleteFunc(m.fencers, func(f Fence) bool { return f == Fence{e.Term, e.Node} })
	q := m.inquiry(e.Term, e.Node)
	q.fence, q.realFence, q.problem = progressOf(e.OK), e.Real, e.Problem
}
