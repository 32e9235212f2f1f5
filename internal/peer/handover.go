package peer

import (
	"context"
	"time"

	"zkfc/internal/hadoop/ha"
)

// Connect logs in to a peer's NameNode while it still serves, so that its demotion pays for no handshake.
func (g *Group) Connect(ctx context.Context, node string) {
	_, _ = g.peers[node].Service.Connect(ctx) // The demotion dials again, and reports the error.
}

// Written is the last txid that a peer's NameNode has assigned.
func (g *Group) Written(ctx context.Context, node string) (int64, error) {
	return g.peers[node].NameNode.TransactionID(ctx)
}

// RollLog has a peer's NameNode begin a segment, and returns its first txid.
func (g *Group) RollLog(ctx context.Context, node string) (int64, error) {
	return g.peers[node].NameNode.RollEdits(ctx)
}

// Cede asks a peer's controller to stay out of the election for so long.
func (g *Group) Cede(ctx context.Context, node string, duration time.Duration) {
	if err := ha.NewZKFC(g.peers[node].ZKFC).CedeActive(ctx, int32(duration.Milliseconds())); err != nil {
		g.config.Log.Warn(node+" did not answer cedeActive", "error", err)
	}
}
