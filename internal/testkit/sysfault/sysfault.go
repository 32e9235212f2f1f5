// Package sysfault makes real system calls of unmodified code fail or wait. It uses
// seccomp's user notification, so it needs no privilege and no hook in the product.
package sysfault

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Call is a system call that has been made and has not begun.
type Call struct {
	Number int // Such as unix.SYS_OPENAT.
	Thread int // The caller's thread id.
	Args   [6]uint64
}

// Path reads a path argument from the caller's memory. It is empty if the caller has gone.
func (c Call) Path(arg int) string {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", c.Thread))
	if err != nil {
		return ""
	}
	defer memory.Close()
	text := make([]byte, unix.PathMax)
	n, _ := memory.ReadAt(text, int64(c.Args[arg])) // The mapping may end soon after the path.
	path, _, _ := bytes.Cut(text[:n], []byte{0})
	return string(path)
}

// File names what a descriptor argument is open on, as /proc spells it.
func (c Call) File(arg int) string {
	name, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", c.Thread, int32(c.Args[arg])))
	return name
}

// Fault is what happens to a call. The zero Fault lets it run.
type Fault struct {
	Delay time.Duration   // Comes first.
	Until <-chan struct{} // If set, the call then waits until this is closed.
	Errno unix.Errno      // If set, the call does not run, and returns this.
}

// Policy decides each call, one at a time. The caller waits meanwhile, so a
// Policy can also do something else at that very moment, such as send a signal.
type Policy func(Call) Fault

// Random fails each call with the given odds, by one of errnos, and with the same odds
// delays it by up to longest. One seed gives one series of faults.
func Random(seed uint64, odds float64, longest time.Duration, errnos ...unix.Errno) Policy {
	random := rand.New(rand.NewPCG(seed, 0))
	var mu sync.Mutex // One Policy may serve several processes.
	return func(Call) (fault Fault) {
		mu.Lock()
		defer mu.Unlock()
		if random.Float64() < odds {
			fault.Delay = time.Duration(random.Int64N(int64(longest) + 1))
		}
		if random.Float64() < odds && len(errnos) > 0 {
			fault.Errno = errnos[random.IntN(len(errnos))]
		}
		return fault
	}
}

// Run calls work on a thread of its own, whose calls with these numbers go to policy.
// Other goroutines, also those that work starts, are not affected. work must not fail a test by t.Fatal.
func Run(numbers []int, policy Policy, work func()) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread() // Never undone: the thread ends here, and its filter with it.
		if unix.Gettid() == os.Getpid() {
			// The main thread would not end. While we hold it, the next goroutine gets another.
			defer runtime.UnlockOSThread()
			done <- Run(numbers, policy, work)
			return
		}
		listener, err := installFilter(numbers)
		if err == nil {
			go serve(listener, policy)
			work()
		}
		done <- err
	}()
	return <-done
}
