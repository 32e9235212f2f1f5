package simulation

import (
	"time"

	"zkfc/failover"
)

// load is the bulk of the clients' writes, counted and not played one by one. It decides only how
// far a standby lags and how long its promotion takes; the journal checks that nothing is lost.
type load struct {
	rate       int64 // Transactions a second. Zero: there is never a backlog.
	replayRate int64
	tailPeriod time.Duration // How often a standby loads the segments that are finished.
	rolls      []time.Duration
}

func (l *load) writtenBy(at time.Duration) int64 { return at.Milliseconds() * l.rate / 1000 }

// roll finishes the open segment, and returns the first txid of the next.
func (l *load) roll(now time.Duration) int64 {
	l.rolls = append(l.rolls, now)
	return l.writtenBy(now) + 1
}

// applied is how far the NameNode has read.
func (p *process) applied() int64 {
	l := &p.w.load
	if p.role == failover.Active || l.rate == 0 {
		return l.writtenBy(p.w.now)
	}
	upTo, lastTail := p.standbySince, p.w.now.Truncate(l.tailPeriod)
	for _, roll := range l.rolls {
		if roll <= lastTail {
			upTo = max(upTo, roll)
		}
	}
	return l.writtenBy(upTo)
}

func (p *process) replayTime() time.Duration {
	l := &p.w.load
	if l.rate == 0 {
		return 0
	}
	return time.Duration(l.writtenBy(p.w.now)-p.applied()) * time.Second / time.Duration(l.replayRate)
}

func (d *daemon) keepReportingProgress() {
	if d.dead || d.w.load.rate == 0 {
		return
	}
	if p := d.n.process; p.responsive() && p.role == failover.Standby {
		d.send(failover.ProgressSeen{Applied: p.applied(), Written: d.w.load.writtenBy(d.w.now)})
	}
	d.w.after(time.Second, d.keepReportingProgress)
}

// callPeer sends the event that serve returns on the peer's host, or silence if that is nil or comes too late.
func (d *daemon) callPeer(peer *node, within time.Duration, silence failover.Event, serve func() failover.Event) {
	answered := false
	answer := func(event failover.Event) {
		if !answered && event != nil {
			answered = true
			d.send(event)
		}
	}
	d.w.after(within, func() { answer(silence) })
	d.w.after(d.n.delay(networkDelays), func() {
		if peer == d.n || d.n.reaches(peer) {
			event := serve()
			d.w.after(d.n.delay(networkDelays), func() { answer(event) })
		}
	})
}

func (d *daemon) connectPeer(a failover.ConnectPeer) {
	done := failover.PeerConnected{Request: a.Request}
	d.callPeer(d.w.node(a.Node), a.Within, done, func() failover.Event { return done })
}

func (d *daemon) measureBacklog(a failover.MeasureBacklog) {
	peer := d.w.node(a.Node)
	d.callPeer(peer, a.Within, failover.BacklogMeasured{Request: a.Request}, func() failover.Event {
		if !peer.process.responsive() || !d.n.process.responsive() {
			return nil
		}
		return failover.BacklogMeasured{Request: a.Request, Written: peer.process.applied(), Applied: d.n.process.applied(), OK: true}
	})
}

func (d *daemon) rollLog(a failover.RollLog) {
	peer, failed := d.w.node(a.Node), failover.LogRolled{Request: a.Request}
	d.callPeer(peer, a.Within, failed, func() failover.Event {
		switch p := peer.process; {
		case !p.responsive():
			return nil
		case p.role != failover.Active:
			return failed
		}
		return failover.LogRolled{Request: a.Request, Segment: d.w.load.roll(d.w.now), OK: true}
	})
}
