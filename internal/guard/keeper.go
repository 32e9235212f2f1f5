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
	// sealerPatience is how long a sealer may hold up a resumption. Any user can pass for one.
	sealerPatience = 2 * time.Second
)

// hold is how firmly a suspended target is held.
type hold int

const (
	slipping hold = iota // Stopping or sealing it has failed so far, so the fuse still burns.
	sealed               // It is stopped and sealed.
	killed               // It ran again all the same, and was sent SIGKILL.
)

// keeper holds one target to its deadline. While it is armed the target is marked
// and the tripwire exists. Until the target is sealed, a fuse burns too.
type keeper struct {
	self     process.Identity
	state    State
	memo     []byte
	target   *process.Process
	markedAt clock.Instant
	hold     hold // Only while state.Suspended.
	wire     *tripwire
	fuse     *fuse
	fuses    fuseBox
	alarm    alarm
	sealer   sealer
	wake     *time.Timer // Its owner calls enforce when this fires.
	send     func(message)
}

func newKeeper(send func(message)) (*keeper, error) {
	self, err := process.OpenPID(os.Getpid())
	if err != nil {
		return nil, err
	}
	self.Close()
	alarm, err := newAlarm()
	return &keeper{self: self.Identity, alarm: alarm, wake: time.NewTimer(0), send: send}, err
}

// serve carries out one request and answers it.
func (k *keeper) serve(request message) {
	k.enforce() // No request undoes a deadline that has already passed.
	if request.Memo != nil {
		k.memo = request.Memo
	}
	var err error
	switch request.Op {
	case opPrepare:
		k.sealer.ensure()
	case opArm:
		err = k.arm(request.State)
	case opResume:
		err = k.resume()
	case opDisarm:
		err = k.disarm()
	}
	k.schedule()
	k.send(message{Op: opReply, State: k.state, Refusal: newRefusal(err)})
}

// enforce does whatever is due.
func (k *keeper) enforce() {
	defer k.schedule()
	switch {
	case !k.state.Armed():
		return
	case k.state.Suspended:
		k.keepSuspended()
	case clock.Now() >= k.state.Deadline || k.fuse.burnt():
		k.suspend()
	case k.fuse.at < k.state.Deadline && k.fuse.at < clock.Now().Add(maxFuse/2):
		_ = k.extend(k.state) // The lease is longer than a fuse can be. A failure is tried again.
	}
	if target := k.state.Target; k.target.Dying() {
		k.release()
		k.report(TargetGone, target)
		return
	}
	k.sealer.ensure()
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

// arm changes nothing if it fails: an earlier deadline then stands.
func (k *keeper) arm(want State) error {
	first := !k.state.Armed()
	if first {
		if err := k.attach(want.Target); err != nil {
			return err
		}
	} else if want.Target != k.state.Target {
		return fmt.Errorf("cannot guard %v while %v lives and is guarded", want.Target, k.state.Target)
	}
	if k.state.Suspended {
		want.Suspended = true
		k.state = want
		return nil
	}
	if want.Suspended || clock.Now() >= want.Deadline {
		k.state = want
		k.suspend()
		return nil
	}
	err := k.extend(want)
	if err != nil && first {
		_ = k.target.Unmark()
		k.release()
	}
	return err
}

func (k *keeper) attach(id process.Identity) error {
	if os.Getpid() == 1 {
		return errors.New("the guard is the first process of its PID namespace, whose death would kill the NameNode; " +
			"start it under an init (docker run --init)")
	}
	target, err := process.Open(id)
	if err != nil {
		return err
	}
	k.target = target
	if err = target.CanSignal(); err == nil {
		k.wire, err = newTripwire(id.PID)
	}
	if err == nil {
		err = target.Mark(k.self)
		k.markedAt = clock.Now()
	}
	// The pipe was aimed by number. That the target still lives shows that it was the right one.
	if target.Dying() {
		err = fmt.Errorf("%v: %w", id, process.ErrGone)
	}
	if err != nil {
		k.release()
	}
	return err
}

// extend lets a running target go on until the wanted deadline. The old fuse is put
// out only once the new one burns, so this process may be frozen at any point.
func (k *keeper) extend(want State) error {
	fuse, err := k.lightFuse(want, want.lastResort())
	if err != nil {
		return err
	}
	tooLate := k.fuses.putOut(k.fuse) || fuse.burnt()
	k.state, k.fuse = want, fuse
	k.setAlarm()
	if tooLate {
		k.suspend() // The kernel may have stopped it unseen.
	}
	return nil
}

// lightFuse gives this process most of the grace to act by itself.
func (k *keeper) lightFuse(s State, signal unix.Signal) (*fuse, error) {
	slack := s.Grace / 4
	fuse, err := k.fuses.light(s.Deadline.Add(s.Grace-slack), slack)
	if err != nil {
		return nil, err
	}
	if err = fuse.aim(k.target.PID, signal); err == nil {
		err = k.target.Signal(0) // It was aimed by number.
	}
	if err != nil {
		fuse.close()
		return nil, err
	}
	return fuse, nil
}

// setAlarm leaves a stopped controller the time to renew. While renewals come, it never rings.
func (k *keeper) setAlarm() { k.alarm.repeat(max(k.state.Deadline.Sub(clock.Now())/3, minAlarm)) }

func (k *keeper) resume() error {
	if !k.state.Armed() {
		return ErrNotArmed
	}
	if err := k.checkDeadline(); err != nil {
		return err
	}
	if clock.Now() < k.markedAt.Add(sealerPatience) && k.target.BeingSealed() {
		return errors.New("the sealer of an earlier guard is still at work")
	}
	// Were this process frozen just before its SIGCONT, that would come late and undo a
	// mere stop. So until it has been sent, the fuse kills.
	fuse, err := k.lightFuse(k.state, unix.SIGKILL)
	if err != nil {
		return err
	}
	k.fuses.putOut(k.fuse)
	k.fuse = fuse
	k.setAlarm()
	if err := k.letRun(); err != nil {
		k.suspend()
		return err
	}
	k.state.Suspended = false
	_ = fuse.aim(k.target.PID, k.state.lastResort()) // If it goes on killing, that is safe.
	return nil
}

func (k *keeper) letRun() error {
	if err := k.checkDeadline(); err != nil { // Again, now that the fuse is aimed.
		return err
	}
	return k.target.Thaw()
}

func (k *keeper) checkDeadline() error {
	if late := clock.Now().Sub(k.state.Deadline); late >= 0 {
		return fmt.Errorf("%w, %v ago", ErrExpired, late.Round(time.Millisecond))
	}
	return nil
}

func (k *keeper) suspend() {
	k.state.Suspended, k.hold = true, slipping
	k.keepSuspended()
	if !k.target.Dying() {
		k.report(Suspended, k.state.Target)
	}
}

func (k *keeper) keepSuspended() {
	switch k.hold {
	case slipping:
		if k.target.Suspend() != nil {
			return
		}
		k.target.AwaitHalt()
		if k.target.Seal() == nil {
			k.fuses.putOut(k.fuse)
			k.alarm.repeat(0)
			k.hold, k.fuse = sealed, nil
		}
	case sealed:
		// It can write nothing, but would hand out stale answers until it tried to.
		if k.target.Continued() && k.target.Kill() == nil {
			k.hold = killed
			k.report(Killed, k.state.Target)
		}
	case killed:
	}
}

// disarm leaves a suspended target stopped and sealed.
func (k *keeper) disarm() error {
	if !k.state.Armed() {
		return nil
	}
	// With its mark left on, it would be suspended when this process ends.
	if err := k.target.Unmark(); err != nil && !errors.Is(err, process.ErrGone) {
		return err
	}
	tooLate := k.fuses.putOut(k.fuse)
	k.fuse = nil
	if tooLate {
		k.suspend() // The daemon must hear that the kernel has stopped it.
	}
	k.release()
	return nil
}

// release lets go of the target without signalling it.
func (k *keeper) release() {
	k.alarm.repeat(0)
	k.fuses.putOut(k.fuse)
	k.fuses.empty()
	k.wire.remove()
	k.target.Close()
	k.state, k.target, k.wire, k.fuse = State{}, nil, nil, nil
}

// leave suspends the target before the guard exits. The pipe would stop it too, but
// perhaps only after the next controller has resumed it.
func (k *keeper) leave() {
	if !k.state.Armed() {
		return
	}
	k.suspend()
	if k.hold == sealed {
		k.release()
	}
}

func (k *keeper) report(kind Kind, target process.Identity) {
	k.send(message{Op: opReport, Kind: kind, Subject: target, State: k.state})
}
