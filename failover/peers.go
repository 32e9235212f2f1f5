package failover

import "time"

// peer is what the machine knows of another node.
type peer struct {
	Peer

	member     Member // The last heartbeat, kept after the znode has gone.
	stat       Stat
	present    bool    // The latest view has its member znode.
	heardAt    Instant // When the heartbeat last changed.
	readySince Instant // Since when it could have taken over; zero if it cannot.

	probing      bool
	probeSentAt  Instant
	probe        PeerProbed
	probeAskedAt Instant // When the probe whose result we hold was sent.
}

// peer is nil for a node that is not configured. Stored records may name any.
func (f *facts) peer(node string) *peer {
	for _, p := range f.peers {
		if p.Node == node {
			return p
		}
	}
	return nil
}

func (f *facts) noteMembers() {
	for _, p := range f.peers {
		znode, present := f.zk.view.Members[p.Node]
		p.present = present
		if present && znode.Stat != p.stat {
			p.member, p.stat, p.heardAt = znode.Value, znode.Stat, f.now
		}
	}
}

func (e PeerProbed) record(f *facts) {
	if p := f.peer(e.Node); p != nil {
		p.probing, p.probe, p.probeAskedAt = false, e, p.probeSentAt
	}
}

func (f *facts) peerLease(p *peer) time.Duration {
	if p.member.Lease > 0 {
		return p.member.Lease
	}
	return f.cfg.Lease
}

// fresh reports that the peer's heartbeat is on time.
func (f *facts) fresh(p *peer) bool { return p.present && !f.reached(f.staleAt(p)) }

func (f *facts) staleAt(p *peer) Instant { return p.heardAt.Add(2 * renewalInterval(f.peerLease(p))) }

// probed reports that we hold a probe newer than the peer's last heartbeat.
func (p *peer) probed() bool { return p.probeAskedAt > p.heardAt }

// latestWord is what the peer's controller says of itself, in ZooKeeper or else directly.
func (f *facts) latestWord(p *peer) *Member {
	switch {
	case f.fresh(p):
		return &p.member
	case p.probed():
		return p.probe.Member
	}
	return nil
}

// lost reports that the peer's heartbeats have stopped for a lease while our own
// kept committing, and that its controller does not answer directly either.
func (f *facts) lost(p *peer) bool {
	since := f.missedSince(p)
	oursCommitted := f.beat.lastOK >= since.Add(f.peerLease(p)/2)
	noAnswer := p.probeAskedAt > since && p.probe.Member == nil
	return f.reached(f.lostAt(p)) && oursCommitted && noAnswer
}

func (f *facts) lostAt(p *peer) Instant { return f.missedSince(p).Add(f.peerLease(p)) }

// missedSince leaves out any time in which our own heartbeats failed, since ZooKeeper may have been at fault.
func (f *facts) missedSince(p *peer) Instant { return max(p.heardAt, f.beat.streakSince) }

// trackPeers notes since when each peer has been ready. Without ZooKeeper none counts as that.
func (f *facts) trackPeers() {
	for _, p := range f.peers {
		switch {
		case !f.online() || !f.isReady(p):
			p.readySince = 0
		case p.readySince == 0:
			p.readySince = f.now
		}
	}
}

func (f *facts) isReady(p *peer) bool {
	if f.fresh(p) {
		return p.member.Ready
	}
	// Apache's controller has no heartbeat, and promotes any healthy standby.
	return p.probed() && p.probe.Apache && p.probe.NameNode == Standby && p.probe.Healthy
}

// successorReady reports that some standby has been ready for long enough to show that it does not share the cause.
func (f *facts) successorReady(cause Cause) bool {
	for _, p := range f.peers {
		if p.readySince != 0 && f.reached(f.probationEnds(p, cause)) {
			return true
		}
	}
	return false
}

func (f *facts) probationEnds(p *peer, cause Cause) Instant {
	switch {
	case cause == CauseMountHung:
		// After an outage of the server each client returns at its own next retransmission,
		// which may be as far off as the outage was long.
		sharedOutage := max(p.readySince.Sub(f.mountLastWorked()), 0)
		return p.readySince.Add(f.cfg.mountPatience()*2/3 + min(sharedOutage, maxRetransmission))
	case cause.slow():
		return p.readySince.Add(f.cfg.sharedFaultWindow())
	}
	return p.readySince
}

// keepProbingPeers asks directly after every peer that ZooKeeper has no news of, so that
// the answer is at hand when a decision needs it, and after any that a proof is waiting on.
func (m *Machine) keepProbingPeers() {
	b := m.role.stance().bid
	for _, p := range m.peers {
		urgent := b != nil && b.wantsProbe(p.Node)
		if p.probing || (m.fresh(p) && !urgent) {
			continue
		}
		due := p.probeSentAt.Add(min(m.cfg.Interval(), time.Second))
		if urgent {
			due = p.probeSentAt.Add(retryPause)
		}
		// A proof can use no probe from before its bid.
		first := p.probeSentAt == 0 || (urgent && p.probeSentAt <= b.began)
		if !first && !m.reached(due) {
			m.wakeAt(due)
			continue
		}
		p.probing, p.probeSentAt = true, m.now
		m.do(ProbePeer{p.Node})
	}
}
