package guard

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alarm is a POSIX timer that sends this process SIGCONT. So a guard that a signal has
// stopped runs again in time to act, and the fuse, which is blunter, is not needed.
type alarm int32

// minAlarm keeps a deadline that is near from causing a storm of signals.
const minAlarm = 10 * time.Millisecond

func newAlarm() (alarm, error) {
	event := struct { // struct sigevent; a zero notify is SIGEV_SIGNAL.
		value          uintptr
		signal, notify int32
		_              [64]byte
	}{signal: int32(unix.SIGCONT)}
	var a alarm
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_BOOTTIME, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&a)))
	if errno != 0 {
		return 0, fmt.Errorf("creating the guard's alarm: %w", errno)
	}
	return a, nil
}

// repeat makes the alarm ring after each such period; zero turns it off. Should that fail, the fuse stands.
func (a alarm) repeat(period time.Duration) {
	every := unix.NsecToTimespec(int64(period))
	spec := unix.ItimerSpec{Value: every, Interval: every}
	_, _, _ = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(a), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}
