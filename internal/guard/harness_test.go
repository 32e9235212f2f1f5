package guard_test

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"zkfc/clock"
	"zkfc/internal/guard"
	"zkfc/internal/process"
	"zkfc/internal/testkit/sysfault"
)

// The test binary plays guard, daemon and victim, as an unprivileged user.
const (
	partVariable = "GUARD_TEST_PART"
	ownProgram   = "/proc/self/exe" // Unlike the binary's own path, any user can follow this one.
	nobody       = 65534
	patience     = time.Minute
	// short is a deadline that tests wait out, and far one that they never reach.
	short = 300 * time.Millisecond
	far   = time.Hour
	// termCode is the daemon's exit code after SIGTERM.
	termCode = 7
)

func TestMain(m *testing.M) {
	switch os.Getenv(partVariable) {
	case "victim":
		keepWriting()
	case "controller":
		code, err := guard.Supervise(testDaemon)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(code)
	default:
		m.Run()
	}
}

// keepWriting is the victim. Like a NameNode it ends at its first failed write. Its file holds when the last one began.
func keepWriting() {
	for ; ; time.Sleep(2 * time.Millisecond) {
		if _, err := os.Stdout.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(clock.Now())), 0); err != nil {
			os.Exit(1)
		}
	}
}

// order tells the daemon what to do.
type order struct {
	Do  string
	Seq uint64
	guard.State
	Memo []byte
	Code int
}

// news is a line from the daemon: its start, or an event.
type news struct {
	Inherited *guard.Inheritance
	Kind      guard.Kind
	Seq       uint64
	State     guard.State
	Err       string
	Gone      bool
	Expired   bool
	PID       int
	GuardPID  int
	Kept      int // How many bytes.
}

func testDaemon() int {
	var opts guard.Options
	_ = json.Unmarshal([]byte(os.Args[1]), &opts)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	client, err := guard.Connect(opts)
	if err != nil {
		panic(err)
	}
	tell := func(n news) {
		n.PID, n.GuardPID = os.Getpid(), client.GuardPID()
		_ = json.NewEncoder(os.Stdout).Encode(n)
	}
	orders := make(chan order)
	go func() {
		for decoder := json.NewDecoder(os.Stdin); ; {
			o := order{Do: "return"} // Stays so at the end of the input.
			_ = decoder.Decode(&o)
			orders <- o
		}
	}()
	client.Ready()
	tell(news{Inherited: new(client.Inherited()), Kept: len(guard.Kept())})
	for tick := time.Tick(50 * time.Millisecond); ; client.Alive() {
		select {
		case <-tick:
		case <-terminated:
			return termCode
		case e := <-client.Events():
			tell(news{
				Kind: e.Kind, Seq: e.Seq, State: e.State, Err: fmt.Sprint(e.Err),
				Gone: errors.Is(e.Err, process.ErrGone), Expired: errors.Is(e.Err, guard.ErrExpired),
			})
		case o := <-orders:
			switch o.Do {
			case "arm":
				o.Grace = cmp.Or(o.Grace, far)
				client.Arm(o.Seq, o.State, o.Memo)
			case "churn":
				churn(client, o.State, tell)
			case "resume":
				client.Resume(o.Seq)
			case "disarm":
				client.Disarm(o.Seq)
			case "disarm and return":
				client.Disarm(o.Seq)
				return o.Code
			case "keep":
				_ = client.Keep(make([]byte, o.Code))
			case "thaw":
				if target, err := process.Open(o.Target); err != nil || target.Thaw() != nil {
					panic("cannot thaw")
				}
			case "panic":
				panic("as ordered")
			case "hang":
				time.Sleep(far)
			case "return":
				return o.Code
			}
		}
	}
}

// rig is a guard, its daemon and a victim.
type rig struct {
	*testing.T
	guard, daemon, victim *process.Process
	guardCmd              *exec.Cmd
	orders                *json.Encoder
	newsPipe              *os.File
	news                  *json.Decoder
	seq                   atomic.Uint64
	writes                *os.File // The victim's.

	policy sysfault.Policy // If set before launch, it decides the controller's system calls.
	calls  sync.Mutex      // A policy may wait for this.
}

func newRig(t *testing.T, opts guard.Options, env ...string) *rig {
	t.Parallel()
	r := newIdleRig(t)
	r.launch(opts, env...)
	return r
}

// newIdleRig has a victim, and no controller until launch.
func newIdleRig(t *testing.T) *rig {
	r := &rig{T: t}
	r.victim, r.writes = r.startVictim(unprivileged())
	r.requireWriting()
	return r
}

func (r *rig) launch(opts guard.Options, env ...string) {
	if opts.HangTimeout == 0 {
		opts.HangTimeout = far
	}
	if opts.AnswerTimeout == 0 {
		opts.AnswerTimeout = far
	}
	arg, _ := json.Marshal(opts)
	daemonIn, orders := r.pipe()
	newsPipe, daemonOut := r.pipe()
	r.guardCmd = &exec.Cmd{
		Args: []string{"controller", string(arg)}, Env: append(env, partVariable+"=controller"),
		Stdin: daemonIn, Stdout: daemonOut, SysProcAttr: unprivileged(),
	}
	if r.policy != nil {
		r.guardCmd.Path = ownProgram
		r.must(sysfault.Wrap(r.guardCmd, slices.Concat(failing, onlySlow), r.policy))
	}
	r.guard = r.start(r.guardCmd)
	group := r.guard.PID
	r.Cleanup(func() { _ = syscall.Kill(-group, syscall.SIGKILL) }) // Also daemons and stand-ins that no test has met.
	daemonOut.Close()
	r.orders, r.newsPipe, r.news = json.NewEncoder(orders), newsPipe, json.NewDecoder(newsPipe)
	r.awaitDaemon()
}

func unprivileged() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 {
		attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attr
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) pipe() (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	r.must(err)
	r.Cleanup(func() { reader.Close(); writer.Close() })
	return reader, writer
}

func (r *rig) startVictim(attr *syscall.SysProcAttr) (*process.Process, *os.File) {
	writes, err := os.CreateTemp(r.TempDir(), "")
	r.must(err)
	r.Cleanup(func() { writes.Close() })
	attr.Pdeathsig = syscall.SIGKILL
	return r.start(&exec.Cmd{Args: []string{"victim"}, Env: []string{partVariable + "=victim"}, Stdout: writes, SysProcAttr: attr}), writes
}

// lastWrite is when the victim began its last write that succeeded.
func (r *rig) lastWrite() clock.Instant {
	data := make([]byte, 8)
	_, _ = r.writes.ReadAt(data, 0) // Before the first, it is zero.
	return clock.Instant(binary.BigEndian.Uint64(data))
}

func (r *rig) requireWriting() {
	r.Helper()
	now := clock.Now()
	r.until("the victim to write", func() bool { return r.lastWrite() > now })
}

// sealer is the guard's sealer, once it has named itself, or nil.
func (r *rig) sealer() *process.Process {
	for _, pid := range r.controller() {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); string(name) == "nn-sealer\n" {
			return r.adopt(pid)
		}
	}
	return nil
}

func (r *rig) start(cmd *exec.Cmd) *process.Process {
	cmd.Path, cmd.Dir = ownProgram, "/"
	r.must(cmd.Start())
	r.Cleanup(func() { _ = cmd.Wait() })
	return r.adopt(cmd.Process.Pid)
}

// adopt has one of the rig's processes killed when the test ends.
func (r *rig) adopt(pid int) *process.Process {
	p, err := process.OpenPID(pid)
	r.must(err)
	r.Cleanup(func() {
		if r.guard != nil {
			_ = r.guard.Kill() // First, or it would start another daemon.
		}
		_ = p.Kill()
		p.Close()
	})
	return p
}

func (r *rig) next() (n news) {
	r.Helper()
	r.must(r.newsPipe.SetReadDeadline(time.Now().Add(patience)))
	r.must(r.news.Decode(&n))
	return n
}

func (r *rig) awaitDaemon() guard.Inheritance {
	r.Helper()
	n := r.next()
	if n.Inherited == nil {
		r.Fatalf("got %+v, want a new daemon", n)
	}
	r.daemon = r.adopt(n.PID)
	return *n.Inherited
}

// expect reads the next events, which must be exactly these, and returns the last.
func (r *rig) expect(kinds ...guard.Kind) (n news) {
	r.Helper()
	for _, kind := range kinds {
		if n = r.next(); n.Kind != kind {
			r.Fatalf("got %+v, want %v", n, kind)
		}
		if (kind == guard.Acked || kind == guard.Refused) && n.Seq != r.seq.Load() {
			r.Fatalf("got %+v, want seq %d", n, r.seq.Load())
		}
	}
	return n
}

// awaitAnswer passes over reports, up to the answer to the last order.
func (r *rig) awaitAnswer(kind guard.Kind) {
	r.Helper()
	for n := r.next(); n.Seq != r.seq.Load() || n.Kind != kind; n = r.next() {
		if n.Seq == r.seq.Load() {
			r.Fatalf("got %+v, want %v", n, kind)
		}
	}
}

func (r *rig) send(o order) {
	o.Seq = r.seq.Add(1)
	r.must(r.orders.Encode(o))
}

func (r *rig) do(what string, want ...guard.Kind) news {
	r.Helper()
	r.send(order{Do: what})
	return r.expect(want...)
}

// resumeAfterSealer asks again while the sealer of an earlier guard is at work.
func (r *rig) resumeAfterSealer() {
	r.Helper()
	r.until("the resumption", func() bool {
		r.send(order{Do: "resume"})
		n := r.next()
		if n.Kind != guard.Acked && !strings.Contains(n.Err, "still at work") {
			r.Fatalf("got %+v", n)
		}
		return n.Kind == guard.Acked
	})
}

// arm gives a grace so long that the kernel's timer plays no part.
func (r *rig) arm(in time.Duration, want ...guard.Kind) news {
	r.Helper()
	r.send(order{Do: "arm", Target: r.victim.Identity, Deadline: clock.Now().Add(in), Grace: far})
	return r.expect(want...)
}

func (r *rig) await(p *process.Process, want process.State) {
	r.Helper()
	r.until(fmt.Sprintf("%v to be %v", p.Identity, want), func() bool { return p.State() == want })
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for limit := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) stop(p *process.Process) {
	r.Helper()
	r.must(p.Suspend())
	r.await(p, process.Stopped)
}

// requireUntouched fails if the victim is stopped or dead, or has a signal on its way.
func (r *rig) requireUntouched() {
	r.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.victim.PID))
	r.must(err)
	if !noSharedSignals.Match(status) || r.victim.State() != process.Running {
		r.Fatalf("the victim has been signalled:\n%s", status)
	}
}

func (r *rig) requireExit(code int) {
	r.Helper()
	r.until("the guard to exit", r.guard.Exited)
	_ = r.guardCmd.Wait()
	if got := r.guardCmd.ProcessState.ExitCode(); got != code {
		r.Fatalf("the guard exited with %d, want %d", got, code)
	}
}

var noSharedSignals = regexp.MustCompile(`ShdPnd:\s+0+\n`)
