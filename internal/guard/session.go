package guard

import (
	"errors"
	"fmt"
	"time"

	"zkfc/internal/process"
)

const (
	// exitPoll is the pace of waiting for a lost guard to finish exiting.
	exitPoll = time.Millisecond
	// standInPause spaces the starts of stand-ins that keep failing.
	standInPause = 200 * time.Millisecond
	// standInStartup is how long a stand-in may take to give its first answer, on however busy a host.
	standInStartup = 15 * time.Second
)

// session is the goroutine behind a Client. It mirrors the guard's state, so
// that a stand-in can be put in the same one.
type session struct {
	client      *Client
	link        *link            // Nil while there is no guard.
	guard       *process.Process // Likewise.
	lost        *process.Process // An earlier guard that has yet to exit, and whose pipe has yet to fire.
	state       State
	unanswered  []request
	undelivered []Event
	wait        *patience
	retry       <-chan time.Time
	lastStart   time.Time
	starting    bool // A stand-in has yet to answer.
}

func (s *session) run() {
	for {
		var in <-chan message
		if s.link != nil {
			in = s.link.in
		}
		var events chan<- Event
		var next Event
		if len(s.undelivered) > 0 {
			events, next = s.client.events, s.undelivered[0]
		}
		select {
		case events <- next:
			s.undelivered = s.undelivered[1:]
		case <-s.client.requests.filled:
			s.submitAll(s.client.requests.take())
		case m, ok := <-in:
			if ok {
				s.receive(m)
			} else {
				s.loseGuard(errors.New("it died"))
			}
		case <-s.wait.C:
			if s.wait.exhausted() {
				s.loseGuard(fmt.Errorf("it gave no answer for %v, and was killed", s.wait.period))
			}
		case <-s.retry:
			s.startStandIn()
		case <-s.client.stopping:
			s.submitAll(s.client.requests.take())
			s.client.stopped <- s.link
			return
		}
	}
}

func (s *session) submitAll(requests []request) {
	for _, r := range requests {
		s.submit(r)
	}
}

func (s *session) submit(r request) {
	switch {
	case r.invalid != nil:
		s.answer(r, r.invalid)
	case s.link == nil:
		s.answer(r, fmt.Errorf("%w, and no stand-in has started", ErrGuardLost))
	case r.Op == opResume && s.lost != nil && !s.lost.Exited():
		s.answer(r, fmt.Errorf("%w, and its exit is still to stop the target", ErrGuardLost))
	default:
		if s.starting && len(s.unanswered) == 0 {
			s.wait.restart(max(standInStartup, s.client.opts.AnswerTimeout))
		} else if len(s.unanswered) == 0 {
			s.wait.restart(s.client.opts.AnswerTimeout)
		}
		s.unanswered = append(s.unanswered, r)
		s.link.send(r.message)
	}
}

func (s *session) receive(m message) {
	before := s.state
	s.state, s.starting = m.State, false
	if m.Op == opReport {
		s.emit(Event{Kind: m.Kind, Target: m.Subject})
		return
	}
	r := s.unanswered[0]
	if s.unanswered = s.unanswered[1:]; len(s.unanswered) > 0 {
		s.wait.restart(s.client.opts.AnswerTimeout)
	} else {
		s.wait.Stop()
	}
	switch restoring := r.Op == opArm && !r.answered; {
	case m.Refusal == nil:
		s.answer(r, nil)
	case restoring && errors.Is(m.Refusal, process.ErrGone):
		s.emit(Event{Kind: TargetGone, Target: before.Target})
	case restoring:
		s.state = before // The target is still stopped, so the next stand-in must be told of it.
		s.loseGuard(fmt.Errorf("its stand-in cannot be armed: %w", m.Refusal))
	default:
		s.answer(r, m.Refusal)
	}
}

func (s *session) answer(r request, err error) {
	switch {
	case !r.answered:
	case err != nil:
		s.emit(Event{Kind: Refused, Seq: r.seq, Err: err})
	default:
		s.emit(Event{Kind: Acked, Seq: r.seq})
	}
}

func (s *session) emit(e Event) {
	e.State = s.state
	s.undelivered = append(s.undelivered, e)
}

// loseGuard makes sure that the guard is dead, and replaces it.
func (s *session) loseGuard(why error) {
	s.wait.Stop()
	s.link.close()
	if s.guard != nil {
		s.bury(s.guard)
	}
	s.link, s.guard = nil, nil
	s.client.guardPID.Store(0)

	// Any unanswered request may have been carried out. Take it that an Arm was,
	// and that a Resume or Disarm was not: the target is then armed and stopped.
	unanswered := s.unanswered
	s.unanswered = nil
	for _, r := range unanswered {
		if r.Op == opArm {
			s.state = r.State
		}
	}
	s.state.Suspended = s.state.Armed()
	if time.Since(s.lastStart) >= standInPause {
		s.startStandIn()
	} else {
		s.retry = time.After(standInPause)
	}
	s.emit(Event{Kind: GuardLost, Err: fmt.Errorf("%w: %w", ErrGuardLost, why)})
	for _, r := range unanswered {
		if r.Op == opArm && r.answered && r.State.Target == s.state.Target {
			r.State = s.state
			s.submit(r)
		} else {
			s.answer(r, fmt.Errorf("%w before it answered", ErrGuardLost))
		}
	}
}

// bury waits until the guard has exited. Its socket can close before its pipe
// does, and the pipe firing late would undo a Resume.
func (s *session) bury(guard *process.Process) {
	_ = guard.Kill()
	for limit := time.Now().Add(s.client.opts.AnswerTimeout); time.Now().Before(limit); time.Sleep(exitPoll) {
		if guard.Exited() {
			guard.Close()
			return
		}
	}
	s.lost = guard
}

func (s *session) startStandIn() {
	s.lastStart = time.Now()
	standIn, err := spawn(roleStandIn)
	if err != nil {
		s.retry = time.After(standInPause)
		return
	}
	<-standIn.started
	if err = standIn.err; err == nil {
		s.guard, err = process.OpenPID(standIn.cmd.Process.Pid)
	}
	if err != nil {
		standIn.link.close() // It exits when it sees this.
		s.retry = time.After(standInPause)
		return
	}
	s.link, s.starting = standIn.link, true
	s.client.guardPID.Store(int64(s.guard.PID))
	if s.state.Armed() {
		s.submit(request{Op: opArm, State: s.state})
	}
}
