package daemon

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/history"
	"zkfc/internal/zookeeper"
)

const (
	redialPause = 200 * time.Millisecond
	// recreatePause lets a forced format finish deleting before the znode is made again.
	recreatePause = 200 * time.Millisecond
)

// election keeps a ZooKeeper session, mirrors the nameservice's znodes, and commits for the machine.
type election struct {
	d      *Daemon
	config zookeeper.Config
	dir    string
	nodes  *nodeInfos
	policy policyMirror

	session     atomic.Pointer[zookeeper.Session]
	view        atomic.Pointer[failover.View]
	problem     atomic.Pointer[string]
	viewSession int64
	found       bool // The nameservice's znode has existed, so its absence is a wipe and no missing format.
}

func newElection(d *Daemon) (*election, error) {
	config, err := d.connector.ZooKeeper(d.local.Self)
	e := &election{d: d, config: config, dir: d.local.ZooKeeper.ElectionZnode, nodes: newNodeInfos(d)}
	e.policy.d = d
	e.view.Store(&failover.View{})
	e.problem.Store(new(string))
	return e, err
}

// run opens one session after another, for as long as the daemon lives.
func (e *election) run(ctx context.Context) {
	e.found = e.d.guard.Inherited().Restarts > 0
	go e.nodes.own(ctx)
	for {
		session, err := zookeeper.Dial(ctx, e.config)
		if err == nil {
			e.session.Store(session)
			err = session.Watch(ctx, e.dir, mirrored, func(snapshot zookeeper.Snapshot) { e.deliver(ctx, session, snapshot) })
			if ctx.Err() != nil {
				return
			}
			e.d.post(failover.ZooKeeperLost{})
			e.session.Store(nil)
			session.Close()
		}
		if ctx.Err() == nil {
			e.note(err)
		}
		wait := redialPause
		if errors.Is(err, zookeeper.ErrNoAuth) || errors.Is(err, zookeeper.ErrAuthFailed) {
			wait = 5 * time.Second // No quicker try will help, and each costs the ensemble a session.
		}
		if !pause(ctx, wait, nil) {
			return
		}
	}
}

// close ends the session, which removes this node's ephemerals at once.
func (e *election) close() {
	if session := e.session.Load(); session != nil {
		session.Close()
	}
}

func (e *election) current() (*zookeeper.Session, error) {
	if session := e.session.Load(); session != nil {
		return session, nil
	}
	return nil, fmt.Errorf("%s has no ZooKeeper session: %s", e.d.local.Self.ID, *e.problem.Load())
}

// note keeps the latest trouble for the status, and logs the first of a run.
func (e *election) note(err error) {
	problem := ""
	if err != nil {
		problem = err.Error()
	}
	if before := e.problem.Swap(&problem); *before == "" && err != nil {
		codes.ZooKeeperLost.Log(e.d.log, "ZooKeeper is failing", "error", err)
	}
}

func mirrored(name string) bool {
	switch name {
	case failover.LockZnode, failover.CrumbZnode, failover.TermZnode, policyZnode, history.Znode:
		return true
	}
	return strings.HasPrefix(name, failover.MemberPrefix)
}

func (e *election) deliver(ctx context.Context, session *zookeeper.Session, snapshot zookeeper.Snapshot) {
	if !snapshot.Exists {
		e.recreate(ctx, session)
		return
	}
	e.found = true
	e.policy.seen(snapshot.Children[policyZnode])
	view := e.decode(ctx, snapshot)
	if last := e.view.Load(); snapshot.Torn && e.viewSession == session.ID() {
		// A new breadcrumb beside an old term would pass for Apache's. A whole snapshot follows.
		view.Lock, view.Crumb, view.Term = last.Lock, last.Crumb, last.Term
	}
	e.viewSession = session.ID()
	e.view.Store(&view)
	e.d.post(failover.ZooKeeperSeen{Session: session.ID(), View: view})
	e.d.journal.seen(snapshot.Children[history.Znode])
	if e.d.edits != nil {
		e.d.edits.noteSegments(view)
	}
}

func (e *election) recreate(ctx context.Context, session *zookeeper.Session) {
	if !e.found {
		e.d.fail(fmt.Errorf("%s: %w", e.dir, ErrNotFormatted))
		return
	}
	e.d.post(failover.ZooKeeperLost{})
	codes.ZooKeeperWiped.Log(e.d.log, "the nameservice's znode has vanished; making it again", "znode", e.dir)
	for pause(ctx, recreatePause, nil) && session.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, session.Timeout())
		err := session.EnsurePath(attempt, e.dir, false)
		cancel()
		if e.note(err); err == nil {
			return
		}
	}
}

func statOf(stat zookeeper.Stat) failover.Stat {
	return failover.Stat{Version: stat.Version, Czxid: stat.Czxid, Mzxid: stat.Mzxid, Ctime: stat.Ctime.UnixMilli(), Owner: stat.EphemeralOwner}
}

// decodeZnode reads an undecodable record as an empty one, which vouches for nothing and claims nothing.
func decodeZnode[T any](node zookeeper.Node) *failover.Znode[T] {
	value, _ := failover.Decode[T](node.Data)
	return &failover.Znode[T]{Stat: statOf(node.Stat), Value: value}
}

func (e *election) decode(ctx context.Context, snapshot zookeeper.Snapshot) failover.View {
	view := failover.View{Members: map[string]failover.Znode[failover.Member]{}}
	for name, node := range snapshot.Children {
		switch id, isMember := strings.CutPrefix(name, failover.MemberPrefix); {
		case isMember:
			view.Members[id] = *decodeZnode[failover.Member](node)
		case name == failover.TermZnode:
			view.Term = decodeZnode[failover.TermRecord](node)
		case name == failover.LockZnode:
			view.Lock = &failover.Znode[failover.NodeInfo]{Stat: statOf(node.Stat), Value: e.nodes.identify(node.Data)}
		case name == failover.CrumbZnode:
			view.Crumb = &failover.Znode[failover.NodeInfo]{Stat: statOf(node.Stat), Value: e.nodes.examine(ctx, node.Data)}
		}
	}
	return view
}

func (e *election) commit(ctx context.Context, commit failover.Commit) failover.Committed {
	result := failover.Committed{ID: commit.ID, Outcome: failover.Refused}
	session := e.session.Load()
	if session == nil || session.ID() != commit.Session {
		return result
	}
	ops := make([]zookeeper.Op, len(commit.Ops))
	for i, op := range commit.Ops {
		ops[i] = e.translate(ctx, op)
	}
	ctx, cancel := context.WithTimeout(ctx, e.d.config.CommitTimeout())
	defer cancel()
	sent := time.Now()
	stats, err := session.Multi(ctx, ops...)
	lostRace := errors.Is(err, zookeeper.ErrBadVersion) || errors.Is(err, zookeeper.ErrNodeExists) || errors.Is(err, zookeeper.ErrNoNode)
	switch {
	case lostRace:
		return result
	case errors.Is(err, context.DeadlineExceeded):
		session.Kick() // Another server may have a quorum.
		err = fmt.Errorf("no commit within %s, which follows from %s: %w", e.d.config.CommitTimeout(), e.d.local.Lease.Key, err)
	}
	if e.note(err); err != nil {
		result.Outcome = failover.Unknown
		return result
	}
	result.Outcome, result.Stats = failover.Done, map[string]failover.Stat{}
	for i, op := range commit.Ops {
		if op.Kind == failover.Set {
			result.Stats[op.Znode] = statOf(stats[i])
			e.d.gate.ObserveZooKeeper(sent, time.Now(), stats[i].Mtime)
		}
	}
	return result
}

func (e *election) translate(ctx context.Context, op failover.Op) zookeeper.Op {
	znode := path.Join(e.dir, op.Znode)
	var data []byte
	switch {
	case op.Kind == failover.Delete:
		return zookeeper.Delete(znode, op.Version)
	case op.Kind == failover.Check:
		return zookeeper.Check(znode, op.Version)
	case op.Term != nil:
		data = failover.Encode(op.Term)
	case op.Member != nil:
		data = failover.Encode(op.Member)
	default:
		data = e.nodes.own(ctx)
	}
	switch {
	case op.Kind == failover.Set:
		return zookeeper.Set(znode, data, op.Version)
	case op.Member != nil || op.Znode == failover.LockZnode:
		return zookeeper.CreateEphemeral(znode, data)
	}
	return zookeeper.Create(znode, data)
}

// rewrite changes a persistent znode by compare-and-set, starting again if another writer came between.
func (e *election) rewrite(ctx context.Context, name string, change func(old []byte) ([]byte, error)) error {
	session, err := e.current()
	if err != nil {
		return err
	}
	ctx, cancel := e.d.local.ZooKeeper.SessionTimeout.Context(ctx)
	defer cancel()
	znode := path.Join(e.dir, name)
	for {
		old, stat, err := session.Get(ctx, znode)
		exists := err == nil
		if !exists && !errors.Is(err, zookeeper.ErrNoNode) {
			return err
		}
		data, err := change(old)
		if err != nil {
			return fmt.Errorf("%s: %w", znode, err)
		}
		op := zookeeper.Create(znode, data)
		if exists {
			op = zookeeper.Set(znode, data, stat.Version)
		}
		if _, err = session.Multi(ctx, op); !errors.Is(err, zookeeper.ErrBadVersion) && !errors.Is(err, zookeeper.ErrNodeExists) {
			return err
		}
	}
}
