package guard

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// tripwire is a pipe that makes the kernel stop a process when this one dies:
// closing either end signals the owner of the other. Reading or writing would
// fire it too, so it is kept as bare descriptors that no finalizer can close.
type tripwire [2]int

func newTripwire(pid int) (*tripwire, error) {
	var t tripwire
	if err := unix.Pipe2(t[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("making the guard's pipe: %w", err)
	}
	if err := errors.Join(signalOnEvent(t[0], pid, unix.SIGSTOP), signalOnEvent(t[1], pid, unix.SIGSTOP)); err != nil {
		t.remove()
		return nil, fmt.Errorf("aiming the guard's pipe at pid %d: %w", pid, err)
	}
	return &t, nil
}

// remove closes the pipe without firing it. A nil tripwire is left alone.
func (t *tripwire) remove() {
	if t == nil {
		return
	}
	stopSignalling(t[0])
	stopSignalling(t[1])
	unix.Close(t[0])
	unix.Close(t[1])
}

// signalOnEvent has the kernel send a process that signal when the descriptor becomes ready.
func signalOnEvent(fd, pid int, signal unix.Signal) error {
	// In this order: without F_SETSIG the signal would be SIGIO, which kills.
	for _, setting := range [][2]int{{unix.F_SETSIG, int(signal)}, {unix.F_SETOWN, pid}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(uintptr(fd), setting[0], setting[1]); err != nil {
			return err
		}
	}
	return nil
}

// stopSignalling undoes signalOnEvent. On an open descriptor it cannot fail.
func stopSignalling(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0) }
