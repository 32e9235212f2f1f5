// Package peer carries out what the failover machine wants of the other nodes:
// it probes, demotes and fences them, and prepares a planned failover with them.
package peer

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"zkfc/failover"
	"zkfc/internal/fence"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/wait"
)

// Config lists the other nodes, and says how long to wait for them.
type Config struct {
	Peers         map[string]Clients // By NameNode id.
	ProbeTimeout  time.Duration
	HealthRPC     wait.Timeout
	GracefulFence wait.Timeout

	// Applied asks this node's own NameNode how far it has read the edit log.
	Applied func(context.Context) (int64, error)
	// Visit makes a client for ha.ServiceProtocol on the NameNode of a node, which may be this one.
	// Without a node, it is for the address. The caller closes it.
	Visit func(node, address string) *ipc.Client
	Log   *slog.Logger
}

// Clients reach one node. Each dials at first use and then stays connected.
type Clients struct {
	Controller *ipc.Client // For control.Protocol.
	ZKFC       *ipc.Client // For ha.ZKFCProtocol.
	Service    *ipc.Client // For ha.ServiceProtocol.
	Probes     *ipc.Client // For the same, but apart, since a probe that times out drops its connection.
	NameNode   *namenode.Client
	Fence      func(context.Context) (fence.Result, error)
}

type peer struct {
	Clients
	isApache atomic.Bool
	asking   atomic.Bool // A probe of the NameNode has not returned yet.
}

// Group is all the other nodes.
type Group struct {
	config  Config
	post    func(failover.Event)
	peers   map[string]*peer
	fencers fencers
}

// New does no I/O.
func New(config Config, post func(failover.Event)) *Group {
	g := &Group{config: config, post: post, peers: map[string]*peer{}}
	for node, clients := range config.Peers {
		g.peers[node] = &peer{Clients: clients}
	}
	return g
}

// Has reports whether node is one of the others.
func (g *Group) Has(node string) bool { return g.peers[node] != nil }
