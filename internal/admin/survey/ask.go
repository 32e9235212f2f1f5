package survey

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"zkfc/failover"
	"zkfc/internal/connect"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/rehearse"
	"zkfc/internal/settings"
	"zkfc/internal/wait"
)

// Depth says how much is asked.
type Depth int

const (
	// Glance asks a NameNode only where no controller of ours speaks for it.
	Glance Depth = iota
	// FirstHand asks every NameNode as well, since a controller's figures are seconds old.
	FirstHand
	// Rehearsed is Glance with each controller's rehearsal.
	Rehearsed
)

// Take surveys the nameservices, and returns within limit with what it has.
func Take(ctx context.Context, connector *connect.Connector, limit wait.Timeout, depth Depth, nameservices ...*settings.Nameservice) []*Nameservice {
	rehearsing, cancel := wait.Timeout{Key: limit.Key, Duration: limit.Duration + rehearse.Budget}.Context(ctx)
	defer cancel()
	ctx, cancel = limit.Context(ctx)
	defer cancel()
	var all sync.WaitGroup
	views := make([]*Nameservice, len(nameservices))
	for i, ns := range nameservices {
		views[i] = &Nameservice{ID: ns.ID, Settings: ns, Automatic: ns.AutomaticFailover}
		for _, configured := range ns.Nodes {
			node := &Node{ID: configured.ID, Address: configured.RPC.String(), Settings: configured, Role: Unknown, Controller: NotUsed}
			views[i].Nodes = append(views[i].Nodes, node)
			all.Go(func() {
				node.ask(ctx, connector, depth)
				if depth == Rehearsed && node.Controller == Ours {
					node.rehearse(rehearsing, connector)
				}
			})
		}
	}
	all.Wait()
	for _, view := range views {
		view.Judge()
	}
	return views
}

// HeadStart fires once a first choice has used so much of ctx's time that the second must begin.
func HeadStart(ctx context.Context) <-chan time.Time {
	deadline, ok := ctx.Deadline()
	if !ok {
		return nil
	}
	return time.After(time.Until(deadline) / 4)
}

func (n *Node) ask(ctx context.Context, connector *connect.Connector, depth Depth) {
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		if n.Settings.Nameservice.AutomaticFailover {
			n.askController(ctx, connector)
		}
	}()
	if depth != FirstHand {
		select {
		case <-answered:
			if n.Controller == Ours {
				n.adoptStatus()
				return
			}
		case <-HeadStart(ctx):
		}
	}
	directCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	direct := make(chan Node, 1)
	go func() { direct <- askNameNode(directCtx, connector, n.Settings, depth) }()
	<-answered
	if n.Status != nil {
		n.adoptStatus()
	}
	if n.Controller != Ours || depth == FirstHand {
		n.adoptDirect(<-direct)
	}
}

func (n *Node) askController(ctx context.Context, connector *connect.Connector) {
	rpc := connector.Controller(n.Settings, control.Protocol)
	defer rpc.Close()
	client := control.NewClient(rpc)
	status, err := client.Status(ctx)
	if err != nil {
		n.Controller, n.ControllerProblem = classify(err, n.Settings.ZKFC)
		return
	}
	if ns := n.Settings.Nameservice.ID; status.Node != n.ID || status.Nameservice != ns {
		n.Controller = Failed
		n.ControllerProblem = fmt.Sprintf("is not at %s: that of %s in %s answers there", n.Settings.ZKFC, status.Node, status.Nameservice)
		return
	}
	n.Controller, n.Status = Ours, &status
	if _, err := client.Ping(ctx); err != nil {
		n.Controller, n.ControllerProblem = Stuck, "gives its status, but its control loop "+describe(err, n.Settings.ZKFC)
	}
}

func (n *Node) rehearse(ctx context.Context, connector *connect.Connector) {
	rpc := connector.Controller(n.Settings, control.Protocol)
	defer rpc.Close()
	if rehearsal, err := control.NewClient(rpc).Rehearse(ctx); err == nil {
		n.Rehearsal = &rehearsal
	} else {
		n.ControllerProblem = describe(err, n.Settings.ZKFC)
	}
}

// classify says what a failed call to a controller shows, with the end of a sentence about it.
func classify(err error, address settings.Address) (Controller, string) {
	switch {
	case control.IsApache(err):
		return Apache, ""
	case ipc.IsRefused(err):
		return Down, describe(err, address)
	case errors.Is(err, context.DeadlineExceeded):
		return Silent, describe(err, address)
	}
	return Failed, describe(err, address)
}

// describe ends a sentence about a server that could not be asked.
func describe(err error, address settings.Address) string {
	if timeout, ok := errors.AsType[*wait.TimeoutError](err); ok {
		return fmt.Sprintf("does not answer at %s within %s (%s)", address, timeout.Limit.Duration, timeout.Limit.Key)
	}
	if ipc.IsRefused(err) {
		return fmt.Sprintf("is not running: nothing listens at %s", address)
	}
	return fmt.Sprintf("cannot be asked: %v", err)
}

func (n *Node) adoptStatus() {
	own := n.Status.NameNode
	n.Problem = own.Problem
	n.Role = own.Role
	if n.Status.Lease.Suspended {
		n.Role = Suspended
	}
	if n.Role == Unknown || n.Role == failover.Starting || n.Role == failover.Gone {
		return // It has given no figures.
	}
	n.Txid, n.SafeMode, n.LiveDataNodes, n.Blocks = &own.Txid, &own.SafeMode, &own.LiveDataNodes, &own.Blocks
	if n.Role != failover.Active {
		n.Backlog = &n.Status.Edits.Backlog
	}
}

// adoptDirect lays a NameNode's own answers over its controller's.
func (n *Node) adoptDirect(direct Node) {
	if direct.Role == Unknown && n.Controller == Ours {
		return
	}
	n.Role = direct.Role
	if n.Controller != Ours || direct.Role == failover.Gone {
		n.Problem = direct.Problem
	}
	overlay(&n.Txid, direct.Txid)
	overlay(&n.SafeMode, direct.SafeMode)
	overlay(&n.LiveDataNodes, direct.LiveDataNodes)
	overlay(&n.Blocks, direct.Blocks)
}

func overlay[T any](old **T, fresh *T) {
	if fresh != nil {
		*old = fresh
	}
}

// known drops a figure that could not be had: most need a superuser, and the role does not.
func known[T any](value T, err error) *T {
	if err != nil {
		return nil
	}
	return &value
}

func askNameNode(ctx context.Context, connector *connect.Connector, node *settings.Node, depth Depth) (seen Node) {
	rpc := connector.Service(node, ha.ServiceProtocol)
	defer rpc.Close()
	status, err := ha.NewService(rpc).GetServiceStatus(ctx)
	if err != nil {
		seen.Role, seen.Problem = Unknown, describe(err, node.Service)
		if ipc.IsRefused(err) {
			seen.Role = failover.Gone
		}
		return seen
	}
	seen.Role = failover.Role(status.State.String())

	var all sync.WaitGroup
	client := connector.NameNode(node)
	defer client.Close()
	all.Go(func() { seen.Txid = known(client.TransactionID(ctx)) })
	all.Go(func() { seen.SafeMode = known(client.InSafeMode(ctx)) })
	// monitorHealth is left to controllers: stuck on a hung mount, it would block every transition.
	if depth == FirstHand {
		if jmx, err := connector.JMX(node); err == nil {
			defer jmx.Close()
			all.Go(func() { seen.LiveDataNodes = known(jmx.LiveDataNodes(ctx)) })
			all.Go(func() { seen.Blocks = known(jmx.TotalBlocks(ctx)) })
		}
	}
	all.Wait()
	return seen
}
