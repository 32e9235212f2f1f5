package failover

// reached reports whether the time has come. It asks for no timer: wakeAt does.
func (f *facts) reached(at Instant) bool { return f.now >= at }

// justStarted reports that first answers may still be on their way, so that their absence is no fault.
func (f *facts) justStarted() bool { return !f.reached(f.started.Add(startPatience)) }

// wakeAt asks for a Step at that time, unless it has passed. The request lasts until the next Step.
func (m *Machine) wakeAt(at Instant) {
	if at > m.now {
		m.out.wakeBy(at)
	}
}

// wakeNow asks for another Step at once.
func (m *Machine) wakeNow() { m.out.wakeAt = m.now }

// wakeWhenFactsAge asks for a Step whenever time alone changes the answer to a question
// that many roles ask. A time left out here is noticed late, by up to Config.Interval.
func (m *Machine) wakeWhenFactsAge() {
	m.wakeAt(m.started.Add(startPatience)) // justStarted
	m.wakeAt(m.zk.retryAt)                 // canCommit
	m.wakeAt(m.campaign.retryAt)           // backingOff
	m.wakeAt(m.requests.cededUntil)        // ceded
	for _, p := range m.peers {
		m.wakeAt(m.staleAt(p)) // fresh
		m.wakeAt(m.lostAt(p))  // lost
	}
	if m.nn.quiet() {
		return // The rest are the faults of an active NameNode.
	}
	if m.nn.stopped {
		m.wakeAt(m.stalledAt())
	}
	if m.nn.unhealthy != "" {
		m.wakeAt(m.sickAt())
	}
	if m.cfg.FileJournal {
		m.wakeAt(m.mountHungAt())
	}
}
