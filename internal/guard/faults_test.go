package guard_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/clock"
	"zkfc/internal/guard"
	"zkfc/internal/process"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/testkit/sysfault"
)

var seeds = flag.Uint64("seeds", 12, "how many seeds to play for each kind of blow")

const (
	stormLease = 300 * time.Millisecond
	stormGrace = 100 * time.Millisecond
	// lateness is allowed for a busy machine. The blows last until the test ends them, so it hides none.
	lateness = 2 * time.Second
	// callsPerRun is about what the guard and its children make while a deadline moves a few times.
	callsPerRun = 400
)

var (
	// failing are the calls that safety rests on and that can fail. The others there can only be slow.
	failing = []int{
		unix.SYS_OPENAT, unix.SYS_READLINKAT, unix.SYS_GETDENTS64, unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_TGKILL,
		unix.SYS_PRLIMIT64, unix.SYS_PIPE2, unix.SYS_SOCKET, unix.SYS_SOCKETPAIR, unix.SYS_SETSOCKOPT, unix.SYS_BIND, unix.SYS_CONNECT,
		unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_TIMER_SETTIME, unix.SYS_EXECVE, unix.SYS_PPOLL,
	}
	onlySlow = []int{unix.SYS_FCNTL, unix.SYS_IOCTL, unix.SYS_CLOSE}
)

// blow is something done to a controller at the moment of one of its system calls.
type blow struct {
	name string
	// strike returns what ends the blow.
	strike func(r *rig) (end func())
	// holdsUp says that the guard cannot run until then, so that only the kernel can act.
	holdsUp bool
}

func signalled(sig syscall.Signal, whom func(*rig) []int) func(*rig) func() {
	return func(r *rig) func() {
		for _, pid := range whom(r) {
			_ = syscall.Kill(pid, sig) // It may have ended.
		}
		return func() {}
	}
}

func (r *rig) guardAlone() []int   { return []int{r.guard.PID} }
func (r *rig) processGroup() []int { return []int{-r.guard.PID} }
func (r *rig) controller() []int   { return proc.Tree(r.guard.PID) }
func (r *rig) everything() []int   { return append(r.controller(), r.victim.PID) }

func TestNoWriteOutlivesTheLease(t *testing.T) {
	playAll(t, []blow{
		{name: "failing calls alone", strike: func(*rig) func() { return func() {} }},
		{name: "guard killed", strike: signalled(syscall.SIGKILL, (*rig).guardAlone)},
		{name: "process group killed", strike: signalled(syscall.SIGKILL, (*rig).processGroup)},
		{name: "controller stopped", strike: signalled(syscall.SIGSTOP, (*rig).controller)},
		{name: "everything stopped", strike: signalled(syscall.SIGSTOP, (*rig).everything)},
		{name: "every call hangs", holdsUp: true, strike: func(r *rig) func() {
			r.calls.Lock()
			return r.calls.Unlock
		}},
	})
}

func playAll(t *testing.T, blows []blow) {
	for _, b := range blows {
		for seed := range *seeds {
			t.Run(fmt.Sprintf("%s/seed%d", b.name, seed), func(t *testing.T) {
				t.Parallel()
				play(t, b, seed)
			})
		}
	}
}

// play runs a real guard over a writer, with a daemon that renews, lapses and resumes. Calls fail or wait
// at random, and the blow lands on one of them. After the last deadline everything is let go again.
func play(t *testing.T, b blow, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	lethal, untilBlow := seed%4 != 0, atomic.Int64{}
	untilBlow.Store(1 + random.Int64N(callsPerRun))
	mishap := sysfault.Random(seed, []float64{0, 0.01, 0.05}[seed%3], 5*time.Millisecond, unix.EMFILE, unix.ENOMEM, unix.EIO, unix.EINTR)
	var stormy atomic.Bool
	ends := make(chan func(), 1)
	var r *rig
	strike := sync.OnceFunc(func() { ends <- b.strike(r) })

	r = newIdleRig(t)
	r.policy = func(call sysfault.Call) sysfault.Fault {
		if !stormy.Load() {
			return sysfault.Fault{}
		}
		if untilBlow.Add(-1) == 0 {
			strike()
		}
		r.calls.Lock()
		defer r.calls.Unlock()
		fault := mishap(call)
		if slices.Contains(onlySlow, call.Number) {
			fault.Errno = 0
		}
		return fault
	}
	r.launch(guard.Options{WillArm: true})
	r.awaitSealer()
	// No deadline, whichever daemon asks for it, is later than this.
	last := clock.Now().Add(2 * stormLease)
	r.send(order{Do: "arm", State: guard.State{Target: r.victim.Identity, Deadline: last, Grace: stormGrace, Lethal: lethal}})
	r.awaitAnswer(guard.Acked)
	stormy.Store(true)
	r.send(order{Do: "churn", State: guard.State{Target: r.victim.Identity, Deadline: last, Grace: stormGrace, Lethal: lethal}})

	r.until("the blow or the deadline", func() bool { return untilBlow.Load() <= 0 || clock.Now() > last })
	strike()
	end := sync.OnceFunc(<-ends)
	defer end()
	r.until("the last deadline", func() bool { return clock.Now() > last.Add(stormGrace) })
	if b.holdsUp && !lethal {
		// The kernel could only stop it, so it is safe from SIGCONT once the guard runs again.
		r.until("the kernel to stop the writer", func() bool { return r.victim.Dying() || r.stopIsDue() })
		end()
	}
	r.until("the writer to be sealed or dead", func() bool {
		return r.victim.Dying() || proc.Sealed(r.victim.PID) && r.victim.State() == process.Stopped
	})
	written := r.lastWrite()

	_ = r.victim.Signal(syscall.SIGCONT)
	end()
	r.continueToItsEnd()
	if r.lastWrite() != written {
		t.Error("it wrote after it was continued")
	}
	if late := written.Sub(last.Add(stormGrace)); late > lateness {
		t.Errorf("it began a write %v after its deadline", late)
	}
	r.requireNoFalseDeath()
}

// churn is a daemon that keeps moving the deadline, never past want's, and resumes what gets suspended.
func churn(client *guard.Client, want guard.State, tell func(news)) {
	last := want.Deadline
	for round := 0; clock.Now() < last; round++ {
		want.Deadline = min(clock.Now().Add(stormLease), last)
		if round%5 == 4 {
			want.Deadline = clock.Now()
		}
		client.Arm(0, want, nil)
		client.Resume(0)
		for pause := time.After(10 * time.Millisecond); pause != nil; {
			select {
			case e := <-client.Events():
				if e.Kind == guard.TargetGone && lives(want.Target) {
					tell(news{Kind: e.Kind, Err: falseDeath})
				}
			case <-pause:
				pause = nil
			}
		}
	}
}

const falseDeath = "reported gone while it lives"

// lives is asked under the same failing calls, so only a success counts.
func lives(id process.Identity) bool {
	stat, err := proc.ReadStat(id.PID)
	return err == nil && !stat.Doomed
}

func (r *rig) requireNoFalseDeath() {
	r.Helper()
	r.must(r.newsPipe.SetReadDeadline(time.Now().Add(10 * time.Millisecond)))
	for n := (news{}); r.news.Decode(&n) == nil; {
		if n.Err == falseDeath {
			r.Error("the writer was", falseDeath)
		}
	}
}

// stopIsDue also sees a stop that a frozen process has yet to take.
func (r *rig) stopIsDue() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.victim.PID))
	stat, _ := proc.ReadStat(r.victim.PID)
	return stat.State == 'T' || status != nil && !noSharedSignals.Match(status)
}
