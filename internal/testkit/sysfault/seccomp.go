package sysfault

import (
	"errors"
	"fmt"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id          uint64
	thread      uint32
	flags       uint32
	number      int32
	arch        uint32
	instruction uint64
	args        [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// installFilter has those calls of this thread, and of all that it starts, wait for
// an answer through the returned descriptor.
func installFilter(numbers []int) (listener int, err error) {
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // Loads the call's number.
	for i, number := range numbers {
		toLast := uint8(len(numbers) - i)
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(number), Jt: toLast})
	}
	program = append(program,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("giving up new privileges: %w", err)
	}
	// Without the second flag any signal would end a delay. A slow disk is not ended so.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return 0, fmt.Errorf("installing a seccomp filter, which needs Linux 5.19: %w", errno)
	}
	return int(fd), nil
}

// serve answers calls until no thread has the filter.
func serve(listener int, policy Policy) {
	var delayed sync.WaitGroup
	defer unix.Close(listener)
	defer delayed.Wait()
	for awaitCall(listener) {
		var n notification
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) != nil {
			continue // A signal took the call back.
		}
		fault := policy(Call{Number: int(n.number), Thread: int(n.thread), Args: n.args})
		if fault.Delay == 0 && fault.Until == nil {
			answer(listener, n.id, fault.Errno)
			continue
		}
		delayed.Go(func() {
			time.Sleep(fault.Delay)
			if fault.Until != nil {
				<-fault.Until
			}
			answer(listener, n.id, fault.Errno)
		})
	}
}

func awaitCall(listener int) bool {
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil && !errors.Is(err, unix.EINTR) {
			return false
		}
		if ready[0].Revents&unix.POLLHUP != 0 {
			return false
		}
		if ready[0].Revents&unix.POLLIN != 0 {
			return true
		}
	}
}

func answer(listener int, id uint64, errno unix.Errno) {
	r := response{id: id, errno: -int32(errno)}
	if errno == 0 {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	// Any other error means that the caller was killed meanwhile.
	for errors.Is(ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)), unix.EINTR) {
	}
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
