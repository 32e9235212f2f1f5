package failover

import "cmp"

// nameNode is what the machine knows of the local NameNode.
type nameNode struct {
	process     string
	signalable  bool
	foundSealed bool
	role        Role    // The last that was known; silence does not change it.
	trustAfter  Instant // Probes sent before this may describe an earlier state.

	silent         string // Why the last probe got no answer.
	unhealthy      string
	unhealthySince Instant
	stopped        bool
	stoppedSince   Instant

	call      uint64 // The latest transition sent.
	promoting bool   // A transitionToActive is in flight.
	demoting  bool
	// doubt: a transitionToActive was sent and never answered, so it may still take effect.
	doubt        bool
	standbySince Instant // Since when it has answered standby while in doubt.
	standbyAsked Instant // When the last probe that got that answer was sent.
}

// quiet reports that the NameNode acknowledges no writes and will not start to [11].
func (n *nameNode) quiet() bool {
	return n.role != "" && n.role != Active && !n.promoting && !n.doubt
}

func (n *nameNode) trouble() string {
	switch {
	case n.role == Gone:
		return "it is not running"
	case n.stopped:
		return "its process is stopped"
	case n.silent != "":
		return n.silent
	}
	return n.unhealthy
}

func (e NameNodeFound) apply(m *Machine) {
	if e.Process != m.nn.process && m.nn.process != "" {
		NameNodeExited{m.nn.process}.apply(m)
	}
	if m.nn.role == Gone {
		m.nn.role = Starting
	}
	m.nn.process, m.nn.signalable, m.nn.foundSealed = e.Process, e.Signalable, e.Sealed
	NameNodeStopped{e.Process, e.Stopped}.apply(m)
}

func (e NameNodeSeen) apply(m *Machine) {
	n := &m.nn
	if e.Process != n.process || e.Asked < n.trustAfter || n.promoting {
		return // All HA calls share one mutex, so silence during a transition is no fault.
	}
	if e.Role == Starting && n.process != "" && n.role == Active {
		return // No process goes back to starting, and believing it would release a serving NameNode.
	}
	if e.Role == "" {
		if !m.guard.suspended {
			n.silent = e.Problem
		}
		return
	}
	if n.unhealthy == "" {
		n.unhealthySince = m.now
	}
	n.role, n.silent, n.unhealthy = e.Role, "", e.Problem
	if e.Role == Active {
		n.doubt = false // The term's one call has landed.
	} else if n.doubt {
		n.standbySince, n.standbyAsked = cmp.Or(n.standbySince, m.now), e.Asked
	}
}

func (e NameNodeExited) apply(m *Machine) {
	if e.Process != m.nn.process || (e.Process == "" && m.nn.role == Gone) {
		return
	}
	m.nn = nameNode{role: Gone, trustAfter: m.now}
	m.guard.suspended, m.guard.resumeSeq = false, 0
	m.writer.forget()
	if m.term != nil && m.down == nil {
		m.loseNameNode(CauseExited)
	}
}

func (e NameNodeStopped) apply(m *Machine) {
	if e.Process == m.nn.process && e.Stopped != m.nn.stopped {
		m.nn.stopped, m.nn.stoppedSince = e.Stopped, m.now
	}
}

func (e Transitioned) apply(m *Machine) {
	n := &m.nn
	if e.Call != n.call {
		return // It was for a NameNode that has exited since.
	}
	n.trustAfter = m.now
	if e.Outcome == Done {
		n.role, n.silent = e.To, ""
	}
	if e.To != Active {
		n.demoting = false
		return
	}
	n.promoting, n.doubt, n.standbySince = false, e.Outcome == Unknown, 0
	if e.Outcome == Refused && m.term != nil {
		m.block(Because(CodePromotionFailed, "the NameNode refused to become active: %s", e.Problem))
	}
}

// resolveDoubt deals with an unanswered promotion that shows no sign of taking effect.
// Calls cannot be recalled, so only the end of the process makes sure that it never will.
func (m *Machine) resolveDoubt() {
	n := &m.nn
	// Time alone shows nothing: a transition that is under way holds up every probe.
	if !n.doubt || n.standbySince == 0 || m.guard.suspended || n.standbyAsked < n.standbySince.Add(m.cfg.GracefulTimeout) {
		return
	}
	if n.signalable && m.cfg.FileJournal {
		m.beginStepDown(CauseBadPromotion, "", true)
		return
	}
	n.doubt = false // It has answered calls that queue behind the same mutex all this time.
}
