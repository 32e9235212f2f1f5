package sharededits

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"zkfc/internal/testkit/sysfault"
	"zkfc/sharededits/editstest"
)

const (
	faultSeeds = 8
	// attempts is how often a seed repeats a call, so that it meets what a failed one left behind.
	attempts = 4
)

// tellNoLies keeps back the errors that are also true answers: seen_txid and a local directory
// may be absent, a descriptor may be closed, and another user's descriptors are hidden.
func tellNoLies(faults *editstest.Faults, local editstest.Dir) {
	faults.Lies = func(call editstest.FileCall, errno unix.Errno) bool {
		inProc := strings.HasPrefix(call.Path(), "/proc/")
		switch errno {
		case unix.ENOENT:
			return inProc || filepath.Base(call.Path()) == seenTxIDName || strings.HasPrefix(call.Path(), local.Root)
		case unix.EACCES:
			return call.Name == "openat" && inProc && filepath.Base(call.Path()) == "fd"
		}
		return false
	}
}

// logState is a log as a takeover may find it. The NameNode has applied txid 4 of a first segment that ends at 10.
type logState struct {
	arrange func(shared, local editstest.Dir)
	mayWake bool  // On NFSv3.
	written int64 // The last txid that may have been acknowledged.
	last    int64 // Where Prepare ends the log.
	refusal Code
}

func logStates() map[string]logState {
	type dir = editstest.Dir
	name := editstest.InProgressName(11)
	open := func(d, _ dir) { d.Write(name, editstest.Open(11, 200)) }
	beforeHole := 10 + editstest.RecordsBefore(pageSize)
	return map[string]logState{
		"open": {arrange: open, written: 200, last: 200},
		"hole": {written: beforeHole, last: beforeHole, arrange: func(d, _ dir) {
			d.Write(name, editstest.Fill(editstest.Open(11, 200), pageSize, 2*pageSize, 0xFF))
		}},
		"empty":            {arrange: func(d, _ dir) { d.Write(name, nil) }, written: 10, last: 11},
		"between segments": {arrange: func(_, _ dir) {}, mayWake: true, written: 10, last: 11},
		"fenced":           {arrange: open, mayWake: true, written: 200, last: 200},
		"fence left half done": {mayWake: true, written: 200, last: 200, arrange: func(d, _ dir) {
			d.Write(name, editstest.Open(11, 150))
			d.Write(displacedPrefix+name+".epoch-6", editstest.Open(11, 200))
		}},
		"newest missing": {arrange: func(d, _ dir) { d.Write(seenTxIDName, []byte("11\n")) }, refusal: CodeGap},
		"set aside":      {arrange: func(d, _ dir) { d.Write(name+".empty", editstest.Open(11, 200)) }, refusal: CodeSetAside},
		"damaged":        {arrange: func(d, _ dir) { d.Write(name, editstest.Flip(editstest.Open(11, 200), 5000)) }, refusal: CodeDamaged},
		"local is ahead": {arrange: func(d, l dir) { open(d, l); l.Write(name, editstest.Open(11, 201)) }, refusal: CodeLocalDiverged},
	}
}

func (s logState) build(t *testing.T, faults *editstest.Faults) (editstest.Dir, *Follower) {
	shared, local := editstest.NewDir(t), editstest.NewDir(t)
	shared.Finalized(1, 10)
	s.arrange(shared, local)
	tellNoLies(faults, local)
	f := follow(t, shared, local)
	if s.mayWake {
		asOnNFSv3(t, f)
	}
	return shared, f
}

func TestPrepareUnderFaults(t *testing.T) {
	for title, state := range logStates() {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			editstest.EachSeed(t, faultSeeds, func(t *testing.T, faults *editstest.Faults) {
				shared, f := state.build(t, faults)
				req := request(4)
				req.WriterMayWake = state.mayWake
				faults.During(func() {
					for range attempts {
						if got, err := f.Prepare(req); err == nil && (state.refusal != "" || got.LastTxID != state.last) {
							t.Errorf("Prepare = %+v", got)
						} else if isVerdict(err) && !isCode(err, state.refusal) && !isCode(err, CodeNotFenced) { // A full disk.
							t.Errorf("an error became a verdict on the log: %v", err)
						}
					}
				})
				if state.refusal != "" {
					wantRefusal(t, f, req, state.refusal)
					return
				}
				if _, err := f.Prepare(req); !isCode(err, CodeStillWriting) { // As when a displaced file comes back.
					must(t, err)
				}
				wantPrepared(t, f, req, state.last)
				wantPrepared(t, follow(t, shared), req, state.last)
				if state.written > 10 && !bytes.Equal(shared.Read(editstest.InProgressName(11)), editstest.Open(11, state.written)) {
					t.Error("the open segment does not hold exactly the acknowledged edits")
				}
				wantNoLeftovers(t, shared)
			})
		})
	}
}

// isVerdict reports a Problem that sends an operator to repair something. The others say "try again".
func isVerdict(err error) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.Code != CodeUnformatted && problem.Code != CodeStillWriting
}

func TestPollUnderFaults(t *testing.T) {
	t.Parallel()
	editstest.EachSeed(t, 2*faultSeeds, func(t *testing.T, faults *editstest.Faults) {
		shared, f := logState{arrange: func(_, _ editstest.Dir) {}}.build(t, faults)
		for first := int64(11); first < 40; first += 10 {
			name, last := editstest.InProgressName(first), first
			for _, last = range []int64{first, first + 4, first + 9} {
				shared.Write(name, editstest.Open(first, last))
				f.shared.settled = false // The directory's timestamp may not have moved.
				faults.During(func() {
					status, err := f.Poll(4)
					switch {
					case err != nil:
					case f.suspect.Code == CodeUnformatted: // Reported if it lasts.
					case f.suspect.Code != "" || status.LastTxID != last:
						t.Errorf("Poll = %+v, suspecting %+v; the log ends at %d", status, f.suspect, last)
					}
				})
			}
			shared.Rename(name, editstest.FinalizedName(first, last))
		}
		wantPrepared(t, f, request(4), 40)
	})
}

func TestConfirmUnderFaults(t *testing.T) {
	for title, test := range promotions() {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			editstest.EachSeed(t, faultSeeds, func(t *testing.T, faults *editstest.Faults) {
				d := editstest.NewDir(t)
				d.Write(editstest.InProgressName(1), editstest.Open(1, 10))
				test.promote(d)
				f, end := follow(t, d), End{LastTxID: 10, Segment: 1}
				faults.During(func() {
					for range attempts {
						err := f.Confirm(end)
						if _, refused := errors.AsType[*Problem](err); refused && test.ok || err == nil && !test.ok {
							t.Errorf("Confirm = %v", err)
						}
					}
				})
				if err := f.Confirm(end); test.ok {
					must(t, err)
				} else {
					wantProblem(t, err, CodeNotReplayed)
				}
			})
		})
	}
}

func TestStillWriterUnderFaults(t *testing.T) {
	for title, test := range writerStates() {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			editstest.EachSeed(t, faultSeeds, func(t *testing.T, faults *editstest.Faults) {
				f, local, pid := test.build(t)
				tellNoLies(faults, local)
				faults.During(func() {
					for range attempts {
						if got := askWriter(f, pid); got != test.want && got != doubt {
							t.Errorf("got %s, want %s", got, test.want)
						}
					}
				})
				if got := askWriter(f, pid); got != test.want {
					t.Errorf("afterwards got %s, want %s", got, test.want)
				}
			})
		})
	}
}

// A server can call a good handle stale, as while its exports are reloaded.
func TestStaleHandleIsNoAnswer(t *testing.T) {
	stale := func(name, pathPart string) func(editstest.FileCall) sysfault.Fault {
		return func(call editstest.FileCall) (fault sysfault.Fault) {
			if call.Name == name && strings.Contains(call.Path(), pathPart) {
				fault.Errno = unix.ESTALE
			}
			return fault
		}
	}
	d := editstest.NewDir(t)
	d.Finalized(1, 10)
	d.Write(seenTxIDName, []byte("11\n"))
	reader := follow(t, d)
	editstest.Intercept(t, stale("read", seenTxIDName), func() {
		if got, err := reader.Prepare(request(0)); err == nil {
			t.Errorf("a log without its newest segment passed: %+v", got)
		}
	})
	f, _, pid := writerStates()["open and newest"].build(t)
	editstest.Intercept(t, stale("statx", "/fd/"), func() {
		if askWriter(f, pid) == no {
			t.Error("the writer was disowned")
		}
	})
}

func TestOfflineRepairUnderFaults(t *testing.T) {
	t.Parallel()
	editstest.EachSeed(t, faultSeeds, func(t *testing.T, faults *editstest.Faults) {
		shared, local := editstest.NewDir(t), editstest.NewDir(t)
		names := []string{local.Finalized(1, 10), local.Finalized(11, 20), local.Finalized(21, 30)}
		shared.WriteAt(shared.Finalized(1, 10), 200, []byte{9})
		shared.Finalized(21, 30)
		options := RepairOptions{From: []string{local.Root}}
		faults.During(func() {
			for range attempts {
				if got, err := Repair(shared.Root, options); err == nil && (len(got.Problems) > 0 || got.LastTxID != 30) {
					t.Errorf("Repair = %+v", got)
				}
			}
		})
		_, err := Repair(shared.Root, options)
		must(t, err)
		for _, name := range names {
			if repaired, err := os.ReadFile(shared.Path(name)); err != nil || !bytes.Equal(repaired, local.Read(name)) {
				t.Errorf("%s differs from the good copy: %v", name, err)
			}
		}
	})
}
