package guard_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"zkfc/clock"
	"zkfc/internal/guard"
	"zkfc/internal/process"
)

// armAndLapse lets a short deadline run out. On a slow machine it may do so before the acknowledgement.
func (r *rig) armAndLapse() {
	r.Helper()
	r.arm(short)
	first, second := r.next(), r.next()
	if first.Kind+second.Kind != guard.Acked+guard.Suspended || !second.State.Suspended {
		r.Fatalf("got %+v and %+v, want an acknowledgement and a suspension", first, second)
	}
	if early := second.State.Deadline.Sub(clock.Now()); early > 0 {
		r.Fatalf("suspended %v before the deadline", early)
	}
	r.await(r.victim, process.Stopped)
}

// armForTheKernel arms with a deadline that is soon, yet leaves a slow machine
// time to stop the guard first. It returns the instant at which the kernel steps in.
func (r *rig) armForTheKernel() clock.Instant {
	r.Helper()
	deadline := clock.Now().Add(5 * time.Second)
	r.send(order{Do: "arm", Target: r.victim.Identity, Deadline: deadline, Grace: short})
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
			due := r.armForTheKernel()
			end(r)
			r.until("the timer's instant to pass", func() bool { return clock.Now() > due.Add(short) })
			r.do("resume", guard.Refused) // Not GuardLost.
		})
	}
}

func TestStraySIGCONTKills(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(-time.Second, guard.Suspended, guard.Acked)
	r.must(r.victim.Signal(syscall.SIGCONT))
	r.expect(guard.Killed, guard.TargetGone)
	r.await(r.victim, process.Dying)
}

func TestQuickSuspensionsAreNeverTakenForStraySIGCONT(t *testing.T) {
	r := newRig(t, guard.Options{})
	for range 200 {
		r.arm(-time.Second, guard.Suspended, guard.Acked)
		r.arm(far, guard.Acked)
		r.do("resume", guard.Acked)
	}
	r.requireUntouched()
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
	refused(order{}, "not a process id")
	refused(order{Target: process.Identity{PID: r.victim.PID, StartTime: r.victim.StartTime + 1}}, "another program")
	refused(order{Target: r.victim.Identity, Memo: make([]byte, guard.MaxMemo+1)}, "limit of 4096")
	if os.Geteuid() == 0 { // Only root can start a process as a second user.
		refused(order{Target: r.startVictim(nil).Identity}, "same user")
	}
	r.arm(far, guard.Acked)
	refused(order{Target: r.startVictim(unprivileged()).Identity}, "is guarded")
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

func TestStoppingBothStopsTheVictim(t *testing.T) {
	r := newRig(t, guard.Options{})
	due := r.armForTheKernel()
	r.stop(r.guard)
	r.stop(r.daemon)
	r.await(r.victim, process.Stopped)
	if clock.Now() < due || !r.guard.Dying() {
		t.Fatal("it was not the kernel's timer that stopped the victim")
	}
}

func TestResumeRestartsTheKernelTimer(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(-time.Second, guard.Suspended, guard.Acked)
	r.armForTheKernel()
	r.do("resume", guard.Acked)
	r.stop(r.guard)
	r.expect(guard.GuardLost, guard.Suspended)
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
		r.do("resume", guard.Acked)
		r.requireUntouched()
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
	r.do("resume", guard.Acked)
	r.do("disarm", guard.Acked)
	r.do("return")
	r.until("the daemon to exit", r.daemon.Exited)
	r.requireUntouched()
}

func TestArmSentToALostGuardIsCarriedOut(t *testing.T) {
	r := newRig(t, guard.Options{AnswerTimeout: 4 * time.Second})
	r.stop(r.guard)
	r.arm(far, guard.GuardLost, guard.Suspended, guard.Acked)
	r.do("resume", guard.Acked)
	r.armAndLapse()
}
