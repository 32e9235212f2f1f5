package guard

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/clock"
	"zkfc/internal/process"
)

const (
	// suspendedPoll is how soon a target that was continued by someone else is killed.
	suspendedPoll = 10 * time.Millisecond
	// runningPoll is how soon a dead target is noticed, if no request comes first.
	runningPoll = 500 * time.Millisecond
)

// keeper holds one target to its deadline. While it is armed the tripwire
// exists, and unless the target is suspended the kill timer runs.
type keeper struct {
	state  State
	memo   []byte
	target *process.Process
	wire   *tripwire
	timer  killTimer
	killed bool
	wake   *time.Timer // Its owner calls enforce when this fires.
	send   func(message)
}

func newKeeper(send func(message)) (*keeper, error) {
	timer, err := newKillTimer()
	return &keeper{timer: timer, wake: time.NewTimer(0), send: send}, err
}

// serve carries out one request and answers it.
func (k *keeper) serve(request message) {
	k.enforce() // No request undoes a deadline that has already passed.
	if request.Memo != nil {
		k.memo = request.Memo
	}
	var err error
	switch request.Op {
	case opArm:
		err = k.arm(request.State)
	case opResume:
		err = k.resume()
	case opDisarm:
		k.disarm()
	}
	k.schedule()
	k.send(message{Op: opReply, State: k.state, Refusal: newRefusal(err)})
}

// enforce does whatever is due.
func (k *keeper) enforce() {
	if k.state.Armed() && !k.state.Suspended && clock.Now() >= k.state.Deadline {
		k.suspend()
	}
	if k.state.Suspended && !k.killed && k.target.Continued() {
		k.kill()
	}
	if target := k.state.Target; k.state.Armed() && k.target.Dying() {
		k.disarm()
		k.report(TargetGone, target)
	}
	k.schedule()
}

func (k *keeper) schedule() {
	switch {
	case k.state.Suspended:
		k.wake.Reset(suspendedPoll)
	case k.state.Armed():
		k.wake.Reset(min(runningPoll, k.state.Deadline.Sub(clock.Now())))
	default:
		k.wake.Stop()
	}
}

func (k *keeper) arm(want State) error {
	if !k.state.Armed() {
		if err := k.attach(want.Target); err != nil {
			return err
		}
	} else if want.Target != k.state.Target {
		return fmt.Errorf("cannot guard %v while %v lives and is guarded", want.Target, k.state.Target)
	}
	k.state.Target, k.state.Deadline, k.state.Grace = want.Target, want.Deadline, want.Grace
	if k.state.Suspended {
		return nil
	}
	if want.Suspended || clock.Now() >= want.Deadline {
		k.suspend()
		return nil
	}
	err := k.startTimer()
	if err != nil {
		k.suspend()
	}
	return err
}

func (k *keeper) attach(id process.Identity) error {
	if os.Getpid() == 1 {
		return errors.New("the guard is the first process of its PID namespace, which no timer can kill; " +
			"start it under an init (docker run --init)")
	}
	target, err := process.Open(id)
	if err != nil {
		return err
	}
	if err = target.CanSignal(); err == nil {
		k.wire, err = newTripwire(id.PID)
	}
	k.target = target
	// The pipe was aimed by number. That the target still lives shows that it was the right one.
	if target.Dying() {
		err = fmt.Errorf("%v: %w", id, process.ErrGone)
	}
	if err != nil {
		k.disarm()
	}
	return err
}

func (k *keeper) resume() error {
	if !k.state.Armed() {
		return ErrNotArmed
	}
	if late := clock.Now().Sub(k.state.Deadline); late >= 0 {
		return fmt.Errorf("%w, %v ago", ErrExpired, late.Round(time.Millisecond))
	}
	if err := k.startTimer(); err != nil {
		return err
	}
	// From here the deadline is enforced afresh, whether or not the signal is sent.
	k.state.Suspended = false
	return k.target.Signal(unix.SIGCONT)
}

func (k *keeper) startTimer() error { return k.timer.set(k.state.Deadline.Add(k.state.Grace)) }

func (k *keeper) suspend() {
	if err := k.target.Suspend(); errors.Is(err, process.ErrGone) {
		return
	} else if err != nil {
		// Leave it to the pipe, which the kernel fires with the rights that we had on arming.
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
	}
	k.state.Suspended = true
	_ = k.timer.set(0) // If this fails the guard is killed, which is safe.
	k.report(Suspended, k.state.Target)
}

func (k *keeper) kill() {
	if k.killed = k.target.Kill() == nil; k.killed {
		k.report(Killed, k.state.Target)
	}
}

func (k *keeper) disarm() {
	_ = k.timer.set(0)
	if k.wire != nil {
		k.wire.remove()
	}
	if k.target != nil {
		k.target.Close()
	}
	k.state, k.target, k.wire, k.killed = State{}, nil, nil, false
}

// leave stops the target before the guard exits. The pipe would too, but
// perhaps only after the next controller has resumed it.
func (k *keeper) leave() {
	if k.state.Armed() {
		k.suspend()
		k.disarm()
	}
}

func (k *keeper) report(kind Kind, target process.Identity) {
	k.send(message{Op: opReport, Kind: kind, Subject: target, State: k.state})
}
