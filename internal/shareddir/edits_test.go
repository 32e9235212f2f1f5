package shareddir

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"

	"zkfc/failover"
	"zkfc/internal/inspect"
	"zkfc/sharededits"
	"zkfc/sharededits/editstest"
)

// standby has read the log up to txid 10.
type standby struct {
	storage failover.Reason
	log     atomic.Pointer[inspect.Log]
}

func (s *standby) CheckSharedDirInUse(context.Context) failover.Reason { return s.storage }
func (s *standby) NoteLog(log inspect.Log)                             { s.log.Store(&log) }

func (s *standby) Facts() inspect.Facts {
	return inspect.Facts{Role: failover.Standby, Txid: 10, TxidKnown: true, Identity: &sharededits.Identity{
		NamespaceID: editstest.NamespaceID, ClusterID: editstest.ClusterID, BlockPoolID: editstest.BlockPoolID, LayoutVersion: editstest.Layout,
	}}
}

// startEdits returns the worker, and a function that has it prepare the log and gives its answer.
func startEdits(t *testing.T, dir editstest.Dir, nameNode *standby, overtaken error) (*Edits, func(mayRepair bool) failover.EditsPrepared) {
	events := make(chan failover.Event, 1)
	e := NewEdits(EditsConfig{
		Dir: dir.Root, Inspector: nameNode, Log: slog.New(slog.DiscardHandler),
		StillHighest: func(uint64, []string) error { return overtaken },
	}, func(event failover.Event) { events <- event })
	ended := make(chan struct{})
	go func() { e.Run(t.Context()); close(ended) }()
	t.Cleanup(func() { <-ended })
	return e, func(mayRepair bool) failover.EditsPrepared {
		e.Prepare(t.Context(), failover.PrepareEdits{Epoch: 7, MayRepair: mayRepair})
		return (<-events).(failover.EditsPrepared)
	}
}

func TestASoundLogIsNoUseToANameNodeThatHasDroppedIt(t *testing.T) {
	dir := editstest.NewDir(t)
	dir.Finalized(1, 10)
	dir.InProgress(11, 15)
	for _, storage := range []failover.Reason{{}, failover.Because(failover.CodeEditsDropped, "dropped")} {
		nameNode := &standby{storage: storage}
		e, prepare := startEdits(t, dir, nameNode, nil)
		e.Poll(t.Context())
		if log := nameNode.log.Load(); log == nil || *log != (inspect.Log{LastTxid: 15, Segment: 11}) {
			t.Errorf("the poll showed %+v", log)
		}
		want := failover.EditsPrepared{Applied: 10, End: failover.LogEnd{LastTxid: 15, Segment: 11}, Blocker: storage}
		if got := prepare(false); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestOnlyTheHighestHeldTermRepairsTheLog(t *testing.T) {
	dir := editstest.NewDir(t)
	dir.Finalized(1, 10)
	empty := editstest.InProgressName(11)
	dir.Write(empty, nil)

	_, prepare := startEdits(t, dir, &standby{}, errors.New("nn2 has begun epoch 8"))
	if got := prepare(false); !got.NeedsRepair {
		t.Errorf("before the term is held: %+v", got)
	}
	if got := prepare(true); got.Blocker.None() || len(dir.Read(empty)) > 0 {
		t.Errorf("after a later term has begun: %+v", got)
	}
	_, prepare = startEdits(t, dir, &standby{}, nil)
	if got := prepare(true); !got.Blocker.None() || got.End.LastTxid != 11 {
		t.Errorf("as the highest: %+v", got)
	}
}
