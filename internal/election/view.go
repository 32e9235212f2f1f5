package election

import (
	"context"
	"fmt"
	"strings"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/history"
	"zkfc/internal/wait"
	"zkfc/internal/zookeeper"
)

func mirrored(name string) bool {
	switch name {
	case failover.LockZnode, failover.CrumbZnode, failover.TermZnode, policyZnode, history.Znode:
		return true
	}
	return strings.HasPrefix(name, failover.MemberPrefix)
}

func (e *Election) deliver(ctx context.Context, session *zookeeper.Session, snapshot zookeeper.Snapshot) {
	if !snapshot.Exists {
		e.recreate(ctx, session)
		return
	}
	e.show(ctx, session.ID(), snapshot)
}

// show posts the snapshot as a View.
func (e *Election) show(ctx context.Context, session int64, snapshot zookeeper.Snapshot) {
	e.found = true
	e.policy.seen(snapshot.Children[policyZnode])
	view := e.decode(ctx, snapshot)
	if snapshot.Torn && e.viewSession == session {
		// A new breadcrumb beside an old term would pass for Apache's. A whole snapshot follows.
		last := e.View()
		view.Lock, view.Crumb, view.Term = last.Lock, last.Crumb, last.Term
	}
	e.viewSession = session
	e.view.Store(&view)
	e.post(failover.ZooKeeperSeen{Session: session, View: view})
	e.config.Seen(view, snapshot.Children[history.Znode])
}

func (e *Election) recreate(ctx context.Context, session *zookeeper.Session) {
	if !e.found {
		e.config.Fail(fmt.Errorf("%s: %w", e.config.Dir, ErrNotFormatted))
		return
	}
	e.post(failover.ZooKeeperLost{})
	codes.ZooKeeperWiped.Log(e.config.Log, "the nameservice's znode has vanished; making it again", "znode", e.config.Dir)
	for wait.For(ctx, recreatePause, nil) && session.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, session.Timeout())
		err := session.EnsurePath(attempt, e.config.Dir, false)
		cancel()
		e.note(err)
		if err == nil {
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

func (e *Election) decode(ctx context.Context, snapshot zookeeper.Snapshot) failover.View {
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
