package ntp

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"zkfc/clock"
	"zkfc/internal/codes"
)

const (
	// maxMisses is how many queries in a row may go unanswered before a server loses its vote.
	maxMisses = 3
	// stragglerWait is how long a minority of first answers waits for the rest.
	stragglerWait = 50 * time.Millisecond
	// failureHold is how long a failure outlives the servers that showed it. The
	// clock may since have been slewed right, which only a live reference can show.
	failureHold = 5 * time.Minute
	// minStep is the smallest jump of the wall clock that is reported, and stepShown for how long.
	minStep   = 100 * time.Millisecond
	stepShown = 10 * time.Minute
)

// server is the record of one NTP server.
type server struct {
	address string
	last    sample
	tried   bool // A query has ended, one way or the other.
	misses  int
	problem error
	// Pacing.
	asking   bool
	askedAt  clock.Instant
	minPause time.Duration // Raised by RATE kisses.
	denied   bool
}

// evidence is all that a Status is worked out from. It does no I/O.
type evidence struct {
	limit       time.Duration
	servers     []server
	firstAnswer clock.Instant
	zooKeeper   sample
	step        time.Duration
	steppedAt   clock.Instant
}

func (e *evidence) status(now reading) Status {
	status := e.decide(now)
	for _, s := range e.servers {
		estimate := s.last.at(now)
		dissents := s.tried && status.Verdict != Unknown && estimate.judge(e.limit) != status.Verdict
		switch {
		case s.problem != nil:
			status.Warnings = append(status.Warnings, fmt.Sprintf("NTP server %s: %v", s.address, s.problem))
		case dissents:
			status.Warnings = append(status.Warnings, fmt.Sprintf("NTP server %s does not confirm the verdict: this host is %v it", s.address, estimate))
		}
	}
	if len(e.servers) == 0 {
		status.Warnings = append(status.Warnings, "no NTP server is configured on this host; name some in ha.ntp.servers")
	}
	if age := now.at.Sub(e.steppedAt); e.steppedAt != 0 && age < stepShown {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the wall clock was stepped by %v", e.step.Round(time.Millisecond)))
	}
	return status
}

// decide prefers servers that answer, then their last answers, then ZooKeeper.
func (e *evidence) decide(now reading) Status {
	live, held := map[Verdict][]estimate{}, map[Verdict][]estimate{}
	untried := 0
	for _, s := range e.servers {
		estimate := s.last.at(now)
		switch verdict := estimate.judge(e.limit); {
		case !s.tried:
			untried++
		case verdict == Unknown:
		case s.misses < maxMisses:
			live[verdict] = append(live[verdict], estimate)
		case verdict == Pass || now.at.Sub(max(s.last.taken.at, e.steppedAt)) < failureHold:
			held[verdict] = append(held[verdict], estimate)
		}
	}
	votes, code, whom := live, CodeOK, "%d of %d NTP servers"
	if len(live) == 0 {
		votes, code, whom = held, CodeHoldover, "the last answers of %d of %d NTP servers"
	}
	voters := len(votes[Pass]) + len(votes[Fail])
	if now.at.Sub(e.firstAnswer) < stragglerWait {
		voters += untried
	}
	for verdict, agreeing := range votes {
		if 2*len(agreeing) > voters {
			return e.measured(verdict, code, median(agreeing), fmt.Sprintf(whom, len(agreeing), len(e.servers)))
		}
	}
	if untried > 0 {
		return Status{Code: CodeUnconfirmed, Detail: "waiting for the NTP servers' first answers"}
	}
	if estimate := e.zooKeeper.at(now); estimate.judge(e.limit) != Unknown {
		return e.measured(estimate.judge(e.limit), CodeZooKeeper, estimate, "ZooKeeper's")
	}
	return Status{Code: CodeUnconfirmed, Detail: fmt.Sprintf("neither a majority of NTP servers nor ZooKeeper shows "+
		"the clock to be within %v (ha.ntp.max-skew); check ha.ntp.servers and the connection to ZooKeeper", e.limit)}
}

func (e *evidence) measured(verdict Verdict, code codes.Code, seen estimate, whom string) Status {
	detail := fmt.Sprintf("the clock is %v %s, limit %v (ha.ntp.max-skew)", seen, whom, e.limit)
	if verdict == Fail {
		code, detail = CodeSkewed, detail+"; correct this host's time, for example with chronyc makestep"
	}
	return Status{Code: code, Verdict: verdict, Detail: detail, Offset: seen.offset}
}

func median(estimates []estimate) estimate {
	slices.SortFunc(estimates, func(a, b estimate) int { return cmp.Compare(a.offset, b.offset) })
	return estimates[len(estimates)/2]
}

// observeZooKeeper keeps a tighter earlier sample, unless the new one contradicts it.
func (e *evidence) observeZooKeeper(s sample) {
	old := e.zooKeeper.at(s.taken)
	if s.bound <= old.bound || (s.offset-old.offset).Abs() > s.bound+old.bound {
		e.zooKeeper = s
	}
}
