package guardlink

import (
	"errors"
	"log/slog"
	"reflect"
	"testing"
	"testing/synctest"

	"zkfc/failover"
	"zkfc/internal/guard"
	"zkfc/internal/process"
)

// keeper holds what it was last armed with, as a guard does for the next daemon.
type keeper struct {
	Guard
	held   guard.Inheritance
	events chan guard.Event
}

func (k *keeper) Inherited() guard.Inheritance                { return k.held }
func (k *keeper) Events() <-chan guard.Event                  { return k.events }
func (k *keeper) Arm(_ uint64, want guard.State, memo []byte) { k.held.State, k.held.Memo = want, memo }

func TestTheNextDaemonInheritsWhatTheLastOneArmed(t *testing.T) {
	var posted []failover.Event
	link := New(&keeper{}, slog.New(slog.DiscardHandler), func(event failover.Event) { posted = append(posted, event) })
	if id := link.Inherit(); id != (process.Identity{}) || posted != nil {
		t.Fatalf("an unarmed guard left %v and %+v", id, posted)
	}
	tenure := &failover.Tenure{Epoch: 7, Promoting: true}
	link.Arm(failover.ArmGuard{Process: "12:34", Deadline: 99, Lethal: true, Tenure: tenure})
	id := link.Inherit()
	want := []failover.Event{failover.GuardInherited{Process: "12:34", Deadline: 99, Lethal: true, Tenure: tenure}}
	if id != (process.Identity{PID: 12, StartTime: 34}) || !reflect.DeepEqual(posted, want) {
		t.Errorf("an armed guard left %v and %+v", id, posted)
	}
}

func TestTheGuardsWordsReachTheMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, posted := &keeper{events: make(chan guard.Event)}, make(chan failover.Event)
		go New(k, slog.New(slog.DiscardHandler), func(event failover.Event) { posted <- event }).Run(t.Context())
		for _, c := range []struct {
			event guard.Event
			want  failover.Event
		}{
			{guard.Event{Kind: guard.Acked, Seq: 1}, failover.GuardAnswered{Seq: 1}},
			{guard.Event{Kind: guard.Refused, Seq: 2, Err: errors.New("too late")}, failover.GuardAnswered{Seq: 2, Problem: "too late"}},
			{guard.Event{Kind: guard.Suspended}, failover.GuardSuspended{}},
			{guard.Event{Kind: guard.TargetGone, Target: process.Identity{PID: 12, StartTime: 34}}, failover.NameNodeExited{Process: "12:34"}},
			{guard.Event{Kind: guard.GuardLost}, failover.Shutdown{KeepGuarding: true}},
		} {
			k.events <- c.event
			if got := <-posted; got != c.want {
				t.Errorf("%+v became %#v", c.event, got)
			}
		}
	})
}
