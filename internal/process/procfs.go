package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Bits of a thread's flags, from the kernel's sched.h.
const (
	flagExiting  = 0x4   // PF_EXITING
	flagSignaled = 0x400 // PF_SIGNALED: it has taken a fatal signal.
)

// threadStat is the part of proc_pid_stat(5) that this package reads.
type threadStat struct {
	state     byte
	flags     uint64
	threads   uint64 // In the whole process.
	startTime uint64
	pending   uint64 // Signals queued for this thread alone.
}

func signalBit(sig unix.Signal) uint64 { return 1 << (sig - 1) }

// doomed reports whether the thread can never return to user code.
func (t threadStat) doomed() bool {
	return t.flags&(flagExiting|flagSignaled) != 0 || t.pending&signalBit(unix.SIGKILL) != 0
}

func (t threadStat) stopped() bool { return t.state == 'T' || t.state == 't' }

func parseStat(text []byte) (threadStat, error) {
	// The name, field 2, may hold spaces and parentheses of its own.
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	const first, last = 3, 31
	if len(fields) <= last-first {
		return threadStat{}, fmt.Errorf("stat line %q is too short", text)
	}
	var bad error
	number := func(field int) uint64 {
		n, err := strconv.ParseUint(fields[field-first], 10, 64)
		bad = errors.Join(bad, err)
		return n
	}
	t := threadStat{state: fields[0][0], flags: number(9), threads: number(20), startTime: number(22), pending: number(last)}
	return t, bad
}

// thread reads the thread's own stat file; the process's would add up all threads.
func (p *Process) thread(tid int) (threadStat, error) {
	text, err := p.read("task/" + strconv.Itoa(tid) + "/stat")
	if err != nil {
		return threadStat{}, err
	}
	return parseStat(text)
}

// threadIDs lists the threads, oldest first.
func (p *Process) threadIDs() ([]int, error) {
	dir, err := p.openFile("task")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return numberedEntries(dir)
}

func numberedEntries(dir *os.File) ([]int, error) {
	names, err := dir.Readdirnames(0)
	var numbers []int
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// statusFile is the text of proc_pid_status(5).
type statusFile string

func (p *Process) status() (statusFile, error) {
	text, err := p.read("status")
	if vanished(err) {
		err = fmt.Errorf("%v: %w", p.Identity, ErrGone)
	}
	return statusFile(text), err
}

// values returns those of one line, or none.
func (s statusFile) values(key string) []string {
	_, rest, _ := strings.Cut(string(s), "\n"+key+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

func allPIDs() ([]int, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	return numberedEntries(proc)
}

func (p *Process) read(name string) ([]byte, error) {
	f, err := p.openFile(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

func (p *Process) openFile(name string) (f *os.File, err error) {
	err = withFD(p.dir, func(dir int) error {
		fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return &os.PathError{Op: "open", Path: procPath(p.PID, name), Err: err}
		}
		f = os.NewFile(uintptr(fd), name)
		return nil
	})
	return f, err
}
