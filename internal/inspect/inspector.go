// Package inspect asks this host's NameNode, in the background, what a health probe
// does not show, and tells the failover machine of all that bears on a promotion.
package inspect

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"zkfc/failover"
	"zkfc/healthcheck"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/wait"
)

// RPC is the part of a *namenode.Client that is used here.
type RPC interface {
	TransactionID(context.Context) (int64, error)
	InSafeMode(context.Context) (bool, error)
	NamespaceInfo(context.Context) (namenode.NamespaceInfo, error)
}

// JMX is the part of a *namenode.JMX that is used here.
type JMX interface {
	NameDirStatuses(context.Context) (namenode.NameDirStatuses, error)
	LiveDataNodes(context.Context) (int, error)
	TotalBlocks(context.Context) (int64, error)
}

// Config says whom to ask.
type Config struct {
	RPC    RPC
	JMX    JMX
	WebURL string // Where JMX leads.

	SharedDir string // Empty on JournalNodes.
	// SharedTarget resolves the links in SharedDir, and returns when ctx ends even if the mount hangs.
	SharedTarget func(ctx context.Context) (string, error)

	// Gate is the verdict of the DNS and clock gates. Call GateChanged when it changes.
	Gate func() healthcheck.Result
	// Healthy reports that the NameNode passes its health checks and is not suspended.
	Healthy func() bool
	// OtherHolder names the lock's holder, if that is another node.
	OtherHolder func() string
	// Written asks that node for its last txid, where there is no shared directory to show it.
	Written func(ctx context.Context, node string) (int64, error)
	Log     *slog.Logger
}

// Inspector keeps the facts fresh, and posts a Fitness whenever they change it.
type Inspector struct {
	config Config
	post   func(failover.Event)
	wakes  [3]chan struct{} // One for each poll.

	// facts is read without the mutex, which a post can hold for as long as the loop is stuck.
	facts atomic.Pointer[Facts]

	mu   sync.Mutex        // Keeps the posts in the order of the changes.
	told *failover.Fitness // Nil until the first post: the machine begins unchecked, and not fit.
}

// New does no I/O.
func New(config Config, post func(failover.Event)) *Inspector {
	i := &Inspector{config: config, post: post}
	i.facts.Store(&Facts{})
	for n := range i.wakes {
		i.wakes[n] = make(chan struct{}, 1)
	}
	return i
}

// Facts waits for nothing.
func (i *Inspector) Facts() Facts { return *i.facts.Load() }

// GateChanged has the gates' new verdict reach the machine.
func (i *Inspector) GateChanged() { i.update(func(*Facts) {}) }

// NoteLog takes what a look at the shared directory has shown.
func (i *Inspector) NoteLog(log Log) { i.update(func(f *Facts) { f.Log = log }) }

// NoteProbe starts the checks afresh for each new NameNode process.
func (i *Inspector) NoteProbe(seen failover.NameNodeSeen, lockedOut bool) {
	var roleChanged bool
	i.update(func(f *Facts) {
		if f.mayBeAnother(seen) {
			f.NameNode = NameNode{Process: seen.Process, StoragePending: i.storagePending("it has not been asked yet")}
		}
		roleChanged = seen.Role != f.Role
		f.Role, f.LockedOut = seen.Role, ""
		if lockedOut {
			f.LockedOut = seen.Problem
		}
	})
	if roleChanged {
		for _, wake := range i.wakes {
			wait.Nudge(wake)
		}
	}
}

// about returns an update that applies only while the NameNode is still the same process.
func (i *Inspector) about() func(func(*Facts)) {
	process := i.Facts().Process
	return func(change func(*Facts)) {
		i.update(func(f *Facts) {
			if f.Process == process {
				change(f)
			}
		})
	}
}

func (i *Inspector) update(change func(*Facts)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	f := i.Facts()
	change(&f)
	i.facts.Store(&f)
	fitness := failover.Fitness{Faults: i.faults(f), SafeMode: f.SafeMode, Backlog: f.Backlog(), Segment: f.Log.Segment}
	if i.told == nil || fitness != *i.told {
		i.told = &fitness
		i.post(fitness)
	}
}

func (i *Inspector) faults(f Facts) failover.Faults {
	faults := failover.Faults{Dropped: f.Dropped, Damage: f.Log.Damage, LockedOut: f.LockedOut, StoragePending: f.StoragePending}
	if i.config.SharedDir != "" { // Only there is the log verified before a promotion.
		faults.PositionUnknown = !f.TxidKnown || f.Identity == nil
	}
	gate := i.config.Gate()
	switch {
	case gate.Verdict == healthcheck.Fail && gate.Check == healthcheck.CheckDNS:
		faults.GateFailed = failover.Reason{Code: failover.CodeDNS, Sentence: gate.Detail}
	case gate.Verdict == healthcheck.Fail:
		faults.GateFailed = failover.Reason{Code: failover.CodeClock, Sentence: gate.Detail}
	case gate.Verdict != healthcheck.Pass:
		faults.GatePending = failover.Because(failover.CodeUnchecked, "the %s check has no result: %s", gate.Check, gate.Detail)
	}
	return faults
}
