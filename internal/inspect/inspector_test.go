package inspect

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"zkfc/failover"
	"zkfc/healthcheck"
	"zkfc/internal/hadoop/namenode"
)

const sharedDir = "/shared/edits"

// rig is an Inspector, the standby NameNode that it asks, and the machine's last word from it.
type rig struct {
	*Inspector

	mu       sync.Mutex
	dirs     namenode.NameDirStatuses
	webErr   error
	lockHeld bool
	fitness  *failover.Fitness
	progress failover.ProgressSeen
}

func newRig(t *testing.T, dir string) *rig {
	r := &rig{dirs: namenode.NameDirStatuses{Active: map[string]string{sharedDir: "EDITS"}}}
	r.Inspector = New(Config{
		RPC: r, JMX: r, SharedDir: dir, Log: slog.New(slog.DiscardHandler),
		SharedTarget: func(context.Context) (string, error) { return "/mounted/edits", nil },
		Gate:         func() healthcheck.Result { return healthcheck.Result{Verdict: healthcheck.Pass} },
		Healthy:      func() bool { return true },
		OtherHolder:  func() string { return "nn2" },
		Written:      func(context.Context, string) (int64, error) { return 700, nil },
	}, func(event failover.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if fitness, ok := event.(failover.Fitness); ok {
			r.fitness = &fitness
		} else {
			r.progress = event.(failover.ProgressSeen)
		}
	})
	go r.Run(t.Context())
	return r
}

func (r *rig) TransactionID(context.Context) (int64, error) { return 100, nil }
func (r *rig) InSafeMode(context.Context) (bool, error)     { return false, nil }
func (r *rig) LiveDataNodes(context.Context) (int, error)   { return 3, nil }
func (r *rig) TotalBlocks(context.Context) (int64, error)   { return 9, nil }

func (r *rig) NamespaceInfo(ctx context.Context) (namenode.NamespaceInfo, error) {
	r.mu.Lock()
	held := r.lockHeld
	r.mu.Unlock()
	if held {
		<-ctx.Done()
	}
	return namenode.NamespaceInfo{ClusterID: "c"}, ctx.Err()
}

func (r *rig) NameDirStatuses(context.Context) (namenode.NameDirStatuses, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dirs, r.webErr
}

// after makes a change, and gives every poll the time to notice.
func (r *rig) after(change func()) failover.Faults {
	r.mu.Lock()
	change()
	r.mu.Unlock()
	time.Sleep(storageInterval)
	synctest.Wait()
	return r.fitness.Faults
}

func (r *rig) probed(process string) {
	r.NoteProbe(failover.NameNodeSeen{Process: process, Role: failover.Standby}, false)
	synctest.Wait()
}

func TestANewNameNodeIsUncheckedUntilItHasAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sharedDir)
		r.NoteLog(Log{LastTxid: 500, Segment: 400})
		r.NoteProbe(failover.NameNodeSeen{Process: "1:1", Role: failover.Starting}, false)
		if faults := r.after(func() {}); !faults.PositionUnknown || faults.StoragePending.None() {
			t.Errorf("while it starts: %+v", faults)
		}
		r.probed("1:1")
		if *r.fitness != (failover.Fitness{Backlog: 400, Segment: 400}) || r.progress != (failover.ProgressSeen{Applied: 100, Written: 500}) {
			t.Errorf("as a standby: %+v, %+v", r.fitness, r.progress)
		}
	})
}

func TestOnlyARestartMakesUpForADroppedDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sharedDir)
		r.probed("1:1")
		drop := func() { r.dirs.Active, r.dirs.Failed = r.dirs.Failed, r.dirs.Active }
		if faults := r.after(drop); faults.Dropped.None() {
			t.Errorf("dropped: %+v", faults)
		}
		if faults := r.after(drop); faults.Dropped.None() || r.CheckSharedDirInUse(t.Context()).Code != failover.CodeEditsDropped {
			t.Errorf("listed again: %+v", faults)
		}
		r.probed("2:2")
		if faults := r.after(func() {}); faults != (failover.Faults{}) {
			t.Errorf("restarted: %+v", faults)
		}
	})
}

func TestNoEarlierAnswerStandsInForTheWebServers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sharedDir)
		r.probed("1:1")
		if faults := r.after(func() { r.webErr = errors.New("no answer") }); faults.StoragePending.None() || !faults.Dropped.None() {
			t.Errorf("silent: %+v", faults)
		}
		byItsTarget := func() { r.webErr, r.dirs.Active = nil, map[string]string{"/mounted/edits/": "EDITS"} }
		if faults := r.after(byItsTarget); faults != (failover.Faults{}) {
			t.Errorf("listed by the target of its link: %+v", faults)
		}
	})
}

func TestAHeldLockIsReportedAndHoldsUpNoOtherQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		r.after(func() { r.fitness, r.lockHeld = &failover.Fitness{}, true })
		r.probed("1:1")
		time.Sleep(lockPatience)
		synctest.Wait()
		if facts := r.Facts(); !facts.LockStuck || facts.LiveDataNodes != 3 || facts.Backlog() != 600 {
			t.Errorf("got %+v", facts)
		}
	})
}

// The machine begins unchecked, so it must be told even that nothing is wrong.
func TestANodeWithNothingToReportIsReportedFit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		r.NoteProbe(failover.NameNodeSeen{Role: failover.Starting}, false)
		if r.fitness == nil || *r.fitness != (failover.Fitness{}) {
			t.Errorf("got %+v", r.fitness)
		}
	})
}
