package shareddir

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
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

// Inspector is the part of an *inspect.Inspector that knows the NameNode, and keeps what is found here.
type Inspector interface {
	Facts() inspect.Facts
	CheckSharedDirInUse(context.Context) failover.Reason
	NoteLog(inspect.Log)
}

// EditsConfig says which log to follow, and for whom.
type EditsConfig struct {
	Dir       string   // The shared edits directory.
	LocalDirs []string // The NameNode's own.
	Node      string
	NewActive wait.Timeout

	Inspector Inspector
	// StillHighest fails once a later term may have begun. It is asked before each repair.
	StillHighest func(epoch uint64, assumedFenced []string) error
	Log          *slog.Logger
}

// Edits follows and verifies the edit log.
type Edits struct {
	config   EditsConfig
	post     func(failover.Event)
	follower *sharededits.Follower
	jobs     chan func()
	wake     chan struct{}

	announced int64  // The newest segment that a peer has told of; only the ZooKeeper watch uses it.
	complaint string // The last failure logged.
}

// NewEdits does not touch the directory.
func NewEdits(config EditsConfig, post func(failover.Event)) *Edits {
	return &Edits{
		config: config, post: post, follower: sharededits.NewFollower(config.Dir, config.LocalDirs),
		jobs: make(chan func()), wake: make(chan struct{}, 1),
	}
}

// Run follows the log and does every other job there, until ctx ends.
func (e *Edits) Run(ctx context.Context) {
	defer e.follower.Close()
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		select {
		case job := <-e.jobs:
			job()
		case <-ticker.C:
			e.follow()
		case <-e.wake:
			e.follow()
		case <-ctx.Done():
			return
		}
	}
}

// NoteSegments looks at once at a segment that a peer has begun, to recall its NFS delegation while that peer lives.
func (e *Edits) NoteSegments(view failover.View) {
	for node, member := range view.Members {
		if node != e.config.Node && member.Value.Segment > e.announced {
			e.announced = member.Value.Segment
			wait.Nudge(e.wake)
		}
	}
}

// onWorker runs a job there, and gives up waiting when ctx ends.
func onWorker[T any](ctx context.Context, e *Edits, job func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	select {
	case e.jobs <- func() { value, err := job(); done <- result{value, err} }:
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

// Target resolves the links in the directory's path.
func (e *Edits) Target(ctx context.Context) (string, error) {
	return onWorker(ctx, e, func() (string, error) { return filepath.EvalSymlinks(e.config.Dir) })
}

// Poll looks at the log now, and returns once the inspector has the result.
func (e *Edits) Poll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, inspect.Timeout)
	defer cancel()
	_, _ = onWorker(ctx, e, func() (any, error) { e.follow(); return nil, nil }) // A hung mount shows through the slots.
}

func (e *Edits) follow() {
	applied := sharededits.UnknownTxID
	f := e.config.Inspector.Facts()
	if f.TxidKnown && f.Role != "" {
		applied = f.Txid
	}
	status, err := e.follower.Poll(applied)
	e.complain(errors.Join(err, status.RecallErr, status.BlockErr))
	if err != nil {
		return
	}
	log := inspect.Log{LastTxid: status.LastTxID, Segment: status.SegmentFirstTxID}
	if status.Problem != nil {
		log.Damage = reasonOf(status.Problem)
	}
	if status.RecallErr != nil {
		log.Recall = status.RecallErr.Error()
	}
	if !log.Damage.None() && log.Damage.Code != e.config.Inspector.Facts().Log.Damage.Code {
		e.config.Log.Error(log.Damage.Sentence, "code", log.Damage.Code)
	}
	e.config.Inspector.NoteLog(log)
}

func (e *Edits) complain(err error) {
	complaint := ""
	if err != nil {
		complaint = err.Error()
	}
	if complaint != e.complaint && err != nil {
		e.config.Log.Warn("following the shared edits failed", "error", err)
	}
	e.complaint = complaint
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

// Prepare verifies everything that the NameNode will replay, and posts EditsPrepared.
func (e *Edits) Prepare(ctx context.Context, a failover.PrepareEdits) { e.post(e.prepare(ctx, a)) }

func (e *Edits) prepare(ctx context.Context, a failover.PrepareEdits) failover.EditsPrepared {
	limit := e.config.NewActive
	ctx, cancel := limit.Context(ctx)
	defer cancel()
	storage := make(chan failover.Reason, 1)
	go func() { storage <- e.config.Inspector.CheckSharedDirInUse(ctx) }()
	f := e.config.Inspector.Facts()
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
			return errors.Join(ctx.Err(), e.config.StillHighest(a.Epoch, a.AssumedFenced))
		},
	}
	prepared, err := onWorker(ctx, e, func() (sharededits.Prepared, error) { return e.follower.Prepare(request) })
	for _, repair := range prepared.Repairs {
		codes.EditsRepaired.Log(e.config.Log, "repaired the shared edits: "+repair.String())
	}
	if prepared.Fenced != "" {
		codes.EditsFenced.Log(e.config.Log, "replaced "+prepared.Fenced+" with a copy, so that the old active cannot write to it")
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

// Confirm checks where the promoted NameNode went on from, and posts ReplayConfirmed.
func (e *Edits) Confirm(ctx context.Context, a failover.ConfirmReplay) { e.post(e.confirm(ctx, a)) }

func (e *Edits) confirm(ctx context.Context, a failover.ConfirmReplay) failover.ReplayConfirmed {
	_, err := onWorker(ctx, e, func() (any, error) {
		return nil, e.follower.Confirm(sharededits.End{LastTxID: a.End.LastTxid, Segment: a.End.Segment})
	})
	wait.Nudge(e.wake) // Standbys are to hear of the new segment.
	var problem *sharededits.Problem
	switch {
	case err == nil:
		return failover.ReplayConfirmed{Term: a.Term, Outcome: failover.Done}
	case errors.As(err, &problem):
		return failover.ReplayConfirmed{Term: a.Term, Outcome: failover.Refused, Problem: err.Error()}
	}
	return failover.ReplayConfirmed{Term: a.Term, Outcome: failover.Unknown, Problem: err.Error()}
}

// CheckWriter looks whether the NameNode's segment is still the newest, and posts WriterChecked.
func (e *Edits) CheckWriter(ctx context.Context, a failover.CheckWriter) {
	e.post(e.checkWriter(ctx, a))
}

func (e *Edits) checkWriter(ctx context.Context, a failover.CheckWriter) failover.WriterChecked {
	still, err := onWorker(ctx, e, func() (bool, error) {
		still, err := e.follower.StillWriter(process.Named(a.Process).PID)
		e.complain(err)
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
