package daemon

import (
	"context"
	"fmt"

	"zkfc/clock/ntp"
	"zkfc/failover"
	"zkfc/healthcheck"
	"zkfc/internal/control"
	"zkfc/internal/election"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/history"
	"zkfc/internal/inspect"
	"zkfc/internal/localnode"
	"zkfc/internal/peer"
	"zkfc/internal/process"
	"zkfc/internal/shareddir"
	"zkfc/internal/web"
	"zkfc/internal/zookeeper"
)

// wire builds the adapters. All that one of them knows of another is in this file.
func (d *Daemon) wire() (err error) {
	if d.peers, err = d.newPeers(); err != nil {
		return fmt.Errorf("%w: %w", ErrFencing, err)
	}
	if d.rpc, err = d.connector.ServerOptions(); err != nil {
		return err
	}
	if d.web, err = web.LoadProtection(d.local.WebConfigFile); err != nil {
		return fmt.Errorf("ha.http.web-config-file: %w", err)
	}
	if d.gate, err = d.newGate(); err != nil {
		return err
	}
	if d.zooKeeper, err = d.connector.ZooKeeper(d.local.Self); err != nil {
		return err
	}
	if d.inspector, err = d.newInspector(); err != nil {
		return err
	}
	d.election, d.namenode = d.newElection(), d.newNameNode()
	d.history = history.NewRecorder(history.Config{Node: d.config.Node, Rewrite: d.election.Rewrite, Log: d.log})
	d.doctor = d.newDoctor()
	if d.config.FileJournal {
		return d.wireSharedDir()
	}
	return nil
}

func (d *Daemon) wireSharedDir() (err error) {
	slots := shareddir.SlotsConfig{Dir: d.local.Journal.Dir, Node: d.config.Node}
	for _, node := range d.local.Peers {
		slots.Peers = append(slots.Peers, node.ID)
	}
	if d.slots, err = shareddir.NewSlots(slots, d.loop.post); err != nil {
		return err
	}
	d.edits = shareddir.NewEdits(shareddir.EditsConfig{
		Dir: d.local.Journal.Dir, LocalDirs: d.local.Edits.EditsDirs, Node: d.config.Node, NewActive: d.timeouts().NewActive,
		Inspector: d.inspector, StillHighest: d.slots.StillHighest, Log: d.log,
	}, d.loop.post)
	return nil
}

// newPeers also tells the machine's configuration what the fencing methods are worth.
func (d *Daemon) newPeers() (*peer.Group, error) {
	c := d.connector
	// A peer would fail at the worst moment on methods that cannot fence this node.
	if _, err := c.Fencer(d.local.Self); err != nil {
		return nil, err
	}
	clients := map[string]peer.Clients{}
	for _, node := range d.local.Peers {
		fencer, err := c.Fencer(node)
		if err != nil {
			return nil, err
		}
		clients[node.ID] = peer.Clients{
			Controller: c.Controller(node, control.Protocol), ZKFC: c.Controller(node, ha.ZKFCProtocol),
			Service: c.Service(node, ha.ServiceProtocol), Probes: c.Service(node, ha.ServiceProtocol),
			NameNode: c.NameNode(node), Fence: fencer.Fence,
		}
		d.config.Peers = append(d.config.Peers, failover.Peer{Node: node.ID, RealFencer: fencer.HasReal(), NoOpFencer: fencer.HasNoOp()})
	}
	return peer.New(peer.Config{
		Peers: clients, ProbeTimeout: d.config.ProbeTimeout(),
		HealthRPC: d.timeouts().HealthRPC, GracefulFence: d.timeouts().GracefulFence, Log: d.log,
		Applied: func(ctx context.Context) (int64, error) { return d.inspector.ReadTxid(ctx) },
		Visit:   d.visit,
	}, d.loop.post), nil
}

// visit makes a client for the NameNode of any node, or else for whichever is at the address.
func (d *Daemon) visit(id, address string) *ipc.Client {
	node, err := d.local.Nameservice.Node(id)
	if err != nil {
		return ipc.NewClient(address, ha.ServiceProtocol, d.connector.ClientOptions(d.local.Self))
	}
	return d.connector.Service(node, ha.ServiceProtocol)
}

func (d *Daemon) newGate() (*healthcheck.Gate, error) {
	gates := d.local.Gates
	config := healthcheck.Config{Network: d.network, OnChange: func(healthcheck.Result) { d.inspector.GateChanged() }}
	if gates.DNS {
		config.DNS = &healthcheck.DNSConfig{Self: d.local.Self.Service.Host, Reverse: d.local.Cluster.Security.Kerberos}
		for _, node := range d.local.Journal.Nodes {
			config.DNS.JournalNodes = append(config.DNS.JournalNodes, node.Host)
		}
		for _, node := range d.local.Peers {
			config.DNS.Peers = append(config.DNS.Peers, node.Service.Host)
		}
	}
	if gates.Clock {
		config.Clock = &ntp.Config{Servers: gates.NTPServers, MaxSkew: gates.MaxSkew.Duration}
	}
	return healthcheck.NewGate(config)
}

func (d *Daemon) newInspector() (*inspect.Inspector, error) {
	self := d.local.Self
	jmx, err := d.connector.JMX(self)
	config := inspect.Config{
		RPC: d.connector.NameNode(self), JMX: jmx, WebURL: self.WebURL, Gate: d.gate.Verdict,
		Written: d.peers.Written, OtherHolder: d.otherHolder, Log: d.log,
		Healthy: func() bool {
			now := d.loop.status()
			return now.Problem == "" && !now.Suspended
		},
	}
	if d.config.FileJournal {
		config.SharedDir = d.local.Journal.Dir
		config.SharedTarget = func(ctx context.Context) (string, error) { return d.edits.Target(ctx) }
	}
	return inspect.New(config, d.loop.post), err
}

func (d *Daemon) otherHolder() string {
	holder := d.loop.status().Holder
	if !d.peers.Has(holder) {
		return ""
	}
	return holder
}

func (d *Daemon) newElection() *election.Election {
	return election.New(election.Config{
		ZooKeeper: d.zooKeeper, Dir: d.local.ZooKeeper.ElectionZnode, Self: d.local.Self,
		Names: d.network, PrivateDNS: len(d.local.Gates.DNSServers) > 0,
		SessionTimeout: d.local.ZooKeeper.SessionTimeout, CommitTimeout: d.config.CommitTimeout(), LeaseKey: d.local.Lease.Key,
		Stamped: d.gate.ObserveZooKeeper, Fail: d.loop.fail, Log: d.log,
		Seen: func(view failover.View, history zookeeper.Node) {
			d.history.Seen(history)
			if d.config.FileJournal {
				d.edits.NoteSegments(view)
			}
		},
	}, d.loop.post)
}

func (d *Daemon) newNameNode() *localnode.Node {
	self := d.local.Self
	return localnode.New(localnode.Config{
		Health: d.connector.Health(self), Service: d.connector.Service(self, ha.ServiceProtocol),
		HealthInterval: d.config.HealthInterval, StallTimeout: d.config.StallTimeout,
		HealthRPC: d.timeouts().HealthRPC, NewActive: d.timeouts().NewActive, Guarded: d.config.FileJournal,
		Probed: d.inspector.NoteProbe, Log: d.log,
		MountHangs: func() bool { return d.config.FileJournal && d.slots.Hung() },
		Listener: func(ctx context.Context) (*process.Process, error) {
			ip, err := d.network.OwnAddress(ctx, self.Service.Host)
			if err != nil {
				return nil, err
			}
			return process.FindListener(self.Service.Port, ip)
		},
	}, d.loop.post)
}
