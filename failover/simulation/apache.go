package simulation

import "zkfc/failover"

// Apache's controller is modelled only as far as ours has dealings with it: it holds
// the lock until asked to cede, and then takes it again only if a script says so.

// apacheWins does what Apache's controller does on winning an election. It reports whether the lock was free.
func (n *node) apacheWins() bool {
	zk := &n.w.zk
	write := failover.Op{Kind: failover.Create, Znode: failover.CrumbZnode}
	if zk.crumb != nil {
		write.Kind, write.Version = failover.Set, -1
	}
	_, won := zk.multi(n.w, n, zk.open(), []failover.Op{{Kind: failover.Create, Znode: failover.LockZnode}, write})
	if won {
		n.process.becomeActive(func() {})
	}
	return won
}

// apacheCedes has a holder demote its NameNode, delete the breadcrumb and leave the election.
func (n *node) apacheCedes(answer func()) {
	w, zk := n.w, &n.w.zk
	if zk.lock == nil || zk.lock.Value.Node != n.id {
		answer()
		return
	}
	session := zk.sessions[zk.lock.Owner-1]
	n.process.receive(&call{run: n.process.becomeStandby, answer: func(outcome failover.Outcome) {
		// After a failed demotion the breadcrumb stays, so that the successor fences.
		if outcome == failover.Done && !session.expired {
			zk.crumb = nil
		}
		zk.expire(w, session)
		answer()
	}}, n.config.GracefulTimeout)
}

func (d *daemon) cedePeer(a failover.CedePeer) {
	w, peer := d.w, d.w.node(a.Node)
	c := &call{answer: func(failover.Outcome) { d.send(failover.PeerCeded{Request: a.Request}) }}
	answer := func() { w.after(d.n.delay(networkDelays), func() { c.end(failover.Done) }) }
	w.after(a.Within, func() { c.end(failover.Unknown) })
	w.after(d.n.delay(networkDelays), func() {
		switch {
		case !d.n.reaches(peer):
		case peer.apache && a.For > 0:
			peer.apacheCedes(answer)
		case peer.apache:
			answer()
		default:
			cede := failover.Cede{Request: uint64(w.next()), By: d.n.id}
			if a.For > 0 {
				cede.Until = peer.clock().Add(a.For)
			}
			w.onReply[cede.Request] = answer
			peer.daemon.send(cede)
		}
	})
}
