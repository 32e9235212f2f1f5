package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"zkfc/clock"
	"zkfc/failover"
)

// queueLength is how many events may wait before post blocks.
const queueLength = 64

var errStopping = errors.New("the controller is stopping")

// machine is a *failover.Machine.
type machine interface {
	Step(now failover.Instant, event failover.Event) failover.Decision
	Status() failover.Status
}

// loop steps the machine on one goroutine. All others reach the machine through it.
type loop struct {
	now func() clock.Instant
	log *slog.Logger

	events   chan failover.Event
	fatal    chan error
	done     chan struct{}
	replies  replies
	snapshot atomic.Pointer[snapshot]

	logged failover.Reason // The last that was logged. Only run's goroutine uses it.
}

// snapshot is the machine's state after its last step.
type snapshot struct {
	failover.Status
	at time.Time
}

// ping queues among the events, so its answer comes after every earlier one has been stepped.
type ping struct {
	failover.Tick
	answer chan failover.Member
}

func newLoop(now func() clock.Instant, log *slog.Logger) *loop {
	return &loop{now: now, log: log, events: make(chan failover.Event, queueLength), fatal: make(chan error, 1), done: make(chan struct{})}
}

// run returns when the machine exits. It calls start with each action and alive after each step; neither may block.
func (l *loop) run(m machine, start func(failover.Action), alive func()) error {
	defer close(l.done)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var event failover.Event
		select {
		case event = <-l.events:
		case <-timer.C:
			event = failover.Tick{}
		case err := <-l.fatal:
			return err
		}
		if p, ok := event.(ping); ok {
			p.answer <- m.Status().Member
			continue
		}
		decision := m.Step(l.now(), event)
		l.trace(event, decision)
		exit := l.carryOut(m, decision, start)
		if exit != nil && exit.Problem != "" {
			return errors.New(exit.Problem)
		}
		if exit != nil {
			return nil
		}
		alive()
		timer.Reset(decision.WakeAt.Sub(l.now()))
	}
}

// carryOut returns the decision's Exit, if it has one.
func (l *loop) carryOut(m machine, decision failover.Decision, start func(failover.Action)) (exit *failover.Exit) {
	replies := map[uint64]failover.Action{} // By request.
	for _, action := range decision.Actions {
		switch a := action.(type) {
		case failover.Exit:
			exit = &a
		case failover.Reply:
			replies[a.Request] = a
		case failover.RepairEnded:
			replies[a.Request] = a
		case failover.Report:
			start(a)
			l.logged = a.Transition.Reason // The history's recorder has logged it.
		default:
			start(a)
		}
	}
	l.publish(m)
	for request, reply := range replies { // After publishing, so that a caller's next question sees the result.
		l.replies.deliver(request, reply)
	}
	if decision.Reason != l.logged {
		l.logged = decision.Reason
		l.logged.Code.Log(l.log, l.logged.Sentence)
	}
	return exit
}

func (l *loop) trace(event failover.Event, decision failover.Decision) {
	if !l.log.Enabled(context.Background(), slog.LevelDebug) {
		return
	}
	actions := make([]string, len(decision.Actions))
	for i, action := range decision.Actions {
		actions[i] = fmt.Sprintf("%T", action)
	}
	l.log.Debug("step", "event", fmt.Sprintf("%T%+v", event, event), "actions", actions)
}

func (l *loop) publish(m machine) { l.snapshot.Store(&snapshot{m.Status(), time.Now()}) }

// status never waits for the loop.
func (l *loop) status() *snapshot { return l.snapshot.Load() }

// post hands an event to the loop, and waits while the queue is full. So the loop itself must
// not call it, and no caller may hold a lock that the loop or Status takes.
func (l *loop) post(event failover.Event) {
	select {
	case l.events <- event:
	case <-l.done:
	}
}

// fail ends the loop.
func (l *loop) fail(err error) {
	select {
	case l.fatal <- err:
	default:
	}
}

// ping returns this node's heartbeat, from the loop itself.
func (l *loop) ping(ctx context.Context) (failover.Member, error) {
	answer := make(chan failover.Member, 1)
	l.post(ping{answer: answer})
	select {
	case member := <-answer:
		return member, nil
	case <-l.done:
	case <-ctx.Done():
	}
	return failover.Member{}, errStopping
}
