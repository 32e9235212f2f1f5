package failover

import "slices"

// requests are what operators and peers have asked for and are still owed.
type requests struct {
	takeOver   *TakeOver
	cedes      []uint64
	cededUntil Instant
	cededBy    string
}

func (e TakeOver) record(f *facts) { f.news.takeOver = &e }

func (e Cede) record(f *facts) {
	r := &f.requests
	r.cededUntil, r.cededBy = e.Until, e.By
	r.cedes = append(r.cedes, e.Request)
}

// admitTakeOver accepts one request at a time. The operator's wish ends any wait that this node was keeping.
func (m *Machine) admitTakeOver(request *TakeOver) {
	r := &m.requests
	if request == nil {
		return
	}
	if r.takeOver != nil {
		m.replyToTakeOver(request, Because(CodeTakingOver, "%s has asked for a failover to this node already", r.takeOver.By))
		return
	}
	r.takeOver = request
	r.cededUntil, m.campaign.retryAt = 0, 0
}

// ceded reports that this node has been asked to stay out of the election.
func (f *facts) ceded() bool { return !f.reached(f.requests.cededUntil) }

func (f *facts) assumedFenced(node string) bool {
	return f.requests.takeOver != nil && slices.Contains(f.requests.takeOver.AssumeFenced, node)
}

func (m *Machine) answerRequests() {
	if m.requests.takeOver != nil {
		m.answerTakeOverIfDecided()
	}
	if len(m.requests.cedes) > 0 {
		m.answerCedesIfDone()
	}
}

func (m *Machine) answerTakeOverIfDecided() {
	s, until := m.role.stance(), m.requests.takeOver.Until
	_, serves := m.role.(*serving)
	// A takeover that has begun runs to its end, however long the caller meant to wait for the lock.
	underWay := s.term != nil && !s.uses(forService)
	switch {
	case serves && !m.guard.suspended():
		m.answerTakeOver(Reason{})
	case s.term == nil && m.nn.quiet() && !m.unready().None():
		m.answerTakeOver(m.unready())
	case !underWay && m.reached(until):
		m.answerTakeOver(m.reason)
	case !underWay:
		m.wakeAt(until)
	}
}

// answerTakeOver replies to the open request, if there is one.
func (m *Machine) answerTakeOver(refusal Reason) {
	if request := m.requests.takeOver; request != nil {
		m.requests.takeOver = nil
		m.replyToTakeOver(request, refusal)
	}
}

func (m *Machine) answerCedesIfDone() {
	_, underWay := m.role.(*steppingDown)
	if m.ceded() && (underWay || !m.released()) {
		return
	}
	for _, request := range m.requests.cedes {
		m.do(Reply{Request: request})
	}
	m.requests.cedes = nil
}

// released reports that ZooKeeper shows nothing of ours that a successor would have to wait for.
func (m *Machine) released() bool {
	return m.role.stance().term == nil && (!m.online() || m.releaseOps() == nil)
}
