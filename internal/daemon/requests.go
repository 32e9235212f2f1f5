package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/status"
)

// noLimit stands in for a timeout that has been turned off.
const noLimit = 24 * time.Hour

// Ping returns this node's heartbeat, from the loop itself.
func (d *Daemon) Ping(ctx context.Context) (failover.Member, error) { return d.loop.ping(ctx) }

// ChangePolicy pauses, drains or resumes.
func (d *Daemon) ChangePolicy(ctx context.Context, by string, change status.PolicyChange) (status.Policy, error) {
	return d.election.ChangePolicy(ctx, by, change)
}

// CedeActive steps down and stays out of the election, as Apache's controller asks.
func (d *Daemon) CedeActive(ctx context.Context, caller ipc.Caller, millis int32) error {
	request, answer := d.loop.replies.expect()
	cede := failover.Cede{Request: request, By: control.CallerName(caller)}
	if millis > 0 {
		cede.Until = d.loop.now().Add(time.Duration(millis) * time.Millisecond)
	}
	d.loop.post(cede)
	_, err := await[failover.Reply](ctx, answer)
	return err
}

// GracefulFailover is Apache's haadmin -failover.
func (d *Daemon) GracefulFailover(ctx context.Context, caller ipc.Caller) error {
	// Apache's haadmin waits for the new-active timeout; a quarter is left for the handover.
	request := control.TakeOverRequest{CatchUp: d.timeouts().NewActive.Duration * 3 / 4}
	result, err := d.TakeOver(ctx, control.CallerName(caller), request)
	if err == nil && !result.Refusal.None() {
		err = fmt.Errorf("%s cannot be the failover target: %s", d.local.Self.ID, result.Refusal.Sentence)
	}
	return err
}

// TakeOver makes this node's NameNode the active.
func (d *Daemon) TakeOver(ctx context.Context, by string, request control.TakeOverRequest) (control.TakeOverResult, error) {
	if !d.loop.status().Serving {
		codes.TakingOver.Log(d.log, "asked to take over", "by", by, "assume_fenced", request.AssumeFenced)
		d.refresh(ctx)
	}
	before, _ := d.history.Totals()
	id, answer := d.loop.replies.expect()
	d.loop.post(failover.PlanFailover{Request: id, By: by, AssumeFenced: request.AssumeFenced, CatchUp: request.CatchUp})
	reply, err := await[failover.Reply](ctx, answer)
	result := control.TakeOverResult{Refusal: reply.Refusal}
	after, _ := d.history.Totals()
	if after != before && reply.Refusal.None() {
		result.Takeover = after
	}
	return result, err
}

// refresh has whatever would stop a promotion show now, while the active still serves.
// What it finds is posted before it returns, so the machine hears of that before the request.
func (d *Daemon) refresh(ctx context.Context) {
	if d.config.FileJournal {
		d.inspector.CheckSharedDirInUse(ctx)
		_, _ = d.inspector.ReadTxid(ctx) // The last known txid will do.
		d.edits.Poll(ctx)
	}
}

// RepairBreadcrumb removes a breadcrumb that names no usable node, if the machine finds that safe.
func (d *Daemon) RepairBreadcrumb(ctx context.Context, by string) (string, error) {
	limit := d.timeouts().CLICheck
	repair := failover.RepairBreadcrumb{By: by, Until: d.loop.now().Add(cmp.Or(max(limit.Duration, 0), noLimit))}
	reading, cancel := limit.Context(ctx)
	defer cancel()
	crumb, address, err := d.election.ReadBreadcrumb(reading)
	if err != nil {
		return "", err
	}
	id, answer := d.loop.replies.expect()
	repair.Request, repair.Crumb, repair.Address = id, crumb, address
	d.loop.post(repair)
	ended, err := await[failover.RepairEnded](ctx, answer)
	if err == nil && !ended.OK {
		return "", errors.New(ended.Sentence)
	}
	return ended.Sentence, err
}
