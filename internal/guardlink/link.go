// Package guardlink translates between the failover machine and the guard.
package guardlink

import (
	"context"
	"errors"
	"log/slog"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/guard"
	"zkfc/internal/process"
)

// Guard is the part of a *guard.Client that the machine needs.
type Guard interface {
	Inherited() guard.Inheritance
	Events() <-chan guard.Event
	Arm(seq uint64, want guard.State, memo []byte)
	Resume(seq uint64)
	Disarm(seq uint64)
}

// Link joins a guard to a machine.
type Link struct {
	guard Guard
	log   *slog.Logger
	post  func(failover.Event)
}

// New posts nothing yet.
func New(guard Guard, log *slog.Logger, post func(failover.Event)) *Link {
	return &Link{guard: guard, log: log, post: post}
}

// Inherit lets the machine continue the term of a daemon that the guard has replaced, and must come
// before any other event. It returns the process that the guard holds, or the zero Identity.
func (l *Link) Inherit() process.Identity {
	inherited := l.guard.Inherited()
	if inherited.Restarts > 0 {
		codes.DaemonRestarted.Log(l.log, "the guard has restarted the daemon", "cause", inherited.Cause)
	}
	if !inherited.Armed() {
		return process.Identity{}
	}
	tenure, err := failover.Decode[*failover.Tenure](inherited.Memo)
	if err != nil {
		l.log.Warn("the last daemon's term cannot be continued; bidding for a new one", "error", err)
	}
	l.post(failover.GuardInherited{
		Process: inherited.Target.Name(), Deadline: inherited.Deadline, Tenure: tenure,
		Suspended: inherited.Suspended, Lethal: inherited.Lethal,
	})
	return inherited.Target
}

// Run posts the guard's answers and reports, until ctx ends.
func (l *Link) Run(ctx context.Context) {
	for {
		select {
		case event := <-l.guard.Events():
			l.relay(event)
		case <-ctx.Done():
			return
		}
	}
}

func (l *Link) relay(event guard.Event) {
	switch event.Kind {
	case guard.Acked:
		l.post(failover.GuardAnswered{Seq: event.Seq})
	case guard.Refused:
		if !errors.Is(event.Err, process.ErrGone) { // An exit is reported by itself.
			l.log.Warn("the guard refused a request", "error", event.Err)
		}
		l.post(failover.GuardAnswered{Seq: event.Seq, Problem: event.Err.Error()})
	case guard.Suspended:
		l.post(failover.GuardSuspended{})
	case guard.Killed:
		codes.StraySigcont.Log(l.log, "the guard killed the NameNode, which something had continued without a lease")
	case guard.TargetGone:
		l.post(failover.NameNodeExited{Process: event.Target.Name()})
	case guard.GuardLost:
		codes.GuardLost.Log(l.log, "the guard is gone and a stand-in has its place; exiting as soon as a standby can take over", "error", event.Err)
		l.post(failover.Shutdown{KeepGuarding: true})
	}
}

// Arm has the guard hold a NameNode to a deadline. Like Resume and Disarm, it does not block, and a GuardAnswered follows.
func (l *Link) Arm(a failover.ArmGuard) {
	want := guard.State{Target: process.Named(a.Process), Deadline: a.Deadline, Grace: a.Grace, Lethal: a.Lethal}
	l.guard.Arm(a.Seq, want, failover.Encode(a.Tenure))
}

// Resume has the guard continue the NameNode.
func (l *Link) Resume(a failover.Resume) { l.guard.Resume(a.Seq) }

// Disarm has the guard let go of the NameNode.
func (l *Link) Disarm(a failover.DisarmGuard) { l.guard.Disarm(a.Seq) }
