package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	childVariable = "PROCESS_TEST_LISTEN"
	patience      = time.Minute
)

func init() { runtime.LockOSThread() } // So that the child's main thread can end alone.

func TestMain(m *testing.M) {
	if address := os.Getenv(childVariable); address != "" {
		runChild(address)
	}
	m.Run()
}

// runChild listens, prints its port, and obeys one word.
func runChild(address string) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		panic(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	var word string
	for {
		word = "exit"
		switch _, _ = fmt.Scan(&word); word {
		case "grow":
			heap, _ := unix.Mmap(-1, 0, 1<<30, unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE)
			fmt.Println(len(heap))
		case "end-main-thread":
			_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
		default:
			runtime.KeepAlive(listener)
			os.Exit(0)
		}
	}
}

type child struct {
	*Process
	cmd  *exec.Cmd
	port int
	say  func(word string)
	hear func() int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startChild(t testing.TB, address string) child { return startAs(t, "/proc/self/exe", address) }

func startAs(t testing.TB, program, address string, args ...string) child {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{childVariable + "=" + address}
	stdin, stdout := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	c := child{Process: must(OpenPID(cmd.Process.Pid)), cmd: cmd, say: func(word string) { fmt.Fprintln(stdin, word) }}
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait(); c.Close() })
	c.hear = func() int { return must(strconv.Atoi(strings.TrimSpace(must(stdout.ReadString('\n'))))) }
	c.port = c.hear()
	return c
}

func watchStates(t testing.TB, p *Process, poll time.Duration, threads int) func(want State) {
	ctx, cancel := context.WithCancel(t.Context())
	states := make(chan State, 16)
	go p.watch(ctx, poll, threads, func(s State) { states <- s })
	t.Cleanup(cancel)
	return func(want State) {
		t.Helper()
		select {
		case got := <-states:
			if got != want {
				t.Fatalf("got %v, want %v", got, want)
			}
		case <-time.After(patience):
			t.Fatalf("never %v", want)
		}
	}
}

func TestFindListener(t *testing.T) {
	first := startChild(t, "127.0.0.2:0")
	second := startChild(t, fmt.Sprint("127.0.0.3:", first.port))
	proxy := startChild(t, fmt.Sprint("127.0.0.4:", first.port))
	wildcard := startChild(t, ":0")
	if err := second.Suspend(); err != nil {
		t.Fatal(err)
	}
	match := func(pid int) (bool, error) { return pid == first.PID || pid == second.PID || pid == wildcard.PID, nil }
	for _, c := range []struct {
		ip   string
		port int
		want Identity
		err  error
	}{
		{"127.0.0.2", first.port, first.Identity, nil},
		{"::ffff:127.0.0.2", first.port, first.Identity, nil},
		{"127.0.0.3", first.port, second.Identity, nil},
		{"127.0.0.4", proxy.port, Identity{}, ErrNotVisible},
		{"127.0.0.5", first.port, Identity{}, ErrNoListener},
		{"127.0.0.5", wildcard.port, wildcard.Identity, nil},
		{"0.0.0.0", wildcard.port, wildcard.Identity, nil},
		{"203.0.113.77", wildcard.port, Identity{}, ErrNoListener},
	} {
		var got Identity
		p, err := FindListenerMatching(c.port, netip.MustParseAddr(c.ip), match)
		if err == nil {
			got = p.Identity
			p.Close()
		}
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s:%d: got %v, %v; want %v, %v", c.ip, c.port, got, err, c.want, c.err)
		}
	}
}

func TestOnlyAJVMWithTheNameNodeClassCounts(t *testing.T) {
	java := filepath.Join(t.TempDir(), "java")
	if err := os.Symlink(must(os.Executable()), java); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		program, class string
		want           error
	}{
		{java, nameNodeClass, nil},
		{java, "org.apache.hadoop.hdfs.server.namenode.SecondaryNameNode", ErrNotVisible},
		{"/proc/self/exe", nameNodeClass, ErrNotVisible},
	} {
		port := startAs(t, c.program, "127.0.0.1:0", c.class).port
		if _, err := FindListener(port, netip.MustParseAddr("127.0.0.1")); !errors.Is(err, c.want) {
			t.Errorf("%s %s: got %v, want %v", c.program, c.class, err, c.want)
		}
	}
}

func TestWatchSeesDeathWithoutPolling(t *testing.T) {
	for name, end := range map[string]func(child){
		"SIGKILL": func(c child) { _ = c.Kill() },
		"SIGTERM": func(c child) { _ = c.Signal(unix.SIGTERM) },
		"exit":    func(c child) { c.say("exit") },
	} {
		for _, oldKernel := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " old kernel ", oldKernel), func(t *testing.T) {
				c, threads := startChild(t, "127.0.0.1:0"), sentinels
				if oldKernel {
					c.pidfd.Close()
					c.pidfd, threads = nil, 0
				}
				expect := watchStates(t, c.Process, time.Hour, threads)
				expect(Running)
				end(c)
				expect(Dying)
				_ = c.cmd.Wait()
				if err := c.Signal(0); !errors.Is(err, ErrGone) || !c.Exited() || c.Kill() != nil {
					t.Errorf("after it was reaped: %v, exited %v", err, c.Exited())
				}
				if _, err := Open(c.Identity); !errors.Is(err, ErrGone) {
					t.Errorf("opening it again: %v", err)
				}
			})
		}
	}
}

func TestWatchSeesStopAndContinue(t *testing.T) {
	c := startChild(t, "127.0.0.1:0")
	expect := watchStates(t, c.Process, 5*time.Millisecond, sentinels)
	expect(Running)
	if err := c.Suspend(); err != nil || c.Continued() {
		t.Fatalf("suspending: %v, continued %v", err, c.Continued())
	}
	expect(Stopped)
	_ = c.Signal(unix.SIGCONT)
	expect(Running)
	if !c.Continued() {
		t.Error("SIGCONT went unnoticed")
	}
}

func TestADeadMainThreadIsNotDeath(t *testing.T) {
	c := startChild(t, "127.0.0.1:0")
	c.say("end-main-thread")
	for limit := time.Now().Add(patience); must(c.thread(c.PID)).state != 'Z'; time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("the main thread did not end")
		}
	}
	if c.Dying() || c.Exited() {
		t.Fatal("a process with living threads was taken for dead")
	}
	if err := c.Kill(); err != nil || !c.Dying() {
		t.Fatalf("right after SIGKILL: %v, dying %v", err, c.Dying())
	}
}

func TestAClosedHandleProvesNothing(t *testing.T) {
	c := startChild(t, "127.0.0.1:0")
	c.Close()
	if c.Dying() || c.Exited() || c.Kill() == nil {
		t.Error("a closed handle still speaks for its process")
	}
}

func TestParseStatSurvivesAnyName(t *testing.T) {
	got, err := parseStat([]byte("7 (a) Z (b) S 1 7 7 0 -1 1028 0 0 0 0 0 0 0 0 20 0 41 0 99 0 0 0 0 0 0 0 0 256 0\n"))
	if want := (threadStat{state: 'S', flags: 1028, threads: 41, startTime: 99, pending: 256}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := parseStat([]byte("7 (a) S 1")); err == nil {
		t.Error("a short line was accepted")
	}
}

// BenchmarkDeath kills a process that holds 1 GiB, and times the report and the end of its exit.
func BenchmarkDeath(b *testing.B) {
	var noticed, exited time.Duration
	for b.Loop() {
		c := startChild(b, "127.0.0.1:0")
		c.say("grow")
		c.hear()
		expect := watchStates(b, c.Process, time.Hour, sentinels)
		expect(Running)
		start := time.Now()
		_ = c.Kill()
		expect(Dying)
		noticed += time.Since(start)
		_ = c.cmd.Wait()
		exited += time.Since(start)
	}
	b.ReportMetric(noticed.Seconds()*1000/float64(b.N), "ms-to-notice")
	b.ReportMetric(exited.Seconds()*1000/float64(b.N), "ms-to-exit")
}
