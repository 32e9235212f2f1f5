package peer

import (
	"context"

	"zkfc/failover"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/localnode"
	"zkfc/internal/wait"
)

// Probe asks a peer's controller and its NameNode at once, and posts PeerProbed.
func (g *Group) Probe(ctx context.Context, a failover.ProbePeer) {
	p := g.peers[a.Node]
	answer := p.askNameNode(ctx, g.config.HealthRPC)
	ctx, cancel := context.WithTimeout(ctx, g.config.ProbeTimeout)
	defer cancel()
	member, err := control.NewClient(p.Controller).Ping(ctx)
	var result failover.PeerProbed
	select {
	case result = <-answer: // It counts even if a silent controller has used up the time.
	default:
		select {
		case result = <-answer:
		case <-ctx.Done():
		}
	}
	result.Node, result.Apache = a.Node, control.IsApache(err)
	p.isApache.Store(result.Apache)
	if err == nil {
		result.Member = &member
	}
	g.post(result)
}

// askNameNode keeps at most one call waiting there. A NameNode that is busy or stuck
// holds a handler for each, and has only ten. While one waits, the node counts as silent.
func (p *peer) askNameNode(ctx context.Context, limit wait.Timeout) <-chan failover.PeerProbed {
	if p.asking.Swap(true) {
		return nil
	}
	answer := make(chan failover.PeerProbed, 1)
	go func() {
		ctx, cancel := limit.Context(ctx)
		defer cancel()
		service := ha.NewService(p.Probes)
		status, err := service.GetServiceStatus(ctx)
		result := failover.PeerProbed{NameNode: localnode.RoleOf(status, err)}
		if ipc.IsRefused(err) {
			result.NameNode = failover.Gone
		}
		// Health matters only under Apache's controller, whose own monitorHealth runs the same risk on a hung mount.
		if result.NameNode == failover.Standby && p.isApache.Load() {
			result.Healthy = service.MonitorHealth(ctx) == nil
		}
		p.asking.Store(false)
		answer <- result
	}()
	return answer
}

// AskRole asks a NameNode over a new connection, and posts RoleTold.
func (g *Group) AskRole(ctx context.Context, a failover.AskRole) {
	client := g.config.Visit(a.Node, a.Address)
	defer client.Close()
	ctx, cancelAll := context.WithTimeout(ctx, a.Within)
	defer cancelAll()
	ctx, cancel := g.config.GracefulFence.Context(ctx)
	defer cancel()
	status, err := ha.NewService(client).GetServiceStatus(ctx)
	told := failover.RoleTold{Request: a.Request}
	switch {
	case err == nil:
		told.Role = localnode.RoleOf(status, nil)
	case ipc.IsRefused(err):
		told.Role = failover.Gone
	default:
		told.Problem = err.Error()
	}
	g.post(told)
}
