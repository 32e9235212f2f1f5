package simulation

import (
	"strconv"
	"time"

	"zkfc/failover"
)

// process is one run of a NameNode.
type process struct {
	n    *node
	w    *world
	name string // Empty if the controller cannot see it.
	role failover.Role
	dead bool

	suspended   bool // By the guard.
	frozenUntil time.Duration
	busyUntil   time.Duration // A long collection: silent, but not stopped.
	sickUntil   time.Duration

	// All HA calls share one mutex.
	calls   []*call
	current *call
	parked  func() // The rest of the current call, while the process is stopped.

	standbySince time.Duration // It had read the whole log then.

	txid       int64
	firstTxid  int64
	superseded bool
	skipsEdits bool // Its replay will be found short.

	promotionSent string // The term of the last transitionToActive that left a daemon.
	// forfeit: a daemon died between arming the guard and sending that call. Its successor
	// cannot know that none is on the way, so this is the one restart that a controller may cause.
	forfeit bool
}

// call is an HA call. Its caller hears of it once: the result, a timeout or a broken connection.
type call struct {
	run      func(finish func())
	answer   func(failover.Outcome)
	answered bool
}

func (c *call) end(outcome failover.Outcome) {
	if !c.answered {
		c.answered = true
		c.answer(outcome)
	}
}

func (n *node) startNameNode() {
	if n.w.now < n.offUntil || (n.process != nil && !n.process.dead) {
		return
	}
	if n.process != nil {
		n.restarts++
	}
	n.process = &process{n: n, w: n.w, role: failover.Standby, standbySince: n.w.now}
	if !n.hidden {
		n.process.name = "pid" + strconv.Itoa(n.w.next())
	}
	n.w.log(n.id, "NAMENODE STARTS")
}

func (p *process) exit() {
	if p.dead {
		return
	}
	n := p.n
	p.dead = true
	p.w.log(n.id, "NAMENODE EXITS")
	if p.w.storm.gentle && !p.forfeit {
		p.w.violate(false, "the NameNode of %s was killed for a fault of ZooKeeper or of its controller", n.id)
	}
	if p.role == failover.Active && p.w.mishap(tornFlushes) {
		p.w.journal.torn = true
	}
	if n.guard != nil && n.guard.target == p {
		n.guard.disarm()
	}
	var linger time.Duration
	if n.lingers {
		linger = max(n.diskHungUntil-p.w.now, 0)
	}
	if d := n.daemon; d != nil {
		p.w.after(linger+p.w.latency(), func() {
			if d.process == p {
				d.send(failover.NameNodeExited{Process: p.name})
			}
		})
	}
	for _, c := range append(p.calls, p.current) {
		if c != nil {
			p.w.after(p.w.latency(), func() { c.end(failover.Unknown) })
		}
	}
	p.w.after(linger+n.restartDelay, n.startNameNode)
}

func (p *process) stopped() bool { return p.suspended || p.w.now < p.frozenUntil }

func (p *process) responsive() bool { return !p.dead && !p.stopped() && p.w.now >= p.busyUntil }

func (p *process) suspend() {
	p.suspended = true
	p.w.log(p.n.id, "NAMENODE SUSPENDED")
	p.stateChanged()
}

func (p *process) resume() {
	p.suspended = false
	p.w.log(p.n.id, "NAMENODE CONTINUED")
	p.stateChanged()
}

func (p *process) freeze(length time.Duration) {
	p.frozenUntil = max(p.frozenUntil, p.w.now+length)
	p.stateChanged()
	p.w.at(p.frozenUntil, p.stateChanged)
}

func (p *process) collectGarbage(length time.Duration) {
	p.busyUntil = max(p.busyUntil, p.w.now+length)
	p.w.at(p.busyUntil, p.stateChanged)
}

func (p *process) stateChanged() {
	p.acknowledge()
	p.w.after(0, p.serve)
	if !p.n.hidden {
		p.w.after(p.w.upTo(20*ms), func() { p.n.daemon.send(failover.NameNodeStopped{Process: p.name, Stopped: p.stopped()}) })
	}
}

// receive queues a call that has reached the NameNode.
func (p *process) receive(c *call, timeout time.Duration) {
	if p.dead {
		c.end(failover.Refused)
		return
	}
	p.calls = append(p.calls, c)
	if p.serve(); !c.answered {
		p.w.after(timeout, func() { c.end(failover.Unknown) })
	}
}

func (p *process) serve() {
	if rest := p.parked; rest != nil && p.responsive() {
		p.parked = nil
		rest()
	}
	if p.current != nil || len(p.calls) == 0 || !p.responsive() {
		return
	}
	c := p.calls[0]
	p.calls, p.current = p.calls[1:], c
	c.run(func() {
		p.current = nil
		c.end(failover.Done)
		p.serve()
	})
}

// work goes on with the current call after a delay, once the process runs and its journal answers.
func (p *process) work(delay time.Duration, rest func()) {
	p.w.after(delay, func() {
		switch {
		case !p.responsive():
			p.parked = func() { p.work(0, rest) }
		case p.w.journal.file && p.w.now < p.n.diskHungUntil:
			p.work(p.n.diskHungUntil-p.w.now, rest)
		default:
			rest()
		}
	})
}

func (p *process) reportHealth(finish func()) {
	if p.n.healthUsesDisk && p.w.now < p.n.diskHungUntil {
		p.work(0, finish)
		return
	}
	finish()
}

func (p *process) becomeActive(finish func()) {
	if p.role == failover.Active {
		finish()
		return
	}
	p.work(p.n.delay(slowTransitions), func() {
		p.recoverJournal()
		p.work(p.n.transitionTime+p.replayTime()+p.n.stall(slowTransitions), func() {
			p.openSegment()
			if !p.dead {
				finish()
			}
		})
	})
}

func (p *process) becomeStandby(finish func()) {
	if p.role != failover.Active {
		finish()
		return
	}
	p.work(p.n.delay(slowTransitions), func() {
		if p.acknowledge(); !p.dead {
			p.closeSegment()
			finish()
		}
	})
}
