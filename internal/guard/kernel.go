package guard

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"zkfc/clock"
)

// tripwire is a pipe that makes the kernel stop a process when this one dies:
// closing either end signals the owner of the other. Reading or writing would
// fire it too, so it is kept as bare descriptors that no finalizer can close.
// A child holds a copy only from its fork to its exec.
type tripwire [2]int

func newTripwire(pid int) (*tripwire, error) {
	var t tripwire
	if err := unix.Pipe2(t[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("making the guard's pipe: %w", err)
	}
	// In this order: without F_SETSIG the signal would be SIGIO, which kills.
	for _, setting := range [][2]int{{unix.F_SETSIG, int(unix.SIGSTOP)}, {unix.F_SETOWN, pid}, {unix.F_SETFL, unix.O_ASYNC}} {
		if err := t.set(setting[0], setting[1]); err != nil {
			t.remove()
			return nil, fmt.Errorf("aiming the guard's pipe at pid %d: %w", pid, err)
		}
	}
	return &t, nil
}

func (t *tripwire) set(command, value int) error {
	_, reader := unix.FcntlInt(uintptr(t[0]), command, value)
	_, writer := unix.FcntlInt(uintptr(t[1]), command, value)
	return errors.Join(reader, writer)
}

// remove closes the pipe without firing it.
func (t *tripwire) remove() {
	_ = t.set(unix.F_SETFL, 0)
	unix.Close(t[0])
	unix.Close(t[1])
}

// killTimer is a POSIX timer that sends this process SIGKILL, which needs no
// help from the process and so works when it is stopped or starved.
type killTimer int32

func newKillTimer() (killTimer, error) {
	event := struct { // struct sigevent; a zero notify is SIGEV_SIGNAL.
		value          uintptr
		signal, notify int32
		_              [64]byte
	}{signal: int32(unix.SIGKILL)}
	var t killTimer
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_BOOTTIME, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&t)))
	if errno != 0 {
		return 0, fmt.Errorf("creating the guard's kernel timer: %w", errno)
	}
	return t, nil
}

// set makes the timer fire at that instant; zero turns it off.
func (t killTimer) set(at clock.Instant) error {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}
	_, _, errno := unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(t), unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("setting the guard's kernel timer: %w", errno)
	}
	return nil
}
