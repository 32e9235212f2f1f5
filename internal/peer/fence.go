package peer

import (
	"context"
	"sync"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
)

// Demote sends transitionToStandby to a peer's NameNode, and posts PeerDemoted.
func (g *Group) Demote(ctx context.Context, a failover.DemotePeer) {
	ctx, cancel := g.config.GracefulFence.Context(ctx)
	defer cancel()
	service := ha.NewService(g.peers[a.Node].Service)
	err := service.TransitionToStandby(ctx, ha.ByZKFC)
	if ipc.IsRemote(err, ipc.ClassAccessControl) {
		// An observer refuses the call, and is as far from active as a standby.
		status, statusErr := service.GetServiceStatus(ctx)
		if statusErr == nil && status.State == ha.Observer {
			err = nil
		}
	}
	if err != nil {
		g.config.Log.Warn(a.Node+" did not step down", "error", err)
	}
	g.post(failover.PeerDemoted{Term: a.Term, Node: a.Node, OK: err == nil})
}

// fencers are the fencing methods that are running.
type fencers struct {
	running sync.WaitGroup
	term    string
	ctx     context.Context
	stop    context.CancelFunc
}

// StartFence begins to run the fencing methods, which end in a PeerFenced. It ends those
// of any earlier term. It does not block, and shares one goroutine with CancelFences.
func (g *Group) StartFence(ctx context.Context, a failover.Fence) {
	f := &g.fencers
	if f.term != a.Term {
		g.CancelFences(failover.CancelFences{Term: f.term})
		f.term = a.Term
		f.ctx, f.stop = context.WithCancel(ctx)
	}
	ctx = f.ctx
	f.running.Go(func() {
		result, err := g.peers[a.Node].Fence(ctx)
		event := failover.PeerFenced{Term: a.Term, Node: a.Node, OK: err == nil, Real: err == nil && !result.NoOp}
		if err != nil {
			event.Problem = err.Error()
			codes.FenceFailed.Log(g.config.Log, "fencing "+a.Node+" failed", "error", err)
		}
		g.post(event)
	})
}

// CancelFences ends the methods that a term started. Each still reports back.
func (g *Group) CancelFences(a failover.CancelFences) {
	if g.fencers.term == a.Term && g.fencers.stop != nil {
		g.fencers.stop()
	}
}

// AwaitFences keeps a cancelled method from outliving the daemon.
func (g *Group) AwaitFences() { g.fencers.running.Wait() }
