package simulation

import (
	"time"

	"zkfc/failover"
)

const promoteTimeout = time.Minute

func (d *daemon) findNameNode() {
	switch p := d.n.process; {
	case p.dead && d.process == nil:
		d.send(failover.NameNodeExited{})
	case p.dead || p == d.process:
	default:
		if d.process != nil {
			d.send(failover.NameNodeExited{Process: d.process.name})
		}
		d.process = p
		if !d.n.hidden {
			d.send(failover.NameNodeFound{Process: p.name, Signalable: !d.n.unguarded, Stopped: p.stopped(), Sealed: p.suspended})
		}
	}
}

func (d *daemon) keepProbing() {
	if !d.dead {
		d.probeHealth()
		d.w.after(d.n.config.HealthInterval, d.keepProbing)
	}
}

func (d *daemon) probeHealth() {
	if d.probing || !d.running() {
		return
	}
	d.findNameNode()
	p, asked := d.n.process, d.n.clock()
	if p.acknowledge(); p.dead {
		return
	}
	d.probing = true
	p.receive(&call{run: p.reportHealth, answer: func(outcome failover.Outcome) {
		seen := failover.NameNodeSeen{Asked: asked, Process: p.name, Role: p.role}
		if outcome != failover.Done {
			seen.Role, seen.Problem = "", "no answer"
		} else if d.w.now < p.sickUntil {
			seen.Problem = "no space left"
		}
		d.w.after(d.n.delay(slowReplies), func() {
			if d.probing = false; !p.dead || !d.n.hidden {
				d.send(seen)
			}
		})
	}}, d.n.rpcTimeout)
}

// transition sends a call to the local NameNode, where it arrives after the delay.
func (d *daemon) transition(to failover.Role, id uint64, delay, timeout time.Duration, run func(func())) {
	p := d.process
	c := &call{run: run, answer: func(outcome failover.Outcome) {
		d.w.after(d.n.delay(slowReplies), func() {
			d.send(failover.Transitioned{Call: id, To: to, Outcome: outcome})
			d.probeHealth()
		})
	}}
	if d.w.mishap(brokenCalls) {
		c.end(failover.Unknown)
	}
	d.w.after(delay, func() { p.receive(c, timeout) })
	d.w.aimAt(d.n)
}

func (d *daemon) promote(a failover.Promote) {
	if d.process.name != a.Process || d.n.clock() >= a.NotAfter {
		d.sendAfter(0, failover.Transitioned{Call: a.Call, To: failover.Active, Outcome: failover.Refused})
		return
	}
	if d.guard.tenure != nil {
		d.process.promotionSent = d.guard.tenure.ID
	}
	delay := d.n.delay(delayedCalls)
	if d.n.unguarded {
		// What cannot be killed is trusted not to sit on a call for longer than this.
		delay = min(delay, d.n.config.GracefulTimeout*9/10)
	}
	d.transition(failover.Active, a.Call, delay, promoteTimeout, d.process.becomeActive)
}

func (d *daemon) demote(a failover.Demote) {
	d.transition(failover.Standby, a.Call, d.n.delay(delayedCalls), d.n.config.GracefulTimeout, d.process.becomeStandby)
}

func (d *daemon) probePeer(peer *node) {
	w, timeout := d.w, d.n.config.ProbeTimeout()
	giveUp := w.now + timeout
	w.after(min(d.n.delay(networkDelays), timeout), func() {
		result, replyAt := failover.PeerProbed{Node: peer.id}, w.now+d.n.delay(networkDelays)
		if !d.n.reaches(peer) || replyAt > giveUp {
			d.sendAfter(giveUp-w.now, result)
			return
		}
		switch p := peer.process; {
		case p.dead:
			result.NameNode = failover.Gone
		case p.responsive() && p.current == nil:
			result.NameNode, result.Healthy = p.role, w.now >= p.sickUntil
		default:
			replyAt = giveUp
		}
		switch other := peer.daemon; {
		case peer.apache:
			result.Apache = true
		case other == nil || other.dead:
		case other.running():
			member := other.machine.Status().Member
			result.Member = &member
		default:
			replyAt = giveUp
		}
		d.sendAfter(replyAt-w.now, result)
	})
}

func (d *daemon) demotePeer(a failover.DemotePeer) {
	w, peer, timeout := d.w, d.w.node(a.Node), d.n.config.GracefulTimeout
	c := &call{answer: func(outcome failover.Outcome) {
		d.sendAfter(d.n.delay(networkDelays), failover.PeerDemoted{Term: a.Term, Node: a.Node, OK: outcome == failover.Done})
	}}
	w.after(timeout, func() { c.end(failover.Unknown) })
	w.after(d.n.delay(networkDelays), func() {
		if d.n.reaches(peer) {
			c.run = peer.process.becomeStandby
			peer.process.receive(c, timeout)
		}
	})
}

// fencing is one run of the fencing methods: sshfence, or a method that does nothing.
type fencing struct {
	term      string
	cancelled bool
}

func (d *daemon) fence(a failover.Fence) {
	w, peer, f := d.w, d.w.node(a.Node), &fencing{term: a.Term}
	d.fencings = append(d.fencings, f)
	w.after(20*ms+d.n.delay(networkDelays), func() {
		result := failover.PeerFenced{Term: a.Term, Node: a.Node, OK: true, Real: d.n.realFencer}
		switch {
		case !d.n.realFencer || d.n.fencerLies:
		case f.cancelled || d.dead || !d.n.reaches(peer):
			result.OK, result.Problem = false, "no route to host"
		default:
			peer.process.exit()
		}
		d.sendAfter(d.n.delay(networkDelays), result)
	})
}

func (d *daemon) cancelFences(term string) {
	for _, f := range d.fencings {
		f.cancelled = f.cancelled || f.term == term
	}
}
