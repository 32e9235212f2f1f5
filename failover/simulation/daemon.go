package simulation

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"zkfc/failover"
)

// daemon is one run of the controller: a real Machine, and a model of its driver.
type daemon struct {
	n       *node
	w       *world
	guard   *guard
	machine *failover.Machine
	dead    bool
	reason  failover.Reason

	stoppedUntil time.Duration
	backlog      []failover.Event
	wakeAt       time.Duration
	alarmAt      time.Duration // The earliest timer in the queue; zero if none.
	ring         func()

	zk       client
	slots    map[string]failover.SlotReading
	process  *process // The NameNode that it has a connection to.
	probing  bool
	fencings []*fencing
}

func (n *node) startDaemon() {
	config := n.config
	config.Instance = n.id + "." + strconv.Itoa(n.w.next())
	d := &daemon{n: n, w: n.w, guard: n.guard, machine: failover.New(config, n.clock()), slots: map[string]failover.SlotReading{}}
	d.ring = d.alarm
	n.daemon = d
	n.w.log(n.id, "DAEMON STARTS")
	if g := n.guard; g.target != nil {
		if g.tenure != nil && g.tenure.Promoting && g.tenure.ID != g.target.promotionSent {
			g.target.forfeit = true
		}
		d.send(failover.GuardInherited{Process: g.target.name, Deadline: g.deadline, Suspended: g.suspended, Lethal: g.lethal, Tenure: g.tenure})
	}
	d.findNameNode()
	d.send(n.fitness)
	d.send(n.policy)
	d.w.after(d.n.delay(zkDelays), d.connect)
	d.keepProbing()
	d.keepReportingProgress()
}

func (d *daemon) die() {
	if !d.dead {
		d.dead = true
		d.w.log(d.n.id, "DAEMON ENDS")
		d.watchSession()
	}
}

// stop is SIGSTOP, or a daemon that gets no processor time.
func (d *daemon) stop(length time.Duration) {
	d.stoppedUntil = max(d.stoppedUntil, d.w.now+length)
	d.watchSession()
	d.w.at(d.stoppedUntil, func() {
		d.send(failover.Tick{})
		d.connect()
	})
}

func (d *daemon) running() bool { return !d.dead && d.w.now >= d.stoppedUntil }

func (d *daemon) send(event failover.Event) {
	if d == nil || d.dead {
		return
	}
	if d.w.script != nil && d.w.script.holdsBack(d.n, event, func() { d.receive(event) }) {
		return
	}
	d.receive(event)
}

func (d *daemon) receive(event failover.Event) {
	if !d.running() {
		d.backlog = append(d.backlog, event)
		return
	}
	for ; len(d.backlog) > 0; d.backlog = d.backlog[1:] {
		d.step(d.backlog[0])
	}
	d.step(event)
}

func (d *daemon) sendAfter(delay time.Duration, event failover.Event) {
	d.w.after(delay, func() { d.send(event) })
}

func (d *daemon) step(event failover.Event) {
	if d.dead {
		return
	}
	decision := d.machine.Step(d.n.clock(), event)
	if d.w.trace != nil {
		d.traceStep(event, decision)
	}
	if d.w.script != nil {
		d.w.script.sawStep(d, event, decision)
	}
	if decision.Reason.Code != d.reason.Code {
		d.w.aimAt(d.n)
	}
	d.reason = decision.Reason
	for _, action := range decision.Actions {
		if d.w.script == nil || !d.w.script.holdsBack(d.n, action, func() { d.start(action) }) {
			d.start(action)
		}
	}
	d.wakeAt = max(d.n.trueTime(decision.WakeAt), d.w.now)
	d.setAlarm()
}

func (d *daemon) setAlarm() {
	if d.alarmAt == 0 || d.wakeAt < d.alarmAt {
		d.alarmAt = d.wakeAt
		d.w.at(d.wakeAt, d.ring)
	}
}

func (d *daemon) alarm() {
	if d.w.now != d.alarmAt {
		return
	}
	if d.alarmAt = 0; d.w.now < d.wakeAt {
		d.setAlarm()
	} else {
		d.send(failover.Tick{})
	}
}

// start begins an action. Nothing here may call send: every answer comes later.
func (d *daemon) start(action failover.Action) {
	switch a := action.(type) {
	case failover.Commit:
		d.commit(a)
	case failover.SyncSlots:
		d.syncSlots(a.Write)
	case failover.Promote:
		d.promote(a)
	case failover.Demote:
		d.demote(a)
	case failover.Kill:
		d.signal(a.Process, (*process).exit)
	case failover.Thaw:
		d.signal(a.Process, (*process).resume)
	case failover.ProbePeer:
		d.probePeer(d.w.node(a.Node))
	case failover.DemotePeer:
		d.demotePeer(a)
	case failover.Fence:
		d.fence(a)
	case failover.CancelFences:
		d.cancelFences(a.Term)
	case failover.PrepareEdits:
		d.prepareEdits(a)
	case failover.ConfirmReplay:
		d.confirmReplay(a)
	case failover.CheckWriter:
		d.checkWriter(a)
	case failover.ArmGuard:
		d.askGuard(a.Seq, func() string { return d.guard.arm(a) })
	case failover.Resume:
		d.askGuard(a.Seq, d.guard.resume)
	case failover.DisarmGuard:
		d.askGuard(a.Seq, d.guard.disarm)
	case failover.Reply:
		d.w.reply(a.Request, a.Refusal)
	case failover.ConnectPeer:
		d.connectPeer(a)
	case failover.MeasureBacklog:
		d.measureBacklog(a)
	case failover.RollLog:
		d.rollLog(a)
	case failover.CedePeer:
		d.cedePeer(a)
	case failover.AskRole:
		d.askRole(a)
	case failover.RemoveBreadcrumb:
		d.removeBreadcrumb(a)
	case failover.RepairEnded:
		d.w.reply(a.Request, failover.Reason{})
	case failover.Report:
		d.w.history = append(d.w.history, a.Transition)
	case failover.Exit:
		d.dead = true
		d.w.after(guardLatency, d.exit)
	default:
		panic(fmt.Sprintf("the simulator has no model of %T", action))
	}
}

func (d *daemon) exit() {
	if d.zk.reachable(d) {
		d.w.zk.expire(d.w, d.zk.session)
	}
	d.watchSession()
	if d.n.daemon == d {
		d.n.stopService(d.n.restartDelay)
	}
}

func (d *daemon) signal(name string, deliver func(*process)) {
	if p := d.n.process; p.name == name && !d.n.unguarded {
		d.w.after(guardLatency, func() { deliver(p) })
	}
}

func (d *daemon) traceStep(event failover.Event, decision failover.Decision) {
	describe := func(value any) string {
		text, _ := json.Marshal(value)
		return fmt.Sprintf("%T", value)[len("failover."):] + " " + string(text)
	}
	if seen, isView := event.(failover.ZooKeeperSeen); isView {
		seen.View.Members = nil // Each heartbeat is in the trace already.
		event = seen
	}
	if _, isTick := event.(failover.Tick); !isTick {
		d.w.log(d.n.id, "<- "+describe(event))
	}
	if decision.Reason != d.reason {
		d.w.log(d.n.id, "== "+decision.Reason.Sentence)
	}
	for _, action := range decision.Actions {
		d.w.log(d.n.id, "-> "+describe(action))
	}
}
