// Package daemon drives the failover machine: it turns the outside world into
// events, and carries out the actions that come back. It decides nothing.
package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/healthcheck"
	"zkfc/internal/connect"
	"zkfc/internal/doctor"
	"zkfc/internal/guard"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/kept"
	"zkfc/internal/settings"
	"zkfc/internal/web"
)

// Errors that have exit codes of their own.
var (
	ErrNotFormatted = errors.New("the nameservice has no znode; run `zkfc -formatZK` once")
	ErrFencing      = errors.New("fencing is not usable")
)

// Daemon is one run of the controller.
type Daemon struct {
	local   *settings.Local
	config  failover.Config
	log     *slog.Logger
	started time.Time

	network   *network
	connector *connect.Connector
	gate      *healthcheck.Gate
	guard     *guard.Client
	rpc       ipc.ServerOptions
	web       web.Protection

	zk        *election
	namenode  *localNameNode
	inspector *inspector
	peers     map[string]*peer
	fencers   fencers
	slots     *slotWorker  // Nil on JournalNodes.
	edits     *editsWorker // Nil on JournalNodes.
	journal   *journal
	doctor    *doctor.Host

	events   chan failover.Event
	fatal    chan error
	done     chan struct{}
	replies  replies
	snapshot atomic.Pointer[snapshot]
}

// New checks everything that can be checked offline. It touches nothing.
func New(local *settings.Local, log *slog.Logger) (*Daemon, error) {
	host, err := kept.AtStart("host", "name", os.Hostname)
	if err != nil {
		return nil, fmt.Errorf("reading the host name: %w", err)
	}
	d := &Daemon{
		local: local, log: log, started: time.Now(), peers: map[string]*peer{},
		events: make(chan failover.Event, 64),
		fatal:  make(chan error, 1), done: make(chan struct{}),
	}
	d.config = failover.Config{
		Node: local.Self.ID, Instance: rand.Text()[:10], Host: host,
		FileJournal: local.Journal.Kind == settings.FileJournal,
		Lease:       local.Lease.Duration, StallTimeout: local.StallTimeout.Duration, Damping: local.Damping.Duration,
		GracefulTimeout: d.timeouts().GracefulFence.Duration, HealthInterval: d.timeouts().CheckInterval.Duration,
		WaitForMethods: local.WaitForFencing, Priority: local.Self.Priority, NeverPromote: local.Self.NeverPromote,
	}
	if d.network, err = newNetwork(local); err != nil {
		return nil, err
	}
	if d.connector, err = connect.ForController(local, d.network.options(log)); err != nil {
		return nil, err
	}
	if err := d.assemble(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Daemon) assemble() (err error) {
	// A peer would fail at the worst moment on methods that cannot fence this node.
	if _, err := d.connector.Fencer(d.local.Self); err != nil {
		return fmt.Errorf("%w: %w", ErrFencing, err)
	}
	for _, node := range d.local.Peers {
		p, err := newPeer(d.connector, node)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrFencing, err)
		}
		d.peers[node.ID] = p
		d.config.Peers = append(d.config.Peers, failover.Peer{Node: node.ID, RealFencer: p.fencer.HasReal(), NoOpFencer: p.fencer.HasNoOp()})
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
	if d.zk, err = newElection(d); err != nil {
		return err
	}
	if d.inspector, err = newInspector(d); err != nil {
		return err
	}
	d.namenode, d.journal, d.doctor = newLocalNameNode(d), newJournal(d), d.newDoctor()
	if d.config.FileJournal {
		d.edits = newEditsWorker(d)
		d.slots, err = newSlotWorker(d)
	}
	return err
}

// Close ends the renewal of Kerberos tickets.
func (d *Daemon) Close() { d.connector.Close() }

func (d *Daemon) timeouts() settings.Timeouts { return d.local.Cluster.Timeouts }

// Run controls the NameNode until stop ends and the role has been handed over.
func (d *Daemon) Run(stop context.Context, guardClient *guard.Client) error {
	d.guard = guardClient
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	machine := failover.New(d.config, clock.Now())
	d.publish(machine)
	started := d.vouchMeanwhile()
	closeServers, err := d.serve(ctx, stop)
	started()
	if err != nil {
		return err
	}
	defer closeServers()

	d.inherit() // The machine must hear of the guard's state before anything else.
	for _, watch := range []func(context.Context){d.zk.run, d.namenode.run, d.gate.Run, d.inspector.run, d.journal.run, d.relayGuard} {
		go watch(ctx)
	}
	if d.config.FileJournal {
		go d.slots.run(ctx)
		go d.edits.run(ctx)
	}
	defer context.AfterFunc(stop, func() { d.post(failover.Shutdown{}) })()
	d.guard.Ready()

	err = d.loop(ctx, machine)
	close(d.done)
	d.vouchMeanwhile() // Every step from here to the exit has a time limit.
	d.guard.Stopping()
	d.journal.flush(ctx)
	cancel()
	d.fencers.wait()
	d.zk.close()
	return err
}

// post hands an event to the loop. The loop itself must not call it.
func (d *Daemon) post(event failover.Event) {
	select {
	case d.events <- event:
	case <-d.done:
	}
}

// fail ends the daemon.
func (d *Daemon) fail(err error) {
	select {
	case d.fatal <- err:
	default:
	}
}
