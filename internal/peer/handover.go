package peer

import (
	"context"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/hadoop/ha"
)

// Connect opens the connection that a demotion will use, and posts PeerConnected.
func (g *Group) Connect(ctx context.Context, a failover.ConnectPeer) {
	ctx, cancel := context.WithTimeout(ctx, a.Within)
	defer cancel()
	_, _ = g.peers[a.Node].Service.Connect(ctx) // The demotion dials again, and reports the error.
	g.post(failover.PeerConnected{Request: a.Request})
}

// Written is the last txid that a peer's NameNode has assigned.
func (g *Group) Written(ctx context.Context, node string) (int64, error) {
	return g.peers[node].NameNode.TransactionID(ctx)
}

// MeasureBacklog asks both NameNodes for their txids, and posts BacklogMeasured.
func (g *Group) MeasureBacklog(ctx context.Context, a failover.MeasureBacklog) {
	asking, cancel := context.WithTimeout(ctx, a.Within)
	defer cancel()
	var applied int64
	written, err := g.Written(asking, a.Node)
	if err == nil {
		applied, err = g.config.Applied(ctx)
	}
	g.post(failover.BacklogMeasured{Request: a.Request, Written: written, Applied: applied, OK: err == nil})
}

// RollLog has a peer's NameNode begin a segment, and posts LogRolled.
func (g *Group) RollLog(ctx context.Context, a failover.RollLog) {
	log := g.config.Log
	if a.Purpose == failover.BeginCatchingUp {
		codes.CatchingUp.Log(log, "letting the NameNode catch up before the handover", "backlog", a.Backlog)
	}
	ctx, cancel := context.WithTimeout(ctx, a.Within)
	defer cancel()
	segment, err := g.peers[a.Node].NameNode.RollEdits(ctx)
	switch {
	case a.Purpose == failover.BoundBacklog && err != nil:
		log.Warn("could not roll the edit log of "+a.Node, "error", err)
	case a.Purpose == failover.BoundBacklog:
		codes.Rolled.Log(log, "rolled the edit log of "+a.Node+" to bound the backlog", "backlog", a.Backlog)
	}
	g.post(failover.LogRolled{Request: a.Request, Segment: segment, OK: err == nil})
}

// Cede sends cedeActive to a peer's controller, and posts PeerCeded.
func (g *Group) Cede(ctx context.Context, a failover.CedePeer) {
	ctx, cancel := context.WithTimeout(ctx, a.Within)
	defer cancel()
	if err := ha.NewZKFC(g.peers[a.Node].ZKFC).CedeActive(ctx, int32(a.For.Milliseconds())); err != nil {
		g.config.Log.Warn(a.Node+" did not answer cedeActive", "error", err)
	}
	g.post(failover.PeerCeded{Request: a.Request})
}
