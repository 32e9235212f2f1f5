package editstest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/internal/testkit/sysfault"
)

const (
	// seedsVariable overrides the number of seeds, for a longer search.
	seedsVariable = "ZKFC_FAULT_SEEDS"
	// seedsAtOnce is high because a run mostly waits for a disk or a clock.
	seedsAtOnce  = 16
	longestDelay = 2 * time.Millisecond
	// byDescriptor stands for the path argument of a call that has a descriptor as its first instead.
	byDescriptor = -1
)

type callKind struct {
	name    string
	pathArg int
	errnos  []unix.Errno // Besides those that any call can give.
}

var (
	anyCall = []unix.Errno{unix.EIO, unix.ENOMEM, unix.ESTALE, unix.EACCES}
	lookup  = []unix.Errno{unix.ENOENT}
	growth  = []unix.Errno{unix.ENOSPC, unix.EDQUOT}
)

// fileCalls lacks write, which the code under test does not use: the Go runtime makes
// that call at moments when no other goroutine can run to answer it.
var fileCalls = map[int]callKind{
	unix.SYS_OPENAT:     {"openat", 1, []unix.Errno{unix.ENOENT, unix.EMFILE, unix.ENFILE, unix.ENOSPC}},
	unix.SYS_STATX:      {"statx", 1, lookup},
	unix.SYS_NEWFSTATAT: {"fstatat", 1, lookup},
	unix.SYS_STATFS:     {"statfs", 0, lookup},
	unix.SYS_READLINKAT: {"readlinkat", 1, lookup},
	unix.SYS_UNLINKAT:   {"unlinkat", 1, lookup},
	unix.SYS_RENAMEAT:   {"renameat", 1, slices.Concat(lookup, growth)},
	unix.SYS_LINKAT:     {"linkat", 1, slices.Concat(lookup, growth)},
	unix.SYS_SYMLINKAT:  {"symlinkat", 2, slices.Concat(lookup, growth)},
	unix.SYS_MKDIRAT:    {"mkdirat", 1, slices.Concat(lookup, growth)},
	unix.SYS_FCHOWNAT:   {"fchownat", 1, lookup},
	unix.SYS_FSTAT:      {"fstat", byDescriptor, nil},
	unix.SYS_READ:       {"read", byDescriptor, nil},
	unix.SYS_PREAD64:    {"pread64", byDescriptor, nil},
	unix.SYS_GETDENTS64: {"getdents64", byDescriptor, nil},
	unix.SYS_FADVISE64:  {"fadvise64", byDescriptor, nil},
	unix.SYS_FCHMOD:     {"fchmod", byDescriptor, nil},
	unix.SYS_PWRITE64:   {"pwrite64", byDescriptor, growth},
	unix.SYS_FSYNC:      {"fsync", byDescriptor, growth},
	unix.SYS_CLOSE:      {"close", byDescriptor, growth},
}

// FileCall is a system call on a file, about to begin.
type FileCall struct {
	Name string // Such as "openat".
	call sysfault.Call
}

// Path is the file that the call names or has open. It can be asked only while the call waits.
func (c FileCall) Path() string {
	path := ""
	if arg := fileCalls[c.call.Number].pathArg; arg != byDescriptor {
		path = c.call.Path(arg)
	}
	if path == "" {
		return c.call.File(0)
	}
	return path
}

// Intercept runs work, and lets decide see each of its calls on files first.
// work must not fail the test by t.Fatal.
func Intercept(t testing.TB, decide func(FileCall) sysfault.Fault, work func()) {
	t.Helper()
	var mu sync.Mutex // Shows the race detector the order that the kernel keeps.
	policy := func(call sysfault.Call) sysfault.Fault {
		mu.Lock()
		defer mu.Unlock()
		return decide(FileCall{fileCalls[call.Number].name, call})
	}
	err := sysfault.Run(slices.Collect(maps.Keys(fileCalls)), policy, work)
	mu.Lock()
	defer mu.Unlock()
	if err != nil {
		t.Fatal(err)
	}
}

// Faults is one seed's series of errors and delays. A test that fails logs those that it met.
type Faults struct {
	// Lies reports an error that would be a false answer, such as ENOENT for a file that may be absent.
	Lies func(FileCall, unix.Errno) bool

	t       testing.TB
	random  *rand.Rand
	odds    float64
	lasting bool // Whether a call that has failed goes on failing in the same way.
	stuck   []stuckCall
	met     []string
}

type stuckCall struct {
	name, path string
	errno      unix.Errno
}

// EachSeed runs test as the subtests seed-0, seed-1 and so on, and fails if they met no fault.
func EachSeed(t *testing.T, seeds int, test func(*testing.T, *Faults)) {
	if n, err := strconv.Atoi(os.Getenv(seedsVariable)); err == nil {
		seeds = n
	}
	var running sync.WaitGroup
	places, all := make(chan struct{}, seedsAtOnce), make([]*Faults, seeds)
	for seed := range seeds {
		places <- struct{}{}
		running.Go(func() {
			defer func() { <-places }()
			t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
				all[seed] = newFaults(t, uint64(seed))
				test(t, all[seed])
			})
		})
	}
	running.Wait()
	ran := slices.DeleteFunc(all, func(f *Faults) bool { return f == nil })
	if len(ran) == seeds && !slices.ContainsFunc(ran, func(f *Faults) bool { return len(f.met) > 0 }) {
		t.Error("no call was made to fail")
	}
}

func newFaults(t *testing.T, seed uint64) *Faults {
	// Rare faults reach the end of a long operation, and frequent ones meet in its handling of errors.
	odds := []float64{0.005, 0.02, 0.06, 0.2}[seed%4]
	f := &Faults{t: t, random: rand.New(rand.NewPCG(seed, 0)), odds: odds, Lies: func(FileCall, unix.Errno) bool { return false }}
	f.lasting = seed/4%2 == 1
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the latest faults:\n" + strings.Join(f.met[max(0, len(f.met)-12):], "\n"))
		}
	})
	return f
}

// During runs work with the faults on. work must not fail the test by t.Fatal.
func (f *Faults) During(work func()) {
	f.t.Helper()
	f.stuck = nil
	Intercept(f.t, f.decide, work)
}

func (f *Faults) decide(c FileCall) (fault sysfault.Fault) {
	for _, stuck := range f.stuck {
		if stuck.name == c.Name && stuck.path == c.Path() {
			return sysfault.Fault{Errno: stuck.errno}
		}
	}
	if f.random.Float64() < f.odds {
		fault.Delay = time.Duration(f.random.Int64N(int64(longestDelay)))
	}
	if f.random.Float64() >= f.odds {
		return fault
	}
	errnos := slices.Concat(anyCall, fileCalls[c.call.Number].errnos)
	errno := errnos[f.random.IntN(len(errnos))]
	if f.Lies(c, errno) {
		return fault
	}
	if f.lasting {
		f.stuck = append(f.stuck, stuckCall{c.Name, c.Path(), errno})
	}
	note := fmt.Sprintf("%s %s: %s", c.Name, c.Path(), unix.ErrnoName(errno))
	if f.random.IntN(2) == 0 && carryOut(c) {
		note += ", though it happened"
	}
	fault.Errno, f.met = errno, append(f.met, note)
	return fault
}

// carryOut makes the change of a call that is to fail, as a server does whose answer is lost.
func carryOut(c FileCall) bool {
	switch c.Name {
	case "renameat":
		return os.Rename(c.Path(), c.call.Path(3)) == nil
	case "linkat":
		return os.Link(c.Path(), c.call.Path(3)) == nil
	case "unlinkat":
		return os.Remove(c.Path()) == nil
	case "mkdirat":
		return os.Mkdir(c.Path(), 0o755) == nil
	}
	return false
}
