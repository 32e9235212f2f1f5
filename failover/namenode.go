package failover

// nameNode is what the machine knows of the local NameNode.
type nameNode struct {
	process           string // Empty if it cannot be seen from here.
	signalable        bool
	foundSealed       bool
	guardRefusedUntil Instant // See guardable.
	state             Role    // The last that was known; silence does not change it. Empty at first.
	trustAfter        Instant // Probes sent before this may describe an earlier state.

	silent         string // Why the last probe got no answer.
	unhealthy      string
	unhealthySince Instant
	stopped        bool
	stoppedSince   Instant

	call      uint64 // The transition in flight; zero if there is none.
	demoting  bool   // That is a transitionToStandby.
	promotion promotion
}

// quiet reports that the NameNode acknowledges no writes and will not start to [11].
func (n *nameNode) quiet() bool {
	return n.state != "" && n.state != Active && !n.promotion.outstanding()
}

// mayBeActive is the opposite of quiet, except that neither holds while nothing is known.
func (n *nameNode) mayBeActive() bool { return n.state != "" && !n.quiet() }

// landed reports that the NameNode is active, and that no call is left to make it so again.
func (n *nameNode) landed() bool { return n.state == Active && !n.promotion.outstanding() }

func (n *nameNode) trouble() string {
	switch {
	case n.state == Gone:
		return "it is not running"
	case n.stopped:
		return "its process is stopped"
	case n.silent != "":
		return n.silent
	}
	return n.unhealthy
}

func (e NameNodeFound) record(f *facts) {
	n := &f.nn
	if n.process != "" && n.process != e.Process {
		NameNodeExited{n.process}.record(f)
	}
	if n.state == Gone {
		n.state = Starting // A NameNode never starts as active.
	}
	n.process, n.signalable, n.foundSealed = e.Process, e.Signalable, e.Sealed
	NameNodeStopped{e.Process, e.Stopped}.record(f)
}

func (e NameNodeSeen) record(f *facts) {
	n := &f.nn
	if e.Process != n.process || e.Asked < n.trustAfter {
		return
	}
	if n.promotion.state == inFlight {
		return // All HA calls share one mutex, so silence during a transition is no fault.
	}
	if e.Role == Starting && n.process != "" && n.state == Active {
		return // No process goes back to starting, and believing it would release a serving NameNode.
	}
	if e.Role == "" {
		if !f.guard.suspended() {
			n.silent = e.Problem
		}
		return
	}
	if n.unhealthy == "" {
		n.unhealthySince = f.now
	}
	n.state, n.silent, n.unhealthy = e.Role, "", e.Problem
	n.promotion.noteProbe(e.Role, e.Asked, f.now)
}

func (e NameNodeExited) record(f *facts) {
	knownAlready := e.Process == "" && f.nn.state == Gone
	if e.Process != f.nn.process || knownAlready {
		return
	}
	f.nn = nameNode{state: Gone, trustAfter: f.now} // Its calls have ended with it.
	f.guard.suspension, f.guard.resumeSeq = notSuspended, 0
	f.writer.forget()
	f.news.nameNodeExited = true
}

func (e NameNodeStopped) record(f *facts) {
	if e.Process == f.nn.process && e.Stopped != f.nn.stopped {
		f.nn.stopped, f.nn.stoppedSince = e.Stopped, f.now
	}
}

func (e Transitioned) record(f *facts) {
	n := &f.nn
	if n.call == 0 || e.Call != n.call {
		return // It was for a NameNode that has exited since.
	}
	n.call, n.trustAfter = 0, f.now
	if e.Outcome == Done {
		n.state, n.silent = e.To, ""
	}
	if e.To != Active {
		n.demoting = false
		return
	}
	n.promotion = rule11After(e.Outcome)
	if e.Outcome == Refused {
		f.news.promotionRefused = &e
	}
}
