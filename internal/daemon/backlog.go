package daemon

import (
	"context"
	"time"

	"zkfc/internal/codes"
	"zkfc/internal/wait"
)

const (
	catchUpPoll = 50 * time.Millisecond
	// holderPatience is how long a silent active may delay a planned failover.
	holderPatience = time.Second
)

// catchUp lets the standby load a large backlog before the active stops. No call makes
// it tail, so this keeps the open segment short until its own timer does, and takes what it can get.
func (d *Daemon) catchUp(ctx context.Context, active string, budget time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	var tail tailWatch
	for {
		call, cancelCall := context.WithTimeout(ctx, holderPatience)
		written, err := d.peers.Written(call, active)
		cancelCall()
		if err != nil {
			return // An active that does not answer is a reason to hurry.
		}
		applied, err := d.inspector.ReadTxid(ctx)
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
			segment, err := d.peers.RollLog(ctx, active)
			if err != nil {
				return
			}
			tail.rolled(time.Now(), segment)
		case keepWaiting:
		}
		if !wait.For(ctx, catchUpPoll, nil) {
			return
		}
	}
}

// boundBacklog rolls the active's log when much has been written, since a standby loads only finished segments.
func (d *Daemon) boundBacklog(ctx context.Context, active string, applied, written int64) {
	limit := d.local.Edits.RollBacklog
	if limit == 0 || written-max(applied, d.rolledAt) < limit {
		return
	}
	d.rolledAt = written // Also after a failure, as in safe mode: once per limit is enough.
	if _, err := d.peers.RollLog(ctx, active); err != nil {
		d.log.Warn("could not roll the edit log of "+active, "error", err)
		return
	}
	codes.Rolled.Log(d.log, "rolled the edit log of "+active+" to bound the backlog", "backlog", written-applied)
}
