// Package election is the failover machine's hold on ZooKeeper: it keeps a session,
// turns the nameservice's znodes into Views, and carries out Commits.
package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/settings"
	"zkfc/internal/status"
	"zkfc/internal/wait"
	"zkfc/internal/zookeeper"
)

// ErrNotFormatted has an exit code of its own.
var ErrNotFormatted = errors.New("the nameservice has no znode; run `zkfc -formatZK` once")

const (
	redialPause = 200 * time.Millisecond
	// recreatePause lets a forced format finish deleting before the znode is made again.
	recreatePause = 200 * time.Millisecond
)

// Config says where the election is held, and who takes part.
type Config struct {
	ZooKeeper zookeeper.Config
	Dir       string // The nameservice's znode.
	Self      *settings.Node
	Names     Names
	// PrivateDNS says that Names asks servers which the JVM does not.
	PrivateDNS bool

	SessionTimeout settings.Timeout
	CommitTimeout  time.Duration
	LeaseKey       string // The setting from which CommitTimeout follows.

	// Seen hears of each View after the machine, and gets the history znode of the same moment.
	Seen func(view failover.View, history zookeeper.Node)
	// Stamped gets the wall times around a write, and the time that ZooKeeper gave it.
	Stamped func(sent, received, mtime time.Time)
	// Fail is called with ErrNotFormatted, which no waiting will cure.
	Fail func(error)
	Log  *slog.Logger
}

// Election is this node's part in one. None of the methods that describe it waits for anything.
type Election struct {
	config Config
	post   func(failover.Event)
	nodes  *nodeInfos
	policy policyMirror

	session atomic.Pointer[zookeeper.Session]
	view    atomic.Pointer[failover.View]
	problem atomic.Pointer[string]

	// Only Run's goroutine uses these.
	viewSession int64
	found       bool // The nameservice's znode has existed, so its absence is a wipe and no missing format.
}

// New does no I/O.
func New(config Config, post func(failover.Event)) *Election {
	e := &Election{config: config, post: post, nodes: newNodeInfos(config)}
	e.policy.node, e.policy.log, e.policy.post = config.Self.ID, config.Log, post
	e.policy.policy.Store(&status.Policy{})
	e.view.Store(&failover.View{})
	e.problem.Store(new(string))
	return e
}

// Session is nil while there is none.
func (e *Election) Session() *zookeeper.Session { return e.session.Load() }

// View is the last that was posted.
func (e *Election) View() failover.View { return *e.view.Load() }

// Problem is the latest trouble with ZooKeeper, until a commit succeeds.
func (e *Election) Problem() string { return *e.problem.Load() }

// Run opens one session after another, until ctx ends. A restarted daemon
// knows from its predecessor that the nameservice has been formatted.
func (e *Election) Run(ctx context.Context, restarted bool) {
	e.found = restarted
	go e.nodes.own(ctx)
	for {
		session, err := zookeeper.Dial(ctx, e.config.ZooKeeper)
		if err == nil {
			e.session.Store(session)
			err = session.Watch(ctx, e.config.Dir, mirrored, func(snapshot zookeeper.Snapshot) { e.deliver(ctx, session, snapshot) })
			if ctx.Err() != nil {
				return
			}
			e.post(failover.ZooKeeperLost{})
			e.session.Store(nil)
			session.Close()
		}
		if ctx.Err() == nil {
			e.note(err)
		}
		delay := redialPause
		if errors.Is(err, zookeeper.ErrNoAuth) || errors.Is(err, zookeeper.ErrAuthFailed) {
			delay = 5 * time.Second // No quicker try will help, and each costs the ensemble a session.
		}
		if !wait.For(ctx, delay, nil) {
			return
		}
	}
}

// Close ends the session, which removes this node's ephemerals at once.
func (e *Election) Close() {
	if session := e.session.Load(); session != nil {
		session.Close()
	}
}

func (e *Election) current() (*zookeeper.Session, error) {
	if session := e.session.Load(); session != nil {
		return session, nil
	}
	return nil, fmt.Errorf("%s has no ZooKeeper session: %s", e.config.Self.ID, *e.problem.Load())
}

// note keeps the latest trouble for the status, and logs the first of a run.
func (e *Election) note(err error) {
	problem := ""
	if err != nil {
		problem = err.Error()
	}
	if before := e.problem.Swap(&problem); *before == "" && err != nil {
		codes.ZooKeeperLost.Log(e.config.Log, "ZooKeeper is failing", "error", err)
	}
}
