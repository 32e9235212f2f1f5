package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/healthcheck"
	"zkfc/internal/codes"
	"zkfc/internal/hadoop/namenode"
	"zkfc/sharededits"
)

const (
	progressInterval = time.Second
	storageInterval  = 5 * time.Second
	inspectTimeout   = 5 * time.Second
	// lockPatience is how long the namesystem lock may be held before it is reported as stuck.
	lockPatience = 10 * time.Second
)

// nameNodeFacts are about one NameNode process, and are forgotten when another takes its place.
type nameNodeFacts struct {
	process       string
	role          failover.Role
	lockedOut     string // Why we cannot log in to it.
	txid          int64
	txidKnown     bool
	identity      *sharededits.Identity
	safeMode      bool
	lockStuck     bool
	liveDataNodes int
	blocks        int64
	storage       failover.Reason // Why its storage forbids promotion, or has not been checked.
}

// facts are the results of the background checks.
type facts struct {
	nameNodeFacts

	// Of the shared log.
	lastTxid int64
	segment  int64
	damage   failover.Reason
	recall   string // Why NFSv4 delegations cannot be recalled.
}

func (f facts) backlog() int64 {
	if f.role == failover.Active || !f.txidKnown {
		return 0
	}
	return max(f.lastTxid-f.txid, 0)
}

func (f facts) editsProblem() failover.Reason {
	if f.storage.Code == failover.CodeEditsDropped {
		return f.storage
	}
	return f.damage
}

// inspector keeps the facts fresh, and tells the machine when they change its fitness.
type inspector struct {
	d        *Daemon
	rpc      *namenode.Client
	jmx      *namenode.JMX
	rolledAt int64 // The active's txid when we last had it roll.
	wakes    [3]chan struct{}

	mu    sync.Mutex
	facts facts
	told  failover.Fitness
}

func newInspector(d *Daemon) (*inspector, error) {
	jmx, err := d.connector.JMX(d.local.Self)
	i := &inspector{d: d, rpc: d.connector.NameNode(d.local.Self), jmx: jmx}
	for n := range i.wakes {
		i.wakes[n] = make(chan struct{}, 1)
	}
	return i, err
}

func (d *Daemon) newGate() (*healthcheck.Gate, error) {
	gates := d.local.Gates
	config := healthcheck.Config{
		Resolver: d.network.Resolver,
		DNS:      healthcheck.DNSConfig{Self: d.local.Self.Service.Host, Reverse: d.local.Cluster.Security.Kerberos},
		Clock:    clock.Config{Servers: gates.NTPServers, MaxSkew: gates.MaxSkew.Duration},
		OnChange: func(healthcheck.Result) { d.inspector.update(func(*facts) {}) },
	}
	if gates.DNS {
		config.Checks = append(config.Checks, healthcheck.CheckDNS)
	}
	if gates.Clock {
		config.Checks = append(config.Checks, healthcheck.CheckClock)
	}
	for _, node := range d.local.Journal.Nodes {
		config.DNS.JournalNodes = append(config.DNS.JournalNodes, node.Host)
	}
	for _, node := range d.local.Peers {
		config.DNS.Peers = append(config.DNS.Peers, node.Service.Host)
	}
	return healthcheck.NewGate(config)
}

func (i *inspector) current() facts {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.facts
}

func (i *inspector) update(change func(*facts)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change(&i.facts)
	f := i.facts
	fitness := failover.Fitness{Blocker: i.blocker(f), SafeMode: f.safeMode, Backlog: f.backlog(), Segment: f.segment}
	if fitness != i.told {
		i.told = fitness
		i.d.post(fitness)
	}
}

func (i *inspector) blocker(f facts) failover.Reason {
	switch gate := i.d.gate.Verdict(); {
	case gate.Verdict == healthcheck.Fail && gate.Check == healthcheck.CheckDNS:
		return failover.Reason{Code: failover.CodeDNS, Sentence: gate.Detail}
	case gate.Verdict == healthcheck.Fail:
		return failover.Reason{Code: failover.CodeClock, Sentence: gate.Detail}
	case !f.editsProblem().None():
		return f.editsProblem()
	case f.lockedOut != "":
		return failover.Because(failover.CodeNameNodeUnhealthy, "the controller cannot log in to its NameNode: %s", f.lockedOut)
	case gate.Verdict != healthcheck.Pass:
		return failover.Because(failover.CodeUnchecked, "the %s check has no result: %s", gate.Check, gate.Detail)
	case i.d.config.FileJournal && (!f.txidKnown || f.identity == nil):
		return failover.Because(failover.CodeUnchecked, "the NameNode has not yet said how far it has read the edit log")
	}
	return f.storage
}

// noteProbe starts the checks afresh for each new NameNode process.
func (i *inspector) noteProbe(seen failover.NameNodeSeen, lockedOut bool) {
	i.update(func(f *facts) {
		// Where the process cannot be seen, a silence may have been a restart.
		if seen.Process != f.process || (seen.Process == "" && (seen.Role == "") != (f.role == "")) || f.role == "" && !f.txidKnown {
			f.nameNodeFacts = nameNodeFacts{process: seen.Process, storage: i.uncheckedStorage("it has not been asked yet")}
		}
		if seen.Role != f.role {
			for _, wake := range i.wakes {
				nudge(wake)
			}
		}
		if f.role, f.lockedOut = seen.Role, ""; lockedOut {
			f.lockedOut = seen.Problem
		}
	})
}

// about returns an update that applies only while the NameNode is still the same process.
func (i *inspector) about() func(func(*facts)) {
	process := i.current().process
	return func(change func(*facts)) {
		i.update(func(f *facts) {
			if f.process == process {
				change(f)
			}
		})
	}
}

// run keeps each kind of question on its own goroutine, since any of them can hang.
func (i *inspector) run(ctx context.Context) {
	every := func(interval time.Duration, wake <-chan struct{}, inspect func(context.Context) error) {
		for wait := interval; pause(ctx, wait, wake); {
			if wait = interval; i.current().role == "" || i.current().role == failover.Starting {
				continue
			}
			if inspect(ctx) != nil {
				wait = progressInterval
			}
		}
	}
	go every(storageInterval, i.wakes[0], i.inspectStorage)
	go every(storageInterval, i.wakes[1], i.inspectLock)
	every(progressInterval, i.wakes[2], i.inspectProgress)
}

// refresh brings up to date what would block a promotion, and returns once the machine has heard.
func (i *inspector) refresh(ctx context.Context) {
	if i.d.edits != nil {
		i.checkSharedDirInUse(ctx)
		_, _ = i.readTxid(ctx) // The last known txid will do.
		i.d.edits.poll(ctx)
	}
	_, _ = i.d.Ping(ctx) // Only a stopping controller fails, and it refuses what follows.
}

func (i *inspector) readTxid(ctx context.Context) (int64, error) {
	update := i.about()
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	txid, err := i.rpc.TransactionID(ctx)
	if err == nil {
		update(func(f *facts) { f.txid, f.txidKnown = txid, true })
	}
	return txid, err
}

func (i *inspector) inspectProgress(ctx context.Context) error {
	update := i.about()
	applied, err := i.readTxid(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	safeMode, err := i.rpc.InSafeMode(ctx)
	if err == nil {
		update(func(f *facts) { f.safeMode = safeMode })
	}
	active := i.d.peers[i.d.snapshot.Load().Holder]
	if active == nil {
		return err
	}
	written := i.current().lastTxid
	if !i.d.config.FileJournal {
		// A standby must not wait long here: its own facts go stale meanwhile.
		ask, cancel := context.WithTimeout(ctx, progressInterval)
		defer cancel()
		if written, err = active.namenode.TransactionID(ask); err != nil {
			return err
		}
		update(func(f *facts) { f.lastTxid = written })
	}
	i.boundBacklog(ctx, active, applied, written)
	return nil
}

// inspectLock makes a call that needs the namesystem lock, which health checks do not.
func (i *inspector) inspectLock(ctx context.Context) error {
	update := i.about()
	stuck := time.AfterFunc(lockPatience, func() {
		if now := i.d.snapshot.Load(); now.Problem == "" && !now.Suspended {
			codes.LockStuck.Log(i.d.log, "the NameNode passes health checks, but its namesystem lock has been held for "+lockPatience.String())
			update(func(f *facts) { f.lockStuck = true })
		}
	})
	// No timeout: each abandoned call would tie up another of the NameNode's handlers.
	info, err := i.rpc.NamespaceInfo(ctx)
	stuck.Stop()
	update(func(f *facts) {
		if f.lockStuck = false; err == nil {
			f.identity = &sharededits.Identity{
				NamespaceID: info.NamespaceID, ClusterID: info.ClusterID, BlockPoolID: info.BlockPoolID, LayoutVersion: info.LayoutVersion,
			}
		}
	})
	return err
}

func (i *inspector) inspectStorage(ctx context.Context) error {
	update := i.about()
	if i.d.config.FileJournal && i.checkSharedDirInUse(ctx).Code == failover.CodeUnchecked {
		return errors.New("the NameNode's storage is unchecked")
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	dataNodes, err := i.jmx.LiveDataNodes(ctx)
	if err != nil {
		return err
	}
	blocks, err := i.jmx.TotalBlocks(ctx)
	if err == nil {
		update(func(f *facts) { f.liveDataNodes, f.blocks = dataNodes, blocks })
	}
	return err
}
