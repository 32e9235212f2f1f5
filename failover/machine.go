package failover

// Machine decides for one controller. Events only update what it knows; each
// Step then works out from that knowledge what should happen next, so a lost or
// repeated observation cannot leave it in a wrong state.
type Machine struct {
	cfg     Config
	now     Instant
	started Instant

	// What it knows.
	zk      zooKeeper
	beat    heartbeat
	disk    sharedDir
	nn      nameNode
	guard   guard
	writer  writerCheck
	peers   map[string]*peer
	fitness Fitness
	policy  PolicySeen

	// What it is doing.
	term     *term     // From the bid to the release.
	down     *stepDown // While the local NameNode is being taken out of service.
	lastEnd  Cause     // Why the last term ended.
	campaign campaign
	blocked  Reason
	fencers  []Fence
	requests requests

	// The decision being built.
	actions []Action
	reason  Reason
	wakeAt  Instant
	serial  uint64
}

// New returns a Machine that knows nothing yet.
func New(cfg Config, now Instant) *Machine {
	m := &Machine{cfg: cfg, now: now, started: now, peers: map[string]*peer{}}
	m.fitness.Blocker = Because(CodeUnchecked, "the promotion checks have not finished their first run")
	for _, p := range cfg.Peers {
		m.peers[p.Node] = &peer{}
	}
	return m
}

// Step is the only place where a role changes. It never blocks.
func (m *Machine) Step(now Instant, event Event) Decision {
	m.now, m.actions, m.wakeAt = now, nil, now.Add(m.cfg.Interval())
	event.apply(m)
	if m.requests.exited {
		return Decision{m.actions, m.reason, m.wakeAt}
	}
	m.trackPeers()
	m.reason = m.decide()
	if m.beat.joined {
		m.keepGuard()
		m.keepZooKeeperWitness()
		m.keepSlot()
		m.probePeers()
	}
	m.keepHeartbeat()
	m.answerRequests()
	return Decision{m.actions, m.reason, m.wakeAt}
}

func (m *Machine) decide() Reason {
	if !m.beat.joined {
		return m.notJoined()
	}
	m.recoverOwnSlot()
	m.resolveDoubt()
	m.reviewTerm()
	if m.down == nil && !m.nn.quiet() {
		m.considerSteppingDown()
	}
	if m.down != nil {
		if reason, busy := m.stepDown(); busy {
			return reason
		}
	}
	if m.term != nil {
		m.considerRebid()
	} else if reason := m.considerBid(); m.term == nil {
		return reason
	}
	return m.advanceTerm()
}

func (m *Machine) do(action Action) { m.actions = append(m.actions, action) }

// due reports whether the time has come, and otherwise asks to be woken when it does.
func (m *Machine) due(at Instant) bool {
	if m.now >= at {
		return true
	}
	m.wakeAt = min(m.wakeAt, at)
	return false
}

func (m *Machine) justStarted() bool { return !m.due(m.started.Add(startPatience)) }

func (m *Machine) nextSerial() uint64 {
	m.serial++
	return m.serial
}
