package simulation

import (
	"slices"
	"time"

	"zkfc/failover"
)

const guardLatency = ms / 10

// guard models the guard process and the kernel behind it.
type guard struct {
	n            *node
	dead         bool
	standIn      bool // The daemon's child, so nothing restarts the daemon.
	stoppedUntil time.Duration
	waiting      []func()

	target    *process
	deadline  failover.Instant
	grace     time.Duration
	lethal    bool
	tenure    *failover.Tenure
	suspended bool
	timerAt   time.Duration
}

func (g *guard) whenRunning(do func()) {
	g.waiting = append(g.waiting, do)
	g.catchUp()
}

func (g *guard) catchUp() {
	for len(g.waiting) > 0 && !g.dead && g.n.w.now >= g.stoppedUntil {
		do := g.waiting[0]
		g.waiting = g.waiting[1:]
		do()
	}
}

func (d *daemon) askGuard(seq uint64, request func() (problem string)) {
	d.w.after(guardLatency, func() {
		d.guard.whenRunning(func() { d.send(failover.GuardAnswered{Seq: seq, Problem: request()}) })
	})
}

func (g *guard) arm(a failover.ArmGuard) string {
	p := g.n.process
	if p.dead || p.name != a.Process || g.n.unguarded {
		return "no such process"
	}
	g.target, g.deadline, g.grace, g.lethal = p, a.Deadline, a.Grace, a.Lethal
	if a.Tenure != nil {
		g.tenure = a.Tenure
	}
	g.setTimer()
	return ""
}

func (g *guard) resume() string {
	if g.target == nil || g.n.clock() >= g.deadline {
		return "the deadline has passed"
	}
	g.suspended = false
	g.target.resume()
	return ""
}

func (g *guard) disarm() string {
	g.target, g.tenure, g.suspended = nil, nil, false
	return ""
}

// setTimer has the target stopped between its deadline and the end of the grace.
func (g *guard) setTimer() {
	w := g.n.w
	at := max(g.n.trueTime(g.deadline.Add(w.upTo(g.grace))), w.now)
	if g.timerAt != 0 && g.timerAt <= at {
		return
	}
	g.timerAt = at
	w.at(at, func() {
		if g.timerAt != at {
			return
		}
		switch g.timerAt = 0; {
		case g.dead || g.target == nil:
		case g.n.clock() < g.deadline:
			g.setTimer()
		case w.now < g.stoppedUntil:
			g.burnFuse()
		default:
			g.suspend()
		}
	})
}

// burnFuse is the kernel acting for a guard that gets no processor.
func (g *guard) burnFuse() {
	switch {
	case g.suspended:
	case g.lethal:
		g.target.exit()
	default:
		g.target.suspend()
		g.waiting = slices.Insert(g.waiting, 0, g.suspend) // It sees that before any request.
	}
}

func (g *guard) suspend() {
	if g.target != nil && !g.suspended {
		g.suspended = true
		g.target.suspend()
		g.n.daemon.send(failover.GuardSuspended{})
	}
}

// stop is a guard that is frozen or starved. One that a signal stops is continued by its alarm.
func (g *guard) stop(length time.Duration) {
	g.stoppedUntil = max(g.stoppedUntil, g.n.w.now+length)
	g.n.w.at(g.stoppedUntil, g.catchUp)
}

// kill has the kernel stop the NameNode. A living daemon starts a stand-in and winds up.
func (g *guard) kill() {
	if g.n.daemon.dead {
		g.n.stopService(g.n.restartDelay)
		return
	}
	g.n.w.log(g.n.id, "GUARD DIES")
	g.suspend()
	g.standIn, g.stoppedUntil = true, 0
	g.n.daemon.send(failover.Shutdown{KeepGuarding: true})
	g.catchUp()
}
