package failover

import "slices"

// requests are what operators and peers have asked for and are still owed.
type requests struct {
	takeOver   *TakeOver
	cedes      []uint64
	cededUntil Instant
	cededBy    string
	stopping   Instant
	mayUnguard bool
	quietSince Instant // Since when a stopping controller's NameNode has been quiet.
	exited     bool
}

func (e TakeOver) apply(m *Machine) {
	if m.requests.takeOver != nil {
		m.do(Reply{e.Request, Because(CodeTakingOver, "%s has asked for a failover to this node already", m.requests.takeOver.By)})
		return
	}
	m.requests.takeOver, m.requests.cededUntil, m.campaign.retryAt = &e, 0, 0
}

func (e Cede) apply(m *Machine) {
	r := &m.requests
	r.cededUntil, r.cededBy, r.cedes = e.Until, e.By, append(r.cedes, e.Request)
}

func (e Shutdown) apply(m *Machine) {
	m.requests.mayUnguard = m.requests.mayUnguard || !e.KeepGuarding
	if m.requests.stopping == 0 {
		m.requests.stopping = m.now
	}
}

func (m *Machine) assumedFenced(node string) bool {
	return m.requests.takeOver != nil && slices.Contains(m.requests.takeOver.AssumeFenced, node)
}

func (m *Machine) answerTakeOver(refusal Reason) {
	if request := m.requests.takeOver; request != nil {
		m.requests.takeOver = nil
		m.do(Reply{request.Request, refusal})
	}
}

// released reports that ZooKeeper shows nothing of ours that a successor would have to wait for.
func (m *Machine) released() bool {
	return m.term == nil && (!m.online() || m.releaseOps() == nil)
}

func (m *Machine) answerRequests() {
	r := &m.requests
	if r.takeOver != nil {
		switch t := m.term; {
		case t != nil && t.stage == serving && m.down == nil && !m.guard.suspended:
			m.answerTakeOver(Reason{})
		case t == nil && m.nn.quiet() && !m.unready().None():
			m.answerTakeOver(m.unready())
		case (t == nil || t.stage == serving) && m.due(r.takeOver.Until):
			m.answerTakeOver(m.reason)
		}
	}
	if len(r.cedes) > 0 && (m.due(r.cededUntil) || (m.down == nil && m.released())) {
		for _, request := range r.cedes {
			m.do(Reply{Request: request})
		}
		r.cedes = nil
	}
	if r.stopping != 0 && m.mayExit() {
		m.exit("")
	}
}

// mayExit reports that leaving now costs the NameNode nothing.
func (m *Machine) mayExit() bool {
	g, r, t := &m.guard, &m.requests, m.term
	switch {
	case m.down != nil || m.nn.promoting || g.disarmSeq != 0 || g.armSeq != 0:
		return false
	case m.nn.quiet() && m.beat.joined:
		if r.quietSince == 0 {
			r.quietSince = m.now
		}
		flushed := m.released() && (!m.cfg.FileJournal || m.disk.written.State == Released)
		return flushed || m.due(r.quietSince.Add(exitPatience))
	case (g.armed || g.suspended) && !r.mayUnguard:
		return false
	case g.suspended:
		// If the lease does not come back soon, the next controller resumes it.
		return g.resumeSeq == 0 && m.due(r.stopping.Add(exitPatience))
	case !g.armed:
		return true
	}
	// With nobody to hand over to, it stays active; but only once its slot says that no guard is left [12].
	if t != nil && t.stage == serving && !g.leaving {
		g.leaving, m.wakeAt = true, m.now
	}
	return false
}

func (m *Machine) exit(problem string) {
	m.answerTakeOver(Because(CodeStopping, "the controller is stopping"))
	m.requests.exited = true
	m.do(Exit{problem})
}
