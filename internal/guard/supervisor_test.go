package guard_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/signal"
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

func TestRestartedDaemonInheritsTheTerm(t *testing.T) {
	const hang = 4 * time.Second
	for name, c := range map[string]struct {
		hang   time.Duration
		strike func(*rig)
		cause  string
	}{
		"killed":   {far, func(r *rig) { r.must(r.daemon.Kill()) }, "signal 9"},
		"panicked": {far, func(r *rig) { r.do("panic") }, "crashed"},
		"failed":   {far, func(r *rig) { r.send(order{Do: "return", Code: 1}) }, "status 1"},
		"returned": {far, func(r *rig) { r.do("return") }, "status 0"},
		"SIGHUP":   {far, func(r *rig) { r.must(r.guard.Signal(syscall.SIGHUP)) }, "signal 1"},
		"stopped":  {hang, func(r *rig) { r.stop(r.daemon) }, "no sign of life"},
		"hung":     {hang, func(r *rig) { r.do("hang") }, "no sign of life"},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "SIGHUP" { // Under nohup the guard would inherit it as ignored.
				signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
			}
			r := newRig(t, guard.Options{HangTimeout: c.hang})
			memo := bytes.Repeat([]byte{0xff, '\n'}, guard.MaxMemo/2)
			r.send(order{Do: "arm", Target: r.victim.Identity, Deadline: clock.Now().Add(far), Memo: memo})
			r.expect(guard.Acked)
			armed, old := r.arm(far, guard.Acked).State, r.daemon
			c.strike(r)
			got := r.awaitDaemon()
			if got.State != armed || !bytes.Equal(got.Memo, memo) || got.Restarts != 1 || !strings.Contains(got.Cause, c.cause) {
				t.Fatalf("inherited %+v, %d bytes, restart %d, %q", got.State, len(got.Memo), got.Restarts, got.Cause)
			}
			if !old.Dying() {
				t.Fatal("the old daemon lives on")
			}
			r.requireUntouched()
			r.armAndLapse()
		})
	}
}

func TestMemoAndSuspensionSurviveRepeatedCrashes(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.send(order{Do: "arm", Target: r.victim.Identity, Deadline: clock.Now().Add(far), Memo: []byte("earlier")})
	r.expect(guard.Acked)
	r.armAndLapse()
	for restart := 1; restart <= 4; restart++ {
		r.must(r.daemon.Kill())
		if got := r.awaitDaemon(); string(got.Memo) != "earlier" || !got.Suspended || got.Restarts != restart {
			t.Fatalf("inherited %+v", got)
		}
	}
}

func TestRepeatedCrashesDoNotUseUpTheLease(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.send(order{Do: "arm", Target: r.victim.Identity, Deadline: clock.Now().Add(patience / 2), Grace: short / 10})
	r.expect(guard.Acked)
	for range 16 { // With pauses that grew as they do for a standby, these would take longer than the lease.
		r.must(r.daemon.Kill())
		r.awaitDaemon()
	}
	r.requireWriting()
}

func TestDeadlineHoldsWhileTheDaemonIsStopped(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(short)
	r.next()
	r.stop(r.daemon)
	r.await(r.victim, process.Stopped)
}

func TestAnArmedGuardOutlivesSignalsThatAskForNoStop(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	for _, sig := range []syscall.Signal{
		syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGUSR1, syscall.SIGSEGV,
		syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGALRM, syscall.SIGSTKFLT, syscall.SIGXCPU, syscall.SIGIO, syscall.SIGPWR, syscall.SIGSYS,
	} {
		r.must(r.guard.Signal(sig))
		r.arm(far, guard.Acked)
	}
	r.requireUntouched()
}

func TestADaemonThatIsSlowToStartHoldsUpNothing(t *testing.T) {
	for name, strike := range map[string]func(*rig){
		// The grace is so long that only the guard itself can meet the deadline.
		"the deadline":      func(*rig) {},
		"the guard's death": func(r *rig) { r.must(r.guard.Kill()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newIdleRig(t)
			var slow atomic.Bool
			stuck := make(chan int, 1)
			r.policy = func(call sysfault.Call) sysfault.Fault {
				if call.Number != unix.SYS_EXECVE || !slow.CompareAndSwap(true, false) {
					return sysfault.Fault{}
				}
				stuck <- call.Thread
				return sysfault.Fault{Until: t.Context().Done()}
			}
			r.launch(guard.Options{WillArm: true})
			r.awaitSealer()
			r.arm(map[string]time.Duration{"the deadline": 3 * time.Second, "the guard's death": far}[name], guard.Acked)
			slow.Store(true)
			r.must(r.daemon.Kill())
			r.adopt(<-stuck)
			strike(r)
			r.awaitSealed()
			r.requireSealHolds()
		})
	}
}

func TestWhatADaemonKeepsReachesEveryLaterOne(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.send(order{Do: "keep", Code: guard.MaxKept})
	r.do("resume", guard.Refused) // Requests are served in order.
	for range 2 {
		r.must(r.daemon.Kill())
		n := r.next()
		if r.daemon = r.adopt(n.PID); n.Kept != guard.MaxKept {
			t.Fatalf("got %+v", n)
		}
	}
}

func TestGuardExitsWithTheDaemonsCode(t *testing.T) {
	for _, code := range []int{0, 1, 2} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			r := newRig(t, guard.Options{})
			r.arm(far, guard.Acked)
			r.send(order{Do: "disarm and return", Code: code})
			r.requireExit(code)
			r.requireUntouched()
		})
	}
}

func TestExitingWhileArmedStopsTheVictim(t *testing.T) {
	r := newRig(t, guard.Options{})
	r.arm(far, guard.Acked)
	r.must(r.guard.Signal(syscall.SIGTERM))
	r.requireExit(termCode)
	r.requireSealHolds()
}

func TestDaemonKilledWhileStoppingGetsOneMoreTry(t *testing.T) {
	r, notices := newRigUnderSystemd(t)
	r.arm(far, guard.Acked)
	r.stop(r.daemon)
	r.must(r.guard.Signal(syscall.SIGTERM))
	r.awaitNotice(notices, "STOPPING=1")
	r.must(r.daemon.Kill())
	r.requireExit(termCode)
}

func TestSystemdHearsOfReadinessAndLife(t *testing.T) {
	r, notices := newRigUnderSystemd(t)
	r.awaitNotice(notices, "READY=1")
	r.awaitNotice(notices, "WATCHDOG=1")
	r.awaitNotice(notices, "WATCHDOG=1")
}

func newRigUnderSystemd(t *testing.T) (*rig, net.PacketConn) {
	address := fmt.Sprintf("@guard-test-%d-%s", os.Getpid(), t.Name())
	notices, err := net.ListenPacket("unixgram", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { notices.Close() })
	return newRig(t, guard.Options{}, "NOTIFY_SOCKET="+address), notices
}

func (r *rig) awaitNotice(notices net.PacketConn, want string) {
	r.Helper()
	r.must(notices.SetDeadline(time.Now().Add(patience)))
	for notice := make([]byte, 64); ; {
		n, _, err := notices.ReadFrom(notice)
		r.must(err)
		if string(notice[:n]) == want {
			return
		}
	}
}
