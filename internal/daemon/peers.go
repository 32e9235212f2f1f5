package daemon

import (
	"context"
	"sync"
	"sync/atomic"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/connect"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/settings"
)

// peer holds the clients for another node. Each dials at first use and then stays connected.
type peer struct {
	node       *settings.Node
	controller *ipc.Client
	zkfc       *ipc.Client
	probes     *ipc.Client // Apart from service, since a probe that times out drops its connection.
	service    *ipc.Client
	namenode   *namenode.Client
	fencer     *connect.Fencer

	isApache atomic.Bool
	asking   atomic.Bool // A probe of the NameNode has not returned yet.
}

func newPeer(connector *connect.Connector, node *settings.Node) (*peer, error) {
	fencer, err := connector.Fencer(node)
	return &peer{
		node: node, fencer: fencer, namenode: connector.NameNode(node),
		controller: connector.Controller(node, control.Protocol), zkfc: connector.Controller(node, ha.ZKFCProtocol),
		probes: connector.Service(node, ha.ServiceProtocol), service: connector.Service(node, ha.ServiceProtocol),
	}, err
}

// connectAhead logs in to the NameNode while it still serves, so that its demotion pays for no handshake.
func (p *peer) connectAhead(ctx context.Context) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(ctx, holderPatience)
		defer cancel()
		_, _ = p.service.Connect(ctx) // The demotion dials again, and reports the error.
	}()
	return done
}

func (d *Daemon) probePeer(ctx context.Context, p *peer) failover.PeerProbed {
	answer := p.askNameNode(ctx, d.timeouts().HealthRPC)
	ctx, cancel := context.WithTimeout(ctx, d.config.ProbeTimeout())
	defer cancel()
	member, err := control.NewClient(p.controller).Ping(ctx)
	var result failover.PeerProbed
	select {
	case result = <-answer:
	default:
		select {
		case result = <-answer:
		case <-ctx.Done():
		}
	}
	result.Node, result.Apache = p.node.ID, control.IsApache(err)
	p.isApache.Store(result.Apache)
	if err == nil {
		result.Member = &member
	}
	return result
}

// askNameNode keeps at most one call waiting there. A NameNode that is busy or stuck
// holds a handler for each, and has only ten. While one waits, the node counts as silent.
func (p *peer) askNameNode(ctx context.Context, limit settings.Timeout) <-chan failover.PeerProbed {
	if p.asking.Swap(true) {
		return nil
	}
	answer := make(chan failover.PeerProbed, 1)
	go func() {
		ctx, cancel := limit.Context(ctx)
		defer cancel()
		service := ha.NewService(p.probes)
		status, err := service.GetServiceStatus(ctx)
		result := failover.PeerProbed{NameNode: roleOf(status, err)}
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

func (d *Daemon) demotePeer(ctx context.Context, a failover.DemotePeer) failover.PeerDemoted {
	ctx, cancel := d.timeouts().GracefulFence.Context(ctx)
	defer cancel()
	service := ha.NewService(d.peers[a.Node].service)
	err := service.TransitionToStandby(ctx, ha.ByZKFC)
	if ipc.IsRemote(err, ipc.ClassAccessControl) {
		// An observer refuses the call, and is as far from active as a standby.
		if status, statusErr := service.GetServiceStatus(ctx); statusErr == nil && status.State == ha.Observer {
			err = nil
		}
	}
	if err != nil {
		d.log.Warn(a.Node+" did not step down", "error", err)
	}
	return failover.PeerDemoted{Term: a.Term, Node: a.Node, OK: err == nil}
}

// fencers are the fencing methods that are running.
type fencers struct {
	running sync.WaitGroup
	// Only the loop uses these.
	term string
	ctx  context.Context
	stop context.CancelFunc
}

func (d *Daemon) fence(ctx context.Context, a failover.Fence) {
	f := &d.fencers
	if f.term != a.Term {
		f.cancel(f.term)
		f.term = a.Term
		f.ctx, f.stop = context.WithCancel(ctx)
	}
	ctx = f.ctx
	f.running.Go(func() {
		result, err := d.peers[a.Node].fencer.Fence(ctx)
		event := failover.PeerFenced{Term: a.Term, Node: a.Node, OK: err == nil, Real: err == nil && !result.NoOp}
		if err != nil {
			event.Problem = err.Error()
			codes.FenceFailed.Log(d.log, "fencing "+a.Node+" failed", "error", err)
		}
		d.post(event)
	})
}

func (f *fencers) cancel(term string) {
	if f.term == term && f.stop != nil {
		f.stop()
	}
}

// wait keeps a cancelled fencer from outliving the daemon.
func (f *fencers) wait() { f.running.Wait() }
