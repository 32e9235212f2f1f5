package guard_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"zkfc/internal/guard"
	"zkfc/internal/process"
	"zkfc/internal/testkit/proc"
)

func (r *rig) awaitSealed() {
	r.Helper()
	r.until("the seal", func() bool { return proc.Sealed(r.victim.PID) })
}

// requireSealHolds continues the victim, as systemctl stop would.
func (r *rig) requireSealHolds() {
	r.Helper()
	r.await(r.victim, process.Stopped)
	written := r.lastWrite()
	r.continueToItsEnd()
	if r.lastWrite() != written {
		r.Fatal("it wrote after it was continued")
	}
}

// continueToItsEnd insists, since a guard or sealer may be about to stop the victim once more.
func (r *rig) continueToItsEnd() {
	r.Helper()
	r.until("the victim to end", func() bool {
		_ = r.victim.Signal(syscall.SIGCONT)
		return r.victim.Exited()
	})
}

func (r *rig) awaitSealer() (sealer *process.Process) {
	r.Helper()
	r.until("a sealer", func() bool {
		sealer = r.sealer()
		return sealer != nil
	})
	return sealer
}

func TestKillingTheProcessGroupLeavesTheVictimSealed(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	sealer := r.awaitSealer()
	r.stop(sealer) // The guard's death continues it.
	r.must(syscall.Kill(-r.guard.PID, syscall.SIGKILL))
	r.awaitSealed()
	r.until("the sealer to exit", sealer.Exited)
	r.requireSealHolds()
}

func TestADeadSealerIsReplaced(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	first := r.awaitSealer()
	r.must(first.Kill())
	r.until("the sealer to exit", first.Exited)
	r.awaitSealer()
}

// It is not parallel, because any other test's sealer would do the next guard's work.
func TestTheNextGuardSealsWhatAKilledContainerLeft(t *testing.T) {
	r, bystander := newIdleRig(t), newIdleRig(t)
	for _, each := range []*rig{r, bystander} {
		each.launch(guard.Options{})
		each.arm(far, guard.Acked)
	}
	bystander.stop(bystander.victim) // Stopped and marked too, but its guard lives.
	r.must(r.awaitSealer().Kill())
	r.must(syscall.Kill(-r.guard.PID, syscall.SIGKILL))
	r.await(r.victim, process.Stopped)
	r.must(r.victim.Signal(syscall.SIGCONT))

	r.launch(guard.Options{})
	if got := []bool{proc.Sealed(r.victim.PID), proc.Sealed(bystander.victim.PID)}; !slices.Equal(got, []bool{true, false}) {
		t.Fatalf("the abandoned victim and the bystander are sealed: %v", got)
	}
	r.await(r.victim, process.Stopped)

	r.arm(far, guard.Acked)
	r.resumeAfterSealer()
	r.requireWriting()
}

func TestNothingIsResumedUnderASealerAtWork(t *testing.T) {
	r := newRig(t, guard.Options{})
	end := r.victim.BeginSealing()
	r.arm(-time.Second, guard.Suspended, guard.Acked)
	armed := time.Now()
	r.arm(far, guard.Acked)
	r.send(order{Do: "resume"})
	if n := r.next(); n.Kind != guard.Refused && time.Since(armed) < time.Second { // The guard's patience has a limit.
		t.Fatalf("got %+v", n)
	}
	end()
	r.resumeAfterSealer()
	r.requireWriting()
}
