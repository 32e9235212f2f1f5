package ntp

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"zkfc/clock"
	"zkfc/internal/codes"
)

// bench is a Monitor whose clocks and answers are set by hand.
type bench struct {
	*Monitor
	t   *testing.T
	now reading
}

func newBench(t *testing.T, servers int) *bench {
	cfg := Config{Root: t.TempDir()}
	for i := range servers {
		cfg.Servers = append(cfg.Servers, fmt.Sprint("127.0.0.1:", i+1))
	}
	m, err := NewMonitor(cfg)
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{Monitor: m, t: t, now: reading{at: clock.Instant(time.Hour), wall: time.Unix(1e9, 0)}}
	m.read = func() reading { return b.now }
	return b
}

func (b *bench) wait(d time.Duration) { b.now = reading{b.now.at.Add(d), b.now.wall.Add(d)} }

func (b *bench) answer(i int, offset time.Duration) {
	b.recordLocked(i, sample{b.now, estimate{offset, 10 * time.Millisecond}}, nil)
}

func (b *bench) miss(i, times int) {
	for range times {
		b.recordLocked(i, sample{}, errors.New("silence"))
	}
}

func (b *bench) zooKeeper(offset, trip time.Duration) {
	b.ObserveZooKeeper(b.now.wall.Add(-trip), b.now.wall, b.now.wall.Add(-trip/2-offset))
}

func (b *bench) want(verdict Verdict, code codes.Code) Status {
	b.t.Helper()
	s := b.Status()
	if s.Verdict != verdict || s.Code != code {
		b.t.Fatalf("got %v %s (%s), want %v %s", s.Verdict, s.Code, s.Detail, verdict, code)
	}
	return s
}

func (b *bench) wantDue(want int) {
	b.t.Helper()
	if got := b.claim(); len(got) != want {
		b.t.Fatalf("servers %v are due, want %d", got, want)
	}
}

func TestMajorityOutvotesOneLiar(t *testing.T) {
	b := newBench(t, 3)
	b.answer(0, time.Hour)
	b.want(Unknown, CodeUnconfirmed)
	b.answer(1, time.Second)
	b.answer(2, time.Second)
	if s := b.want(Pass, CodeOK); s.Offset != time.Second || len(s.Warnings) != 1 {
		t.Errorf("got %+v", s)
	}
	b.miss(2, 1) // One lost packet changes nothing.
	b.want(Pass, CodeOK)
	b.answer(2, time.Hour)
	b.want(Fail, CodeSkewed)
}

func TestASilentServerDelaysTheFirstVerdictOnlyBriefly(t *testing.T) {
	b := newBench(t, 2)
	b.answer(0, 0)
	b.want(Unknown, CodeUnconfirmed)
	b.wait(stragglerWait)
	b.want(Pass, CodeOK)
}

func TestAnOffsetTooCloseToTheLimitDecidesNothing(t *testing.T) {
	for offset, want := range map[time.Duration]Verdict{2990: Pass, 2991: Unknown, 3010: Unknown, 3011: Fail, -3011: Fail} {
		if got := (estimate{offset, 10}).judge(3000); got != want {
			t.Errorf("offset %d: got %v, want %v", offset, got, want)
		}
	}
}

func TestHoldoverEndsWhenDriftCouldReachTheLimit(t *testing.T) {
	b := newBench(t, 1)
	b.answer(0, time.Second)
	b.miss(0, maxMisses)
	b.wait(5 * time.Hour)
	b.want(Pass, CodeHoldover)
	b.wait(time.Hour)
	b.want(Unknown, CodeUnconfirmed)
	b.zooKeeper(0, time.Millisecond)
	b.want(Pass, CodeZooKeeper)
}

func TestZooKeeperDoesNotOverruleNTP(t *testing.T) {
	b := newBench(t, 1)
	b.zooKeeper(0, time.Millisecond)
	b.want(Unknown, CodeUnconfirmed) // NTP has yet to be heard.
	b.answer(0, time.Minute)
	b.want(Fail, CodeSkewed)
	b.miss(0, maxMisses)
	b.want(Fail, CodeSkewed)
	b.wait(failureHold)
	b.want(Pass, CodeZooKeeper)
}

func TestZooKeeperAlone(t *testing.T) {
	b := newBench(t, 0)
	b.want(Unknown, CodeUnconfirmed)
	b.zooKeeper(0, time.Millisecond)
	b.zooKeeper(0, time.Minute) // A slow write does not spoil what is known.
	b.want(Pass, CodeZooKeeper)
	b.zooKeeper(-5*time.Second, time.Second)
	if s := b.want(Fail, CodeSkewed); s.Offset != -5*time.Second || !strings.Contains(s.Detail, "behind ZooKeeper") {
		t.Errorf("got %+v", s)
	}
}

func TestAStepShowsWithoutAQuery(t *testing.T) {
	b := newBench(t, 1)
	b.answer(0, 0)
	b.want(Pass, CodeOK)
	b.now.wall = b.now.wall.Add(time.Minute)
	if s := b.want(Fail, CodeSkewed); s.Offset != time.Minute || !strings.Contains(fmt.Sprint(s.Warnings), "stepped by 1m0s") {
		t.Errorf("got %+v", s)
	}
	b.now.wall = b.now.wall.Add(-time.Minute)
	b.want(Pass, CodeOK)
}

func TestPacing(t *testing.T) {
	b := newBench(t, 1)
	b.wantDue(1)
	b.answer(0, 0)
	b.wait(retryInterval)
	b.wantDue(0)
	b.wait(namedInterval)
	b.wantDue(1)
	b.answer(0, time.Hour)
	b.wait(retryInterval)
	b.wantDue(1)

	b.recordLocked(0, sample{}, kiss("RATE"))
	b.wait(retryInterval)
	b.wantDue(0)
	b.wait(minRatePause)
	b.wantDue(1)
	b.recordLocked(0, sample{}, kiss("DENY"))
	b.wait(24 * time.Hour)
	b.wantDue(0)
}
