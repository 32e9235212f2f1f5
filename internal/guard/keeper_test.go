package guard_test

import (
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/clock"
	"zkfc/internal/guard"
	"zkfc/internal/process"
	"zkfc/internal/testkit/sysfault"
)

// armAndLapse lets a short deadline run out. On a slow machine it may do so before the acknowledgement.
func (r *rig) armAndLapse() {
	r.Helper()
	r.arm(short)
	first, second := r.next(), r.next()
	if min(first.Kind, second.Kind) != guard.Acked || max(first.Kind, second.Kind) != guard.Suspended || !second.State.Suspended {
		r.Fatalf("got %+v and %+v, want an acknowledgement and a suspension", first, second)
	}
	if early := second.State.Deadline.Sub(clock.Now()); early > 0 {
		r.Fatalf("suspended %v before the deadline", early)
	}
	r.await(r.victim, process.Stopped)
}

// armForTheKernel arms with a deadline that is soon, yet leaves a slow machine
// time to strike first. It returns the instant by which the kernel steps in.
func (r *rig) armForTheKernel(lethal bool) clock.Instant {
	r.Helper()
	deadline := clock.Now().Add(3 * time.Second)
	r.send(order{Do: "arm", Target: r.victim.Identity, Deadline: deadline, Grace: short, Lethal: lethal})
	r.expect(guard.Acked)
	return deadline.Add(short)
}

func TestDeadlineSuspendsAndOnlyResumeContinues(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	r.requireUntouched()
	r.armAndLapse()
	if n := r.do("resume", guard.Refused); !n.Expired {
		t.Fatalf("resuming past the deadline: %+v", n)
	}
	if n := r.arm(far, guard.Acked); !n.State.Suspended || r.victim.State() != process.Stopped {
		t.Fatalf("arming resumed the victim: %+v", n)
	}
	r.do("resume", guard.Acked)
	r.requireUntouched()
	r.armAndLapse()
}

func TestKernelTimerIsOffAfterSuspensionOrDisarming(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"suspension": func(r *rig) { r.arm(-time.Second, guard.Suspended, guard.Acked) },
		"disarming":  func(r *rig) { r.do("disarm", guard.Acked) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, guard.Options{})
			due := r.armForTheKernel(true)
			end(r)
			r.until("the timer's instant to pass", func() bool { return clock.Now() > due.Add(short) })
			if r.victim.Dying() {
				t.Fatal("the kernel killed it all the same")
			}
		})
	}
}

func TestSIGCONTEndsASuspendedWriter(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(-time.Second, guard.Suspended, guard.Acked)
	r.requireSealHolds()
}

func TestAVictimThatRunsWhileSuspendedIsKilled(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(-time.Second, guard.Suspended, guard.Acked)
	r.send(order{Do: "thaw", Target: r.victim.Identity}) // Unsealed, it does not end by itself, like a NameNode that only answers reads.
	r.expect(guard.Killed, guard.TargetGone)
}

func TestQuickSuspensionsAreNeverTakenForStraySIGCONT(t *testing.T) {
	r := newRig(t, guard.Options{})
	for range 200 {
		r.arm(-time.Second, guard.Suspended, guard.Acked)
		r.arm(far, guard.Acked)
		r.do("resume", guard.Acked)
	}
	r.requireWriting()
}

func TestDisarmFiresNothing(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	r.do("disarm", guard.Acked)
	r.do("resume", guard.Refused)
	r.must(r.guard.Kill())
	r.expect(guard.GuardLost)
	r.requireUntouched()
}

func TestDisarmLeavesTheVictimSuspended(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.armAndLapse()
	if n := r.do("disarm", guard.Acked); n.State.Armed() || r.victim.State() != process.Stopped {
		t.Fatalf("after disarming: %+v, victim %v", n, r.victim.State())
	}
}

func TestGuardDisarmsWhenTheVictimDies(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	r.must(r.victim.Kill())
	if n := r.expect(guard.TargetGone); n.State.Armed() {
		t.Fatalf("still armed: %+v", n)
	}
	if n := r.arm(far, guard.Refused); !n.Gone {
		t.Fatalf("arming on the dead: %+v", n)
	}
}

func TestArmRefusals(t *testing.T) {
	r := newRig(t, guard.Options{})
	refused := func(o order, want string) {
		t.Helper()
		o.Do, o.Deadline = "arm", clock.Now().Add(far)
		r.send(o)
		if n := r.expect(guard.Refused); !strings.Contains(n.Err, want) {
			t.Fatalf("got %q, want %q", n.Err, want)
		}
	}
	other := func(attr *syscall.SysProcAttr) process.Identity {
		victim, _ := r.startVictim(attr)
		return victim.Identity
	}
	refused(order{}, "not a process id")
	refused(order{Target: process.Identity{PID: r.victim.PID, StartTime: r.victim.StartTime + 1}}, "another program")
	refused(order{Target: r.victim.Identity, Memo: make([]byte, guard.MaxMemo+1)}, "limit of 4096")
	if os.Geteuid() == 0 { // Only root can start a process as a second user.
		refused(order{Target: other(&syscall.SysProcAttr{})}, "same user")
	}
	r.arm(far, guard.Acked)
	refused(order{Target: other(unprivileged())}, "is guarded")
	r.requireUntouched()
}

func TestKillingBothStopsTheVictim(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	r.stop(r.daemon) // So that no stand-in does the kernel's work.
	r.must(r.guard.Kill())
	r.must(r.daemon.Kill())
	r.await(r.victim, process.Stopped)
}

func TestAStoppedControllerIsContinuedInTimeToSuspend(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.send(order{Do: "arm", Target: r.victim.Identity, Deadline: clock.Now().Add(3 * time.Second), Lethal: true})
	r.expect(guard.Acked)
	r.must(syscall.Kill(-r.guard.PID, syscall.SIGSTOP))
	r.expect(guard.Suspended)
	r.arm(far, guard.Acked)
	r.do("resume", guard.Acked)
	r.requireWriting()
}

func TestTheKernelActsForAGuardThatCannotRun(t *testing.T) {
	for lethal, want := range map[bool]process.State{false: process.Stopped, true: process.Dying} {
		t.Run(want.String(), func(t *testing.T) {
			t.Parallel()
			r := newHangableRig(t)
			r.arm(-time.Second, guard.Suspended, guard.Acked)
			due := r.armForTheKernel(lethal)
			r.do("resume", guard.Acked)
			r.calls.Lock()
			r.await(r.victim, want)
			r.calls.Unlock()
			if early := due.Add(-short).Sub(clock.Now()); early > 0 {
				t.Fatalf("the kernel acted %v before the deadline", early)
			}
			if !lethal {
				r.expect(guard.Suspended)
				r.arm(far, guard.Acked)
				r.do("resume", guard.Acked)
				r.requireWriting()
			}
		})
	}
}

// newHangableRig's controller waits at its next system call while r.calls is locked.
func newHangableRig(t *testing.T) *rig {
	r := newIdleRig(t)
	r.policy = func(sysfault.Call) sysfault.Fault {
		r.calls.Lock()
		defer r.calls.Unlock()
		return sysfault.Fault{}
	}
	r.launch(guard.Options{})
	return r
}

func TestALeaseIsRenewedWithNoSocketToBeHad(t *testing.T) {
	t.Parallel()
	r := newIdleRig(t)
	var exhausted atomic.Bool
	r.policy = func(call sysfault.Call) sysfault.Fault {
		r.calls.Lock()
		defer r.calls.Unlock()
		if call.Number == unix.SYS_SOCKET && exhausted.Load() {
			return sysfault.Fault{Errno: unix.ENFILE}
		}
		return sysfault.Fault{}
	}
	r.launch(guard.Options{})
	const lease = 2 * time.Second
	renew := func(lease time.Duration) clock.Instant {
		deadline := clock.Now().Add(lease)
		r.send(order{Do: "arm", Target: r.victim.Identity, Deadline: deadline, Grace: short})
		r.expect(guard.Acked)
		return deadline.Add(short)
	}
	var burntDown clock.Instant
	for range 2 * 5 { // As many as a renewal may have to try, and as many again.
		burntDown = renew(lease)
	}
	renew(far)
	r.until("those fuses to burn down", func() bool { return clock.Now() > burntDown.Add(short) })
	exhausted.Store(true)
	renew(far)
	r.requireWriting()

	due := renew(lease) // A fuse that is used again keeps time too.
	r.calls.Lock()
	defer r.calls.Unlock()
	r.await(r.victim, process.Stopped)
	if early := due.Add(-short).Sub(clock.Now()); early > 0 {
		t.Fatalf("the kernel acted %v before the deadline", early)
	}
}

func TestThisKernelKeepsTime(t *testing.T) {
	if err := guard.TryKernel(); err != nil {
		t.Fatal(err)
	}
}

func TestStandInTakesOverFromAKilledGuard(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	for guardNow, round := r.guard, 0; round < 3; round++ {
		r.must(guardNow.Kill())
		n := r.expect(guard.GuardLost, guard.Suspended)
		if !guardNow.Exited() || n.State.Target != r.victim.Identity {
			t.Fatalf("the old guard's pipe could still fire, or the target changed: %+v", n)
		}
		guardNow = r.adopt(n.GuardPID)
		r.await(r.victim, process.Stopped)
		r.resumeAfterSealer()
		r.requireWriting()
		if round == 2 {
			r.must(r.daemon.Kill())
			r.until("the stand-in to exit", guardNow.Exited)
			r.await(r.victim, process.Stopped)
		}
	}
}

func TestSilentGuardIsReplaced(t *testing.T) {
	r := newRig(t, guard.Options{AnswerTimeout: 4 * time.Second})
	r.arm(far, guard.Acked)
	r.stop(r.guard)
	r.do("disarm", guard.GuardLost, guard.Refused, guard.Suspended)
	r.resumeAfterSealer()
	r.do("disarm", guard.Acked)
	r.do("return")
	r.until("the daemon to exit", r.daemon.Exited)
	r.requireUntouched()
}

func TestArmSentToALostGuardIsCarriedOut(t *testing.T) {
	r := newRig(t, guard.Options{AnswerTimeout: 4 * time.Second})
	r.stop(r.guard)
	r.arm(far, guard.GuardLost, guard.Suspended, guard.Acked)
	r.resumeAfterSealer()
	r.armAndLapse()
}
