package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/inspect"
	"zkfc/internal/process"
	"zkfc/internal/wait"
	"zkfc/sharededits"
)

const (
	followInterval = 500 * time.Millisecond
	// copyShare leaves most of a promotion's time for reading the copy back, and for the rest of the log.
	copyShare = 4
)

var errRepairNotAllowed = errors.New("the term is not held yet")

// editsWorker runs the Follower on one goroutine, which a hung mount may hold for good.
type editsWorker struct {
	d        *Daemon
	follower *sharededits.Follower
	jobs     chan func()
	wake     chan struct{}

	announced int64  // The newest segment that a peer has told of; only the ZooKeeper watch uses it.
	complaint string // The last failure logged.
}

func newEditsWorker(d *Daemon) *editsWorker {
	return &editsWorker{
		d: d, follower: sharededits.NewFollower(d.local.Journal.Dir, d.local.Edits.EditsDirs),
		jobs: make(chan func()), wake: make(chan struct{}, 1),
	}
}

func (w *editsWorker) run(ctx context.Context) {
	defer w.follower.Close()
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		select {
		case job := <-w.jobs:
			job()
		case <-ticker.C:
			w.follow()
		case <-w.wake:
			w.follow()
		case <-ctx.Done():
			return
		}
	}
}

// noteSegments looks at once at a segment that a peer has begun, to recall its NFS delegation while that peer lives.
func (w *editsWorker) noteSegments(view failover.View) {
	for node, member := range view.Members {
		if node != w.d.config.Node && member.Value.Segment > w.announced {
			w.announced = member.Value.Segment
			wait.Nudge(w.wake)
		}
	}
}

// onWorker runs a job there, and gives up waiting when ctx ends.
func onWorker[T any](ctx context.Context, w *editsWorker, job func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	select {
	case w.jobs <- func() { value, err := job(); done <- result{value, err} }:
	case <-ctx.Done():
	}
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, fmt.Errorf("the shared directory did not answer: %w", ipc.Explain(ctx, ctx.Err()))
	}
}

func (w *editsWorker) poll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, inspect.Timeout)
	defer cancel()
	_, _ = onWorker(ctx, w, func() (any, error) { w.follow(); return nil, nil }) // A hung mount shows through the slots.
}

func (w *editsWorker) follow() {
	applied := sharededits.UnknownTxID
	if f := w.d.inspector.Facts(); f.TxidKnown && f.Role != "" {
		applied = f.Txid
	}
	status, err := w.follower.Poll(applied)
	if w.complain(errors.Join(err, status.RecallErr, status.BlockErr)); err != nil {
		return
	}
	log := inspect.Log{LastTxid: status.LastTxID, Segment: status.SegmentFirstTxID}
	if status.Problem != nil {
		log.Damage = reasonOf(status.Problem)
	}
	if status.RecallErr != nil {
		log.Recall = status.RecallErr.Error()
	}
	if !log.Damage.None() && log.Damage.Code != w.d.inspector.Facts().Log.Damage.Code {
		w.d.log.Error(log.Damage.Sentence, "code", log.Damage.Code)
	}
	w.d.inspector.NoteLog(log)
}

func (w *editsWorker) complain(err error) {
	complaint := ""
	if err != nil {
		complaint = err.Error()
	}
	if complaint != w.complaint && err != nil {
		w.d.log.Warn("following the shared edits failed", "error", err)
	}
	w.complaint = complaint
}

func reasonOf(err error) failover.Reason {
	var problem *sharededits.Problem
	if !errors.As(err, &problem) {
		return failover.Because(failover.CodeSharedDirLost, "the shared edits cannot be verified: %v", err)
	}
	code := failover.CodeEditsDamaged
	switch problem.Code {
	case sharededits.CodeUnformatted:
		code = failover.CodeSharedDirLost
	case sharededits.CodeNotFenced:
		code = codes.EditsNotFenced
	case sharededits.CodeStillWriting:
		code = failover.CodeEditsGrowing
	case sharededits.CodeLocalDiverged, sharededits.CodeLocalDamaged, sharededits.CodeNameNodeAhead:
		code = failover.CodeEditsDiverged
	}
	return failover.Reason{Code: code, Sentence: problem.Error()}
}

func (w *editsWorker) prepare(ctx context.Context, a failover.PrepareEdits) failover.EditsPrepared {
	limit := w.d.timeouts().NewActive
	ctx, cancel := limit.Context(ctx)
	defer cancel()
	storage := make(chan failover.Reason, 1)
	go func() { storage <- w.d.inspector.CheckSharedDirInUse(ctx) }()
	f := w.d.inspector.Facts()
	result := failover.EditsPrepared{Term: a.Term, Applied: f.Txid}
	if !f.TxidKnown || f.Identity == nil {
		result.Blocker = failover.Because(failover.CodeUnchecked, "the NameNode has just restarted")
		return result
	}
	storageVerdict := sync.OnceValue(func() failover.Reason { return <-storage })
	// A fence ends a suspended NameNode that could otherwise resume, so it is only for a takeover that can go ahead.
	if a.WriterMayWake && a.MayRepair && !storageVerdict().None() {
		result.Blocker = storageVerdict()
		return result
	}
	request := sharededits.Request{
		Applied: f.Txid, Epoch: int64(a.Epoch), Settle: a.Settle, WriterMayWake: a.WriterMayWake,
		Identity: *f.Identity, CopyBudget: limit.Duration / copyShare,
		StillMine: func() error {
			if !a.MayRepair {
				return errRepairNotAllowed
			}
			return errors.Join(ctx.Err(), w.d.slots.stillHighest(a.Epoch, a.AssumedFenced))
		},
	}
	prepared, err := onWorker(ctx, w, func() (sharededits.Prepared, error) { return w.follower.Prepare(request) })
	for _, repair := range prepared.Repairs {
		codes.EditsRepaired.Log(w.d.log, "repaired the shared edits: "+repair.String())
	}
	if prepared.Fenced != "" {
		codes.EditsFenced.Log(w.d.log, "replaced "+prepared.Fenced+" with a copy, so that the old active cannot write to it")
	}
	switch {
	case errors.Is(err, errRepairNotAllowed):
		result.NeedsRepair = true
	case err != nil:
		result.Blocker = reasonOf(err)
	default:
		result.End = failover.LogEnd{LastTxid: prepared.LastTxID, Segment: prepared.Segment}
		result.Blocker = storageVerdict()
	}
	return result
}

func (w *editsWorker) confirm(ctx context.Context, a failover.ConfirmReplay) failover.ReplayConfirmed {
	_, err := onWorker(ctx, w, func() (any, error) {
		return nil, w.follower.Confirm(sharededits.End{LastTxID: a.End.LastTxid, Segment: a.End.Segment})
	})
	wait.Nudge(w.wake) // Standbys are to hear of the new segment.
	var problem *sharededits.Problem
	switch {
	case err == nil:
		return failover.ReplayConfirmed{Term: a.Term, Outcome: failover.Done}
	case errors.As(err, &problem):
		return failover.ReplayConfirmed{Term: a.Term, Outcome: failover.Refused, Problem: err.Error()}
	}
	return failover.ReplayConfirmed{Term: a.Term, Outcome: failover.Unknown, Problem: err.Error()}
}

func (w *editsWorker) checkWriter(ctx context.Context, a failover.CheckWriter) failover.WriterChecked {
	still, err := onWorker(ctx, w, func() (bool, error) {
		still, err := w.follower.StillWriter(process.Named(a.Process).PID)
		w.complain(err)
		return still, err
	})
	switch {
	case err != nil:
		return failover.WriterChecked{Outcome: failover.Unknown}
	case still:
		return failover.WriterChecked{Outcome: failover.Done}
	}
	return failover.WriterChecked{Outcome: failover.Refused}
}
