package failover

import "time"

// peer is what the machine knows of another node.
type peer struct {
	member     Member // The last heartbeat, kept after the znode has gone.
	stat       Stat
	present    bool
	heardAt    Instant // When the heartbeat last changed.
	readySince Instant

	probing      bool
	probeSentAt  Instant
	probe        PeerProbed
	probeAskedAt Instant // When the probe whose result we hold was sent.
}

func (m *Machine) noteMembers() {
	for _, cfg := range m.cfg.Peers {
		p := m.peers[cfg.Node]
		znode, present := m.zk.view.Members[cfg.Node]
		if p.present = present; present && znode.Stat != p.stat {
			p.member, p.stat, p.heardAt = znode.Value, znode.Stat, m.now
		}
	}
}

func (m *Machine) peerLease(p *peer) time.Duration {
	if p.member.Lease > 0 {
		return p.member.Lease
	}
	return m.cfg.Lease
}

// fresh reports that the peer's heartbeat is on time.
func (m *Machine) fresh(p *peer) bool {
	return p.present && !m.due(p.heardAt.Add(renewalInterval(m.peerLease(p))*2))
}

// probed reports that we hold a probe newer than the peer's last heartbeat.
func (p *peer) probed() bool { return p.probeAskedAt > p.heardAt }

// latestWord is what the peer's controller says of itself, in ZooKeeper or else directly.
func (m *Machine) latestWord(p *peer) *Member {
	switch {
	case m.fresh(p):
		return &p.member
	case p.probed():
		return p.probe.Member
	}
	return nil
}

// lost reports that the peer's heartbeats have stopped for a lease while our own
// kept committing, and that its controller does not answer directly either.
func (m *Machine) lost(p *peer) bool {
	since, lease := max(p.heardAt, m.beat.streakSince), m.peerLease(p)
	return m.due(since.Add(lease)) && m.beat.lastOK >= since.Add(lease/2) &&
		p.probeAskedAt > since && p.probe.Member == nil
}

func (m *Machine) trackPeers() {
	for _, cfg := range m.cfg.Peers {
		p := m.peers[cfg.Node]
		ready := p.member.Ready
		if !m.fresh(p) {
			ready = p.probed() && p.probe.Apache && p.probe.NameNode == Standby && p.probe.Healthy
		}
		if !ready || !m.online() {
			p.readySince = 0
		} else if p.readySince == 0 {
			p.readySince = m.now
		}
	}
}

// successorReady reports that some standby has been ready for long enough to show that it does not share the cause.
func (m *Machine) successorReady(cause Cause) bool {
	for _, cfg := range m.cfg.Peers {
		if p := m.peers[cfg.Node]; p.readySince != 0 && m.due(p.readySince.Add(m.probation(p, cause))) {
			return true
		}
	}
	return false
}

func (m *Machine) probation(p *peer, cause Cause) time.Duration {
	switch {
	case cause == CauseMountHung:
		// After an outage of the server each client returns at its own next retransmission,
		// which may be as far off as the outage was long.
		sharedOutage := max(p.readySince.Sub(max(m.disk.okAt, m.started)), 0)
		return m.cfg.mountPatience()*2/3 + min(sharedOutage, maxRetransmission)
	case cause.slow():
		return m.cfg.sharedFaultWindow()
	}
	return 0
}

// probePeers asks directly after every peer that ZooKeeper has no news of, so
// that the answer is at hand when a decision needs it.
func (m *Machine) probePeers() {
	for _, cfg := range m.cfg.Peers {
		p := m.peers[cfg.Node]
		wanted := m.term != nil && m.term.wantsProbe(cfg.Node)
		if p.probing || (m.fresh(p) && !wanted) {
			continue
		}
		pause := min(m.cfg.Interval(), time.Second)
		if wanted {
			pause = retryPause
		}
		if (wanted && p.probeSentAt <= m.term.began) || p.probeSentAt == 0 || m.due(p.probeSentAt.Add(pause)) {
			p.probing, p.probeSentAt = true, m.now
			m.do(ProbePeer{cfg.Node})
		}
	}
}

func (e PeerProbed) apply(m *Machine) {
	p := m.peers[e.Node]
	p.probing, p.probe, p.probeAskedAt = false, e, p.probeSentAt
}
