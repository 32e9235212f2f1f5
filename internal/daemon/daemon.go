// Package daemon drives the failover machine. It holds the loop that steps the
// machine, and the wiring of the adapters, each a package of its own, which turn
// the outside world into events and carry out the actions. It decides nothing.
package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/healthcheck"
	"zkfc/internal/connect"
	"zkfc/internal/election"
	"zkfc/internal/guard"
	"zkfc/internal/guardlink"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/history"
	"zkfc/internal/inspect"
	"zkfc/internal/kept"
	"zkfc/internal/localnode"
	"zkfc/internal/peer"
	"zkfc/internal/rehearse"
	"zkfc/internal/resolve"
	"zkfc/internal/settings"
	"zkfc/internal/shareddir"
	"zkfc/internal/wait"
	"zkfc/internal/web"
	"zkfc/internal/zookeeper"
)

// ErrFencing has an exit code of its own.
var ErrFencing = errors.New("fencing is not usable")

// Guard is what the daemon needs of a *guard.Client.
type Guard interface {
	guardlink.Guard
	GuardPID() int
	Alive()
	Ready()
	Stopping()
}

// Daemon is one run of the controller.
type Daemon struct {
	local   *settings.Local
	config  failover.Config
	log     *slog.Logger
	started time.Time
	loop    *loop

	network   *resolve.Network
	connector *connect.Connector
	zooKeeper zookeeper.Config
	gate      *healthcheck.Gate
	guard     Guard
	rpc       ipc.ServerOptions
	web       web.Protection
	doctor    *rehearse.Host

	election  *election.Election
	namenode  *localnode.Node
	inspector *inspect.Inspector
	peers     *peer.Group
	guardLink *guardlink.Link
	history   *history.Recorder
	slots     *shareddir.Slots // Nil on JournalNodes.
	edits     *shareddir.Edits // Nil on JournalNodes.
}

// New checks everything that can be checked offline. It touches nothing.
func New(local *settings.Local, log *slog.Logger) (*Daemon, error) {
	host, err := kept.AtStart("host", "name", os.Hostname)
	if err != nil {
		return nil, fmt.Errorf("reading the host name: %w", err)
	}
	d := &Daemon{local: local, log: log, started: time.Now(), loop: newLoop(clock.Now, log)}
	d.config = failover.Config{
		Node: local.Self.ID, Instance: rand.Text()[:10], Host: host,
		FileJournal: local.Journal.Kind == settings.FileJournal,
		Lease:       local.Lease.Duration, StallTimeout: local.StallTimeout.Duration, Damping: local.Damping.Duration,
		GracefulTimeout: d.timeouts().GracefulFence.Duration, HealthInterval: d.timeouts().CheckInterval.Duration,
		RollBacklog:    local.Edits.RollBacklog,
		WaitForMethods: local.WaitForFencing, Priority: local.Self.Priority, NeverPromote: local.Self.NeverPromote,
	}
	if d.connector, d.network, err = connect.OnOwnNetwork(local, log); err != nil {
		return nil, err
	}
	if err := d.wire(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close ends the renewal of Kerberos tickets.
func (d *Daemon) Close() { d.connector.Close() }

func (d *Daemon) timeouts() settings.Timeouts { return d.local.Cluster.Timeouts }

// Run controls the NameNode until stop ends and the role has been handed over.
func (d *Daemon) Run(stop context.Context, guard Guard) error {
	d.guard, d.guardLink = guard, guardlink.New(guard, d.log, d.loop.post)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	machine := failover.New(d.config, d.loop.now())
	d.loop.publish(machine)
	started := d.vouchMeanwhile()
	closeServers, err := d.serve(ctx, stop)
	started()
	if err != nil {
		return err
	}
	defer closeServers()

	d.namenode.Inherit(d.guardLink.Inherit()) // The machine must hear of the guard's state before anything else.
	go d.election.Run(ctx, d.guard.Inherited().Restarts > 0)
	for _, watch := range []func(context.Context){d.namenode.Run, d.gate.Run, d.inspector.Run, d.history.Run, d.guardLink.Run} {
		go watch(ctx)
	}
	if d.config.FileJournal {
		go d.slots.Run(ctx)
		go d.edits.Run(ctx)
	}
	defer context.AfterFunc(stop, func() { d.loop.post(failover.Shutdown{}) })()
	d.guard.Ready()

	err = d.loop.run(machine, func(action failover.Action) { d.start(ctx, action) }, d.guard.Alive)
	d.vouchMeanwhile() // Every step from here to the exit has a time limit.
	d.guard.Stopping()
	d.history.Flush(ctx)
	cancel()
	d.peers.AwaitFences()
	d.election.Close()
	return err
}

// vouchMeanwhile tells the guard that the daemon lives while the loop is not running, until the returned function is called.
func (d *Daemon) vouchMeanwhile() context.CancelFunc {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		d.guard.Alive()
		for wait.For(ctx, d.config.Interval(), nil) {
			d.guard.Alive()
		}
	}()
	return cancel
}

// GuardOptions has a hung daemon replaced in time to renew its lease. A hung
// guard is less urgent, since the kernel acts for it.
func GuardOptions(local *settings.Local) guard.Options {
	half := local.Lease.Duration / 2
	return guard.Options{HangTimeout: half, AnswerTimeout: max(half, time.Second), WillArm: local.Journal.Kind == settings.FileJournal}
}
