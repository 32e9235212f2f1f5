package election

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"zkfc/failover"
	"zkfc/internal/zookeeper"
)

// Commit runs one multi, and posts Committed.
func (e *Election) Commit(ctx context.Context, commit failover.Commit) { e.post(e.commit(ctx, commit)) }

func (e *Election) commit(ctx context.Context, commit failover.Commit) failover.Committed {
	result := failover.Committed{ID: commit.ID, Outcome: failover.Refused}
	session := e.session.Load()
	if session == nil || session.ID() != commit.Session {
		return result
	}
	ops := make([]zookeeper.Op, len(commit.Ops))
	for i, op := range commit.Ops {
		ops[i] = e.translate(ctx, op)
	}
	ctx, cancel := context.WithTimeout(ctx, e.config.CommitTimeout)
	defer cancel()
	sent := time.Now()
	stats, err := session.Multi(ctx, ops...)
	lostRace := errors.Is(err, zookeeper.ErrBadVersion) || errors.Is(err, zookeeper.ErrNodeExists) || errors.Is(err, zookeeper.ErrNoNode)
	switch {
	case lostRace:
		return result
	case errors.Is(err, context.DeadlineExceeded):
		session.Kick() // Another server may have a quorum.
		err = fmt.Errorf("no commit within %s, which follows from %s: %w", e.config.CommitTimeout, e.config.LeaseKey, err)
	}
	e.note(err)
	if err != nil {
		result.Outcome = failover.Unknown
		return result
	}
	result.Outcome, result.Stats = failover.Done, map[string]failover.Stat{}
	for i, op := range commit.Ops {
		if op.Kind == failover.Set {
			result.Stats[op.Znode] = statOf(stats[i])
			e.config.Stamped(sent, time.Now(), stats[i].Mtime)
		}
	}
	return result
}

func (e *Election) translate(ctx context.Context, op failover.Op) zookeeper.Op {
	znode := path.Join(e.config.Dir, op.Znode)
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

// Rewrite changes a persistent znode by compare-and-set, starting again if another writer came between.
func (e *Election) Rewrite(ctx context.Context, name string, change func(old []byte) ([]byte, error)) error {
	session, err := e.current()
	if err != nil {
		return err
	}
	ctx, cancel := e.config.SessionTimeout.Context(ctx)
	defer cancel()
	znode := path.Join(e.config.Dir, name)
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
