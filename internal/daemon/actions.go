package daemon

import (
	"context"
	"fmt"

	"zkfc/failover"
)

// start hands an action to its adapter, which posts the answer. It runs on the loop,
// so whatever may block gets a goroutine of its own.
func (d *Daemon) start(ctx context.Context, action failover.Action) {
	switch a := action.(type) {
	case failover.Commit:
		go d.election.Commit(ctx, a)
	case failover.RemoveBreadcrumb:
		go d.election.RemoveBreadcrumb(ctx, a)
	case failover.Report:
		d.history.Record(a.Transition)

	case failover.Promote:
		go d.namenode.Promote(ctx, a)
	case failover.Demote:
		go d.namenode.Demote(ctx, a)
	case failover.Kill:
		d.namenode.Kill(a)
	case failover.Thaw:
		d.namenode.Thaw(a)

	case failover.ProbePeer:
		go d.peers.Probe(ctx, a)
	case failover.DemotePeer:
		go d.peers.Demote(ctx, a)
	case failover.Fence:
		d.peers.StartFence(ctx, a)
	case failover.CancelFences:
		d.peers.CancelFences(a)
	case failover.ConnectPeer:
		go d.peers.Connect(ctx, a)
	case failover.MeasureBacklog:
		go d.peers.MeasureBacklog(ctx, a)
	case failover.RollLog:
		go d.peers.RollLog(ctx, a)
	case failover.CedePeer:
		go d.peers.Cede(ctx, a)
	case failover.AskRole:
		go d.peers.AskRole(ctx, a)

	case failover.SyncSlots:
		d.slots.StartSync(a)
	case failover.PrepareEdits:
		go d.edits.Prepare(ctx, a)
	case failover.ConfirmReplay:
		go d.edits.Confirm(ctx, a)
	case failover.CheckWriter:
		go d.edits.CheckWriter(ctx, a)

	case failover.ArmGuard:
		d.guardLink.Arm(a)
	case failover.Resume:
		d.guardLink.Resume(a)
	case failover.DisarmGuard:
		d.guardLink.Disarm(a)

	default:
		panic(fmt.Sprintf("no driver for %T", action))
	}
}
