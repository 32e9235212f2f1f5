package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/internal/guard"
)

// ping queues among the events, so its answer comes after every earlier one has been stepped.
type ping struct {
	failover.Tick
	answer chan failover.Member
}

// loop owns the machine. Nothing that it calls may block.
func (d *Daemon) loop(ctx context.Context, machine *failover.Machine) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var logged failover.Reason
	for {
		var event failover.Event
		select {
		case event = <-d.events:
		case <-timer.C:
			event = failover.Tick{}
		case err := <-d.fatal:
			return err
		}
		if p, ok := event.(ping); ok {
			p.answer <- machine.Status().Member
			continue
		}
		decision := machine.Step(clock.Now(), event)
		d.trace(ctx, event, decision)
		var exit *failover.Exit
		var replies []failover.Reply
		for _, action := range decision.Actions {
			switch a := action.(type) {
			case failover.Exit:
				exit = &a
			case failover.Reply:
				replies = append(replies, a)
			case failover.Report:
				d.journal.record(a.Transition)
				logged = a.Transition.Reason
			default:
				d.start(ctx, action)
			}
		}
		d.publish(machine)
		for _, reply := range replies { // After publishing, so that a caller's next question sees the result.
			d.replies.deliver(reply)
		}
		if decision.Reason != logged {
			logged = decision.Reason
			logged.Code.Log(d.log, logged.Sentence)
		}
		if exit != nil && exit.Problem != "" {
			return errors.New(exit.Problem)
		}
		if exit != nil {
			return nil
		}
		d.guard.Alive()
		timer.Reset(decision.WakeAt.Sub(clock.Now()))
	}
}

// start begins an action. Each reports back as an event.
func (d *Daemon) start(ctx context.Context, action failover.Action) {
	answer := func(work func() failover.Event) { go func() { d.post(work()) }() }
	switch a := action.(type) {
	case failover.Commit:
		answer(func() failover.Event { return d.zk.commit(ctx, a) })
	case failover.SyncSlots:
		d.slots.requests <- a
	case failover.Promote:
		go d.namenode.promote(ctx, a)
	case failover.Demote:
		go d.namenode.demote(ctx, a)
	case failover.Kill:
		d.namenode.kill(a.Process)
	case failover.Thaw:
		d.namenode.thaw(a.Process)
	case failover.ProbePeer:
		answer(func() failover.Event { return d.probePeer(ctx, d.peers[a.Node]) })
	case failover.DemotePeer:
		answer(func() failover.Event { return d.demotePeer(ctx, a) })
	case failover.Fence:
		d.fence(ctx, a)
	case failover.CancelFences:
		d.fencers.cancel(a.Term)
	case failover.PrepareEdits:
		answer(func() failover.Event { return d.edits.prepare(ctx, a) })
	case failover.ConfirmReplay:
		answer(func() failover.Event { return d.edits.confirm(ctx, a) })
	case failover.CheckWriter:
		answer(func() failover.Event { return d.edits.checkWriter(ctx, a) })
	case failover.ArmGuard:
		want := guard.State{Target: identityOf(a.Process), Deadline: a.Deadline, Grace: a.Grace, Lethal: a.Lethal}
		d.guard.Arm(a.Seq, want, failover.Encode(a.Tenure))
	case failover.Resume:
		d.guard.Resume(a.Seq)
	case failover.DisarmGuard:
		d.guard.Disarm(a.Seq)
	default:
		panic(fmt.Sprintf("no driver for %T", action))
	}
}

func (d *Daemon) trace(ctx context.Context, event failover.Event, decision failover.Decision) {
	if !d.log.Enabled(ctx, slog.LevelDebug) {
		return
	}
	actions := make([]string, len(decision.Actions))
	for i, action := range decision.Actions {
		actions[i] = fmt.Sprintf("%T", action)
	}
	d.log.Debug("step", "event", fmt.Sprintf("%T%+v", event, event), "actions", actions)
}

// pause waits for the time, or for wake, and reports false if ctx ended first.
func pause(ctx context.Context, duration time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// nudge wakes whoever pauses on a channel of capacity one.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
