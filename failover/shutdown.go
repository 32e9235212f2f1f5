package failover

// shutdown is the daemon's way out. If a standby is ready, considerSteppingDown hands the role over first.
// If none is, the NameNode is left active, until a standby becomes ready and deposes it as it would any silent holder.
type shutdown struct {
	askedAt    Instant // Zero if nobody has asked.
	mayUnguard bool    // The NameNode may be left active without a guard.
	quietSince Instant // Since when the NameNode has been quiet, and the witnesses alone are waited for.
	exited     bool
}

func (s *shutdown) asked() bool { return s.askedAt != 0 }

func (e Shutdown) record(f *facts) {
	s := &f.shutdown
	s.mayUnguard = s.mayUnguard || !e.KeepGuarding
	if !s.asked() {
		s.askedAt = f.now
	}
}

// windUp ends a stopping daemon, as soon as leaving costs the NameNode nothing.
func (m *Machine) windUp() {
	if !m.shutdown.asked() || m.shutdown.exited || m.inTheMidstOfACall() {
		return
	}
	g := &m.guard
	switch {
	case m.nn.quiet() && m.beat.joined:
		m.exitOnceReleased()
	case !g.inForce():
		m.exit("")
	case m.shutdown.mayUnguard && g.suspended():
		// If the lease does not come back soon, the next controller resumes it.
		if g.suspension != resuming {
			m.exitAt(m.shutdown.askedAt.Add(exitPatience))
		}
	case m.shutdown.mayUnguard && g.departure == staying && m.role.stance().uses(forService):
		// With nobody to hand over to, it stays active; but only once its slot says that no guard is left [12].
		g.departure = announcing
		m.wakeNow()
	}
}

// inTheMidstOfACall reports that the next daemon could not tell what became of something that this one began.
func (m *Machine) inTheMidstOfACall() bool {
	_, steppingDown := m.role.(*steppingDown)
	return steppingDown || m.nn.promotion.state == inFlight || m.guard.armSeq != 0 || m.guard.disarmSeq != 0
}

// exitOnceReleased gives both witnesses a moment to hear of the release, which spares a successor its wait.
func (m *Machine) exitOnceReleased() {
	if m.shutdown.quietSince == 0 {
		m.shutdown.quietSince = m.now
	}
	slotReleased := !m.cfg.FileJournal || m.disk.written.State == Released
	if slotReleased && m.released() {
		m.exit("")
		return
	}
	m.exitAt(m.shutdown.quietSince.Add(exitPatience))
}

func (m *Machine) exitAt(at Instant) {
	if m.reached(at) {
		m.exit("")
	}
	m.wakeAt(at)
}

func (m *Machine) exit(problem string) {
	stopping := Because(CodeStopping, "the controller is stopping")
	m.answerTakeOver(stopping)
	m.abandonErrands(stopping)
	m.shutdown.exited = true
	m.do(Exit{problem})
}
