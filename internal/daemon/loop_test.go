package daemon

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"zkfc/clock"
	"zkfc/failover"
)

// TestMain fails if any test has left a goroutine that nothing can wake.
func TestMain(m *testing.M) {
	code := m.Run()
	var stacks strings.Builder
	leaks := pprof.Lookup("goroutineleak")
	if err := leaks.WriteTo(&stacks, 1); err != nil || leaks.Count() > 0 {
		fmt.Println("goroutines have leaked:", err, stacks.String())
		code = 1
	}
	os.Exit(code)
}

// bubbleLoop has a clock that follows the bubble's.
func bubbleLoop() *loop {
	began := time.Now()
	return newLoop(func() clock.Instant { return clock.Instant(time.Hour + time.Since(began)) }, slog.New(slog.DiscardHandler))
}

// scripted is a machine whose status counts its steps.
type scripted struct {
	step  func(now failover.Instant, event failover.Event) []failover.Action
	steps uint64
}

func (s *scripted) Step(now failover.Instant, event failover.Event) failover.Decision {
	s.steps++
	return failover.Decision{Actions: s.step(now, event), WakeAt: now.Add(time.Minute)}
}

func (s *scripted) Status() failover.Status {
	return failover.Status{Epoch: s.steps, Member: failover.Member{Segment: int64(s.steps)}}
}

func runLoop(l *loop, m machine, start func(failover.Action)) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- l.run(m, start, func() {}) }()
	synctest.Wait()
	return ended
}

func TestTheLoopWakesWhenTheMachineAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := bubbleLoop()
		began := l.now()
		var steps []string
		ended := runLoop(l, &scripted{step: func(now failover.Instant, event failover.Event) []failover.Action {
			steps = append(steps, fmt.Sprintf("%s %T", now.Sub(began), event))
			return nil
		}}, nil)
		time.Sleep(70 * time.Second)
		l.post(failover.ZooKeeperLost{})
		time.Sleep(70 * time.Second)
		failure := errors.New("an adapter gave up")
		l.fail(failure)
		if err := <-ended; !errors.Is(err, failure) {
			t.Errorf("it ended with %v", err)
		}
		if !slices.Equal(steps, []string{"0s failover.Tick", "1m0s failover.Tick", "1m10s failover.ZooKeeperLost", "2m10s failover.Tick"}) {
			t.Errorf("the steps were %q", steps)
		}
	})
}

func TestALastDecisionIsCarriedOutWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := bubbleLoop()
		request, answer := l.replies.expect()
		var started []failover.Action
		ended := runLoop(l, &scripted{step: func(failover.Instant, failover.Event) []failover.Action {
			return []failover.Action{failover.Reply{Request: request}, failover.Resume{}, failover.Exit{Problem: "a twin runs"}, failover.Thaw{}}
		}}, func(action failover.Action) {
			started = append(started, action)
			if len(answer) > 0 {
				t.Error("the caller was answered before the status could show the result")
			}
		})
		if err := <-ended; err == nil || err.Error() != "a twin runs" {
			t.Errorf("it ended with %v", err)
		}
		if !slices.Equal(started, []failover.Action{failover.Resume{}, failover.Thaw{}}) || len(answer) != 1 || l.status().Epoch != 1 {
			t.Errorf("started %#v, gave %d answers, and shows %+v", started, len(answer), l.status())
		}
	})
}

func TestAPingWaitsForEveryEarlierEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := bubbleLoop()
		runLoop(l, &scripted{step: func(failover.Instant, failover.Event) []failover.Action { time.Sleep(time.Second); return nil }}, nil)
		defer l.fail(nil)
		l.post(failover.ZooKeeperLost{})
		l.post(failover.ZooKeeperLost{})
		if member, err := l.ping(t.Context()); err != nil || member.Segment != 3 {
			t.Errorf("answered after %d steps: %v", member.Segment, err)
		}
	})
}

// The bubble fails if any of these goroutines outlives the loop.
func TestNobodyWaitsForALoopThatHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := bubbleLoop()
		ended := runLoop(l, &scripted{step: func(failover.Instant, failover.Event) []failover.Action {
			time.Sleep(time.Second)
			return []failover.Action{failover.Exit{}}
		}}, nil)
		for range 2 * queueLength {
			go l.post(failover.Tick{})
		}
		if _, err := l.ping(t.Context()); !errors.Is(err, errStopping) {
			t.Errorf("a ping got %v", err)
		}
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

func TestARealMachineExitsOnShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := bubbleLoop()
		m := failover.New(failover.Config{Node: "nn1", Lease: 10 * time.Second, HealthInterval: time.Second}, l.now())
		ended := runLoop(l, m, func(failover.Action) {})
		time.Sleep(time.Minute)
		if reason := l.status().Reason; reason.Code != failover.CodeZooKeeperLost {
			t.Errorf("after a minute without ZooKeeper it says %+v", reason)
		}
		l.post(failover.Shutdown{})
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}
