package failover

// A promoted NameNode must go on from the end of the log that was verified for it. The duty to
// check that is Tenure.Unconfirmed. It passes to a restarted daemon and to a replacing term.

// askForConfirmation starts that check if it is owed. No replay can show before the promotion has landed.
func (m *Machine) askForConfirmation(t *term) {
	if !t.Unconfirmed || !m.nn.landed() || t.confirmation.busy {
		return
	}
	if !m.reached(t.confirmation.retryAt) {
		m.wakeAt(t.confirmation.retryAt)
		return
	}
	t.confirmation.busy = true
	m.do(ConfirmReplay{t.ID, t.Verified})
}

func (e ReplayConfirmed) record(f *facts) { f.news.replayConfirmed = &e }

// heedReplay notes the answer to the term's check, and returns its outcome. That is Unknown if none came.
func (m *Machine) heedReplay(t *term) Outcome {
	answer := m.news.replayConfirmed
	if answer == nil || answer.Term != t.ID || !t.confirmation.busy {
		return Unknown
	}
	t.confirmation = pacing{retryAt: m.now.Add(retryPause)}
	if answer.Outcome == Done {
		t.Unconfirmed = false
	}
	return answer.Outcome
}

// abortShortReplay kills a NameNode that has missed edits. Each write that it acknowledges forks the namespace.
func (m *Machine) abortShortReplay(t *term) role {
	why := Because(CodeReplayShort, "stopping the NameNode, which did not replay the whole log: %s", m.news.replayConfirmed.Problem)
	return m.stepDown(m.block(t, nil, why), CauseBadPromotion, mustKill)
}
