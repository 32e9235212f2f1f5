package failover

// Machine decides for one controller. It is not safe for concurrent use.
type Machine struct {
	facts      // What it knows. This is all that an event can reach.
	role  role // What it is doing. Only become assigns it.

	// What one role leaves for the next.
	campaign campaign
	lastEnd  Cause // Why the last term ended.

	out     output // The decision being built.
	reason  Reason // That of the last Step.
	serial  uint64
	checked checked
}

// output is what one Step has decided so far.
type output struct {
	actions  []Action
	wakeAt   Instant
	withdrew bool // A bid was withdrawn.
}

func (o *output) do(action Action) { o.actions = append(o.actions, action) }

// wakeBy takes a time that is still ahead.
func (o *output) wakeBy(at Instant) { o.wakeAt = min(o.wakeAt, at) }

// New returns a Machine that knows nothing yet.
func New(cfg Config, now Instant) *Machine {
	m := &Machine{facts: newFacts(cfg, now)}
	m.become(&joining{})
	return m
}

// Step takes one event and says what to do about it. It never blocks.
func (m *Machine) Step(now Instant, event Event) Decision {
	m.now, m.news = now, news{}
	m.out = output{wakeAt: now.Add(m.cfg.Interval())}
	event.record(&m.facts)
	if !m.shutdown.exited {
		m.digest()
		m.reason = m.decide()
		m.follow()
		m.wakeWhenFactsAge()
		m.checkInvariants()
	}
	return Decision{m.out.actions, m.reason, m.out.wakeAt}
}

// digest lets the small machines take in the event, so that the role decides on their latest state.
func (m *Machine) digest() {
	m.admitTakeOver(m.news.takeOver)
	m.thawOnceDisarmed()
	m.digestRenewal()
	m.digestSlots()
	m.trackPeers()
	m.recoverOwnSlot()
	m.prepareErrands()
}

// decide lets the role act. Each line works on the role that the line before it left.
func (m *Machine) decide() Reason {
	m.become(m.role.heed(m))
	m.become(m.resolveDoubt())
	m.become(m.role.review(m))
	m.become(m.considerSteppingDown())
	reason := m.advance()
	if m.out.withdrew {
		// The role that came after the bid would only say what it does next, and the cause would be lost.
		return m.campaign.withdrawal
	}
	return reason
}

// maxMoves is more than the longest chain of roles that one Step can pass through.
const maxMoves = 8

// advance takes the role as far as it can go now, and says where it stands.
func (m *Machine) advance() Reason {
	for range maxMoves {
		move := m.role.advance(m)
		m.become(move.next)
		if !move.atOnce {
			return move.reason
		}
	}
	panic(m.broken("the role comes to rest"))
}

// follow lets the small machines bring the world into line with the role. None of them
// changes the role. Their actions start in this order, so the urgent ones come first.
func (m *Machine) follow() {
	if m.beat.joined { // Until then another controller may be at work, and nothing is touched.
		m.keepGuard()
		m.keepZooKeeperWitness()
		m.keepSlot()
		m.keepProbingPeers()
	}
	m.keepHeartbeat()
	m.answerRequests()
	m.followErrands()
	m.windUp()
}

func (m *Machine) do(action Action) { m.out.do(action) }

// nextSerial gives the number by which an answer is matched to its call. It is never zero.
func (m *Machine) nextSerial() uint64 {
	m.serial++
	return m.serial
}
