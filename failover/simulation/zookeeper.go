package simulation

import (
	"time"

	"zkfc/failover"
)

// tree is the nameservice's znodes. Znodes are never changed in place, so a copy is a snapshot.
type tree struct {
	lock, crumb *failover.Znode[failover.NodeInfo]
	term        *failover.Znode[failover.TermRecord]
	members     [maxNodes]*failover.Znode[failover.Member]
}

type zooKeeper struct {
	tree
	zxid      int64
	downUntil time.Duration
	sessions  []*session
}

type session struct {
	id      int64
	expired bool
}

// client is a daemon's connection.
type client struct {
	session     *session
	lastArrival time.Duration // A session's requests are served in order.
	reading     bool
	shown       tree
	members     map[string]failover.Znode[failover.Member]
}

func (c *client) reachable(d *daemon) bool {
	return d.w.now >= max(d.n.zkCutUntil, d.w.zk.downUntil, d.n.offUntil)
}

func (z *zooKeeper) open() *session {
	s := &session{id: int64(len(z.sessions) + 1)}
	z.sessions = append(z.sessions, s)
	return s
}

// multi applies all of ops or none.
func (z *zooKeeper) multi(w *world, from *node, s *session, ops []failover.Op) (map[string]failover.Stat, bool) {
	next := z.tree
	var stats map[string]failover.Stat
	for _, op := range ops {
		fresh := failover.Stat{Czxid: z.zxid + 1, Mzxid: z.zxid + 1, Ctime: w.now.Microseconds()}
		info := &failover.NodeInfo{Node: from.id}
		var stat failover.Stat
		var ok bool
		switch op.Znode {
		case failover.CrumbZnode:
			stat, ok = apply(&next.crumb, op, info, fresh)
		case failover.TermZnode:
			stat, ok = apply(&next.term, op, op.Term, fresh)
		case failover.LockZnode:
			fresh.Owner = s.id
			stat, ok = apply(&next.lock, op, info, fresh)
		default:
			fresh.Owner = s.id
			stat, ok = apply(&next.members[w.node(op.Znode).index], op, op.Member, fresh)
		}
		if !ok {
			return nil, false
		}
		if op.Kind == failover.Set && op.Member == nil {
			if stats == nil {
				stats = map[string]failover.Stat{}
			}
			stats[op.Znode] = stat
		}
	}
	z.tree = next
	z.changed(w)
	return stats, true
}

func apply[T any](at **failover.Znode[T], op failover.Op, value *T, fresh failover.Stat) (failover.Stat, bool) {
	old := *at
	switch {
	case op.Kind == failover.Create && old == nil:
		*at = &failover.Znode[T]{Stat: fresh, Value: *value}
	case op.Kind == failover.Create || old == nil || (op.Version != -1 && op.Version != old.Version):
		return fresh, false
	case op.Kind == failover.Delete:
		*at = nil
	case op.Kind == failover.Set:
		stat := old.Stat
		stat.Version, stat.Mzxid = stat.Version+1, fresh.Mzxid
		*at = &failover.Znode[T]{Stat: stat, Value: *value}
		return stat, true
	}
	return fresh, true
}

func (z *zooKeeper) changed(w *world) {
	z.zxid++
	for _, n := range w.nodes {
		if n.daemon != nil {
			n.daemon.readView()
		}
	}
}

func (z *zooKeeper) expire(w *world, s *session) {
	if s == nil || s.expired {
		return
	}
	s.expired = true
	w.log("zk", "SESSION ENDS")
	if z.lock != nil && z.lock.Owner == s.id {
		z.lock = nil
	}
	for i, member := range z.members {
		if member != nil && member.Owner == s.id {
			z.members[i] = nil
		}
	}
	z.changed(w)
}

func (w *world) zooKeeperOutage(length time.Duration) {
	w.zk.downUntil = max(w.zk.downUntil, w.now+length)
	for _, n := range w.nodes {
		n.daemon.disconnect(w.zk.downUntil)
	}
}

// wipeZooKeeper brings the ensemble back empty, with its zxids starting again.
func (w *world) wipeZooKeeper(outage time.Duration) {
	w.zk.tree, w.zk.zxid = tree{}, 0
	for _, s := range w.zk.sessions {
		s.expired = true
	}
	w.zooKeeperOutage(outage)
}

func (w *world) deleteZnodes() {
	w.zk.tree = tree{}
	w.zk.changed(w)
}

func (n *node) cutZooKeeper(length time.Duration) {
	n.zkCutUntil = max(n.zkCutUntil, n.w.now+length)
	n.daemon.watchSession()
	n.daemon.disconnect(n.zkCutUntil)
}

// disconnect is noticed at once if the connection is reset, and late if it only falls silent.
func (d *daemon) disconnect(until time.Duration) {
	if d == nil {
		return
	}
	d.w.after(pick(d.w, ms, d.n.sessionTimeout*2/3), func() {
		if !d.zk.reachable(d) {
			d.send(failover.ZooKeeperLost{})
		}
	})
	d.w.at(until+d.w.upTo(50*ms), d.connect)
}

// watchSession expires the session of a client that is still out of touch after its timeout.
func (d *daemon) watchSession() {
	s := d.zk.session
	d.w.after(d.n.sessionTimeout, func() {
		switch {
		case d.w.now < d.w.zk.downUntil:
			d.w.at(d.w.zk.downUntil, d.watchSession)
		case !d.running() || !d.zk.reachable(d):
			d.w.zk.expire(d.w, s)
		}
	})
}

func (d *daemon) connect() {
	c := &d.zk
	if !d.running() {
		return
	}
	if !c.reachable(d) {
		d.w.at(max(d.n.zkCutUntil, d.w.zk.downUntil, d.n.offUntil), d.connect)
		return
	}
	if c.session == nil || c.session.expired {
		d.send(failover.ZooKeeperLost{})
		c.session = d.w.zk.open()
	}
	d.readView()
}

// readView takes a snapshot soon, and shows it to the machine perhaps much later.
func (d *daemon) readView() {
	c, w := &d.zk, d.w
	if c.reading || d.dead || c.session == nil {
		return
	}
	c.reading = true
	w.after(w.latency(), func() {
		snapshot, s := w.zk.tree, c.session
		if lag := d.n.stall(viewLag); lag > 0 {
			w.after(lag, func() { d.showView(s, snapshot) })
		} else {
			d.showView(s, snapshot)
		}
	})
}

func (d *daemon) showView(s *session, snapshot tree) {
	c := &d.zk
	c.reading = false
	switch {
	case !d.running() || !c.reachable(d):
		return
	case s.expired:
		d.connect()
		return
	case c.members == nil:
		c.members = map[string]failover.Znode[failover.Member]{}
	}
	// One map serves every view, which is safe because the machine keeps only the last.
	for i, n := range d.w.nodes {
		if member := snapshot.members[i]; member == nil {
			delete(c.members, n.id)
		} else if member != c.shown.members[i] {
			c.members[n.id] = *member
		}
	}
	c.shown = snapshot
	d.send(failover.ZooKeeperSeen{Session: s.id,
		View: failover.View{Lock: snapshot.lock, Crumb: snapshot.crumb, Term: snapshot.term, Members: c.members}})
	if snapshot != d.w.zk.tree {
		d.readView()
	}
}

func (d *daemon) commit(a failover.Commit) {
	c, w := &d.zk, d.w
	s, timeout := c.session, w.now+d.n.config.CommitTimeout()
	if s.id != a.Session {
		d.sendAfter(0, failover.Committed{ID: a.ID, Outcome: failover.Refused})
		return
	}
	c.lastArrival = max(c.lastArrival, w.now+d.n.delay(zkDelays))
	if !c.reachable(d) && w.chance(0.5) {
		c.lastArrival = max(c.lastArrival, d.n.zkCutUntil) // TCP delivers it when the link returns.
	}
	late := c.lastArrival >= timeout
	if late {
		d.sendAfter(timeout-w.now, failover.Committed{ID: a.ID})
	}
	w.at(c.lastArrival, func() {
		result, replyAt := failover.Committed{ID: a.ID}, timeout
		if c.reachable(d) && !s.expired && !w.mishap(zkLosses) {
			result.Outcome, replyAt = failover.Refused, w.now+d.n.delay(zkAnswers)
			if stats, ok := w.zk.multi(w, d.n, s, a.Ops); ok {
				result.Outcome, result.Stats = failover.Done, stats
			}
			if replyAt >= timeout || w.mishap(zkLosses) {
				result, replyAt = failover.Committed{ID: a.ID}, min(replyAt, timeout)
			}
		}
		if !late {
			d.sendAfter(replyAt-w.now, result)
		}
	})
}
