package failover

// writerCheck is the latest word on whether our NameNode still owns the newest segment.
type writerCheck struct {
	pacing
	sentAt  Instant
	void    bool    // The check in flight is about a process that has exited.
	askedAt Instant // When the check whose outcome we hold was sent.
	outcome Outcome
}

// rule15Verdict is Done if nobody else had written by some time after since, and Refused if
// somebody had. It is Unknown until a check that recent has been answered.
func (w *writerCheck) rule15Verdict(since Instant) Outcome {
	if w.askedAt < since {
		return Unknown
	}
	return w.outcome
}

// checkWriter starts a check, unless there is a verdict that recent or one is on its way.
func (m *Machine) checkWriter(since Instant) {
	w := &m.writer
	if w.busy || w.rule15Verdict(since) != Unknown {
		return
	}
	if !m.reached(w.retryAt) {
		m.wakeAt(w.retryAt)
		return
	}
	w.busy, w.sentAt, w.void = true, m.now, false
	m.do(CheckWriter{m.nn.process})
}

func (e WriterChecked) record(f *facts) {
	w := &f.writer
	w.busy = false
	if !w.void {
		w.askedAt, w.outcome = w.sentAt, e.Outcome
	}
	if e.Outcome == Unknown {
		w.retryAt = f.now.Add(retryPause)
	}
}

// forget follows the exit of the process that the checks were about.
func (w *writerCheck) forget() { w.askedAt, w.outcome, w.void = 0, Unknown, w.busy }
