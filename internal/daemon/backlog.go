package daemon

import (
	"context"
	"time"

	"zkfc/internal/codes"
)

const (
	catchUpPoll = 50 * time.Millisecond
	// holderPatience is how long a silent active may delay a planned failover.
	holderPatience = time.Second
)

// catchUp lets the standby load a large backlog before the active stops. No call makes
// it tail, so this keeps the open segment short until its own timer does, and takes what it can get.
func (d *Daemon) catchUp(ctx context.Context, active *peer, budget time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	var tail tailWatch
	for {
		call, cancelCall := context.WithTimeout(ctx, holderPatience)
		written, err := active.namenode.TransactionID(call)
		cancelCall()
		if err != nil {
			return // An active that does not answer is a reason to hurry.
		}
		applied, err := d.inspector.readTxid(ctx)
		if err != nil {
			return
		}
		switch tail.decide(time.Now(), written, applied) {
		case handOver:
			return
		case rollLog:
			if tail.open == 0 {
				codes.CatchingUp.Log(d.log, "letting the NameNode catch up before the handover", "backlog", written-applied)
			}
			segment, err := active.namenode.RollEdits(ctx)
			if err != nil {
				return
			}
			tail.rolled(time.Now(), segment)
		case keepWaiting:
		}
		if !pause(ctx, catchUpPoll, nil) {
			return
		}
	}
}

// boundBacklog rolls the active's log when much has been written, since a standby loads only finished segments.
func (i *inspector) boundBacklog(ctx context.Context, active *peer, applied, written int64) {
	limit := i.d.local.Edits.RollBacklog
	if limit == 0 || written-max(applied, i.rolledAt) < limit {
		return
	}
	i.rolledAt = written // Also after a failure, as in safe mode: once per limit is enough.
	if _, err := active.namenode.RollEdits(ctx); err != nil {
		i.d.log.Warn("could not roll the edit log of "+active.node.ID, "error", err)
		return
	}
	codes.Rolled.Log(i.d.log, "rolled the edit log of "+active.node.ID+" to bound the backlog", "backlog", written-applied)
}
