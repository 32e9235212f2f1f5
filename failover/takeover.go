package failover

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// preparation is the state of a term's check of the shared edits.
type preparation struct {
	busy        bool
	sentAt      Instant
	needsRepair bool
	done        bool
	result      EditsPrepared
}

// advanceTerm takes the term through as many stages as it can, and says where it stands.
func (m *Machine) advanceTerm() Reason {
	t := m.term
	for {
		before := t.stage
		reason := m.advanceStage(t)
		if m.term != t || t.stage == before {
			return reason
		}
	}
}

func (m *Machine) advanceStage(t *term) Reason {
	switch t.stage {
	case locking, barring:
		return Because(CodeTakingOver, "bidding for epoch %d (%s)", t.Epoch, t.Cause)
	case proving:
		return m.proveAndRecord(t)
	case verifying:
		return m.finishVerifying(t)
	case promoting:
		return m.promote(t)
	case confirming:
		return m.confirmReplay(t)
	}
	m.askForConfirmation(t) // An adopting term may owe that of the term which it replaced.
	return m.servingReason(t)
}

func (m *Machine) proveAndRecord(t *term) Reason {
	if !t.seenInView {
		// An older view might show an older breadcrumb.
		return Because(CodeTakingOver, "bidding for epoch %d (%s)", t.Epoch, t.Cause)
	}
	if waiting := m.prove(t); !waiting.None() {
		// Whatever was read before this proof may be out of date.
		t.proved, t.edits.done = false, false
		return waiting
	}
	if !t.proved {
		m.noteProofs(t)
	}
	mayRecord := true
	switch {
	case t.adopting:
		mayRecord = m.mayKeep(t)
	case m.cfg.FileJournal:
		m.prepareEdits(t)
		// Verifying and recording overlap, unless a growing segment could still refute the proof.
		mayRecord = t.edits.done || t.edits.needsRepair || m.settleTime(t) == 0
	}
	if mayRecord && m.canCommit() {
		m.writeBreadcrumb(t)
	}
	return Because(CodeTakingOver, "taking over in epoch %d: %s", t.Epoch, describeProofs(t.report.Proofs))
}

func (m *Machine) noteProofs(t *term) {
	t.proved, t.provedAt = true, m.now
	t.report.Proofs = map[string]Proof{}
	if before := t.predecessor; before.Released && before.Node == t.report.From && before.Node != m.cfg.Node {
		t.report.Proofs[before.Node] = ProofReleased
	}
	for node, q := range t.inquiries {
		if q.proof != "" {
			t.report.Proofs[node] = q.proof
		}
	}
	t.mark(m.now, "proof")
}

func describeProofs(proofs map[string]Proof) string {
	if len(proofs) == 0 {
		return "no other NameNode can be active"
	}
	var parts []string
	for _, node := range sortedKeys(proofs) {
		parts = append(parts, fmt.Sprintf("%s %s", node, proofs[node]))
	}
	return strings.Join(parts, ", ")
}

// mayKeep reports that nobody was promoted since our active NameNode was [15].
func (m *Machine) mayKeep(t *term) bool {
	crumb := m.zk.view.Crumb
	outcome := Refused
	switch {
	case crumb != nil && crumb.Value.Node == m.cfg.Node && !m.guard.suspended:
		outcome = Done
	case m.cfg.FileJournal:
		outcome = m.checkWriter(t.provedAt)
	case crumb == nil || crumb.Value.Problem != "":
		outcome = Done // If it is stale after all, the JournalNodes will end it.
	}
	if outcome == Refused {
		m.beginStepDown(CauseSuperseded, "", m.guard.suspended)
		m.wakeAt = m.now
	}
	return outcome == Done
}

// settleTime is nonzero when a proof rests on the word of a script or an operator.
func (m *Machine) settleTime(t *term) time.Duration {
	for _, proof := range t.report.Proofs {
		if proof == ProofFenced || proof == ProofOperator || proof == ProofExited {
			return fenceSettle
		}
	}
	return 0
}

// prepareEdits allows a repair only under a held term.
func (m *Machine) prepareEdits(t *term) {
	if e := &t.edits; !e.busy && !e.done && (t.held() || !e.needsRepair) {
		e.busy, e.sentAt = true, m.now
		m.do(PrepareEdits{
			Term: t.ID, Epoch: t.Epoch, MayRepair: t.held(), Settle: m.settleTime(t),
			WriterMayWake: len(t.provedBy(ProofLeaseLapsed)) > 0, AssumedFenced: t.provedBy(ProofOperator),
		})
	}
}

// provedBy lists the nodes against which the term holds that proof.
func (t *term) provedBy(proof Proof) []string {
	return slices.DeleteFunc(sortedKeys(t.report.Proofs), func(node string) bool { return t.report.Proofs[node] != proof })
}

func (e EditsPrepared) apply(m *Machine) {
	t := m.term
	if t == nil || t.ID != e.Term {
		return
	}
	t.edits.busy = false
	switch {
	case !t.proved || t.edits.sentAt < t.provedAt:
	case e.NeedsRepair:
		t.edits.needsRepair = true
	case !e.Blocker.None():
		m.block(Because(e.Blocker.Code, "not promoting: %s", e.Blocker.Sentence))
	default:
		t.edits.done, t.edits.result = true, e
	}
}

func (m *Machine) finishVerifying(t *term) Reason {
	if m.cfg.FileJournal && !t.adopting {
		if m.prepareEdits(t); !t.edits.done {
			return Because(CodeTakingOver, "taking over in epoch %d: %s", t.Epoch, describeProofs(t.report.Proofs))
		}
		t.Unconfirmed, t.Verified = true, t.edits.result.End
	}
	t.mark(m.now, "verify")
	t.stage = promoting
	if t.adopting {
		m.beginServing(t, Adopted)
	}
	return Reason{}
}

func (m *Machine) promote(t *term) Reason {
	switch {
	case t.called && m.nn.role == Active && !m.nn.promoting && !m.nn.doubt:
		t.mark(m.now, "promote")
		t.stage = confirming
	case t.called && m.guard.suspended:
		return m.suspendedReason()
	case t.called || m.now >= t.deadline:
	case t.guarded && !m.nn.signalable:
		m.withdraw(Because(CodePromotionFailed, "the guard could not be armed; bidding again as unguarded"))
		return m.reason
	case !t.guarded || (m.guardedUnder(t) && !m.guard.suspended):
		t.called, m.nn.promoting = true, true
		m.nn.call = m.nextSerial()
		m.do(Promote{m.nn.call, m.nn.process, t.deadline})
		m.fenceUncleanLosses(t)
	}
	return Because(CodePromoting, "promoting %s in epoch %d", m.cfg.Node, t.Epoch)
}

func (m *Machine) confirmReplay(t *term) Reason {
	if !t.Unconfirmed { // JournalNodes recover for themselves.
		m.beginServing(t, Promoted)
	}
	m.askForConfirmation(t)
	return Because(CodePromoting, "promoting %s in epoch %d", m.cfg.Node, t.Epoch)
}

// askForConfirmation waits until the promotion has landed, since before that no replay can show.
func (m *Machine) askForConfirmation(t *term) {
	landed := m.nn.role == Active && !m.nn.doubt
	if t.Unconfirmed && landed && !t.confirm.busy && m.due(t.confirm.retryAt) {
		t.confirm.busy = true
		m.do(ConfirmReplay{t.ID, t.Verified})
	}
}

func (e ReplayConfirmed) apply(m *Machine) {
	t := m.term
	if t == nil || t.ID != e.Term {
		return
	}
	t.confirm = pacing{retryAt: m.now.Add(retryPause)}
	switch e.Outcome {
	case Done:
		t.Unconfirmed = false
		if t.stage == serving {
			return
		}
		if edits := t.edits.result; edits.End.LastTxid > edits.Applied {
			t.report.FirstTxid, t.report.LastTxid = edits.Applied+1, edits.End.LastTxid
		}
		t.mark(m.now, "confirm")
		m.beginServing(t, Promoted)
	case Refused:
		// Every write that it acknowledges from here on forks the namespace.
		m.block(Because(CodeReplayShort, "stopping the NameNode, which did not replay the whole log: %s", e.Problem))
		m.beginStepDown(CauseBadPromotion, "", true)
	case Unknown:
	}
}

func (m *Machine) beginServing(t *term, result Result) {
	t.stage, t.Since = serving, m.now
	m.disk.barred, m.disk.settled = max(m.disk.barred, t.Epoch), max(m.disk.settled, t.Epoch)
	m.blocked, m.campaign.backoff = Reason{}, 0
	t.report.Result = result
	t.report.Reason = Because(CodeServing, "%s %s in %s (%s): %s", result, m.cfg.Node,
		t.report.Took().Round(time.Millisecond), t.Cause, describeProofs(t.report.Proofs))
	m.do(Report{t.report})
}

func (m *Machine) servingReason(t *term) Reason {
	if m.guard.suspended {
		return m.suspendedReason()
	}
	if fault := m.fault(); fault != "" {
		return m.reasonToStay(fault)
	}
	switch {
	case !m.online() && !m.justStarted():
		return Because(CodeZooKeeperLost, "staying active in epoch %d without ZooKeeper", t.Epoch)
	case m.cfg.FileJournal && !m.nn.signalable:
		return Because(CodeServing, "active in epoch %d, unguarded: run zkfc as the NameNode's user and in its PID namespace, "+
			"or a lost host will need fencing", t.Epoch)
	}
	return Because(CodeServing, "active in epoch %d", t.Epoch)
}

func (m *Machine) suspendedReason() Reason {
	return Because(CodeSuspended, "the NameNode is suspended: it resumes once the lease is regained, and is killed if another node takes over")
}
