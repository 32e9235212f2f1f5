package daemon

import (
	"os"
	"time"

	"zkfc/healthcheck"
	"zkfc/internal/status"
	"zkfc/internal/version"
)

// For the estimate of a takeover: a NameNode's own transition, and its replay.
const (
	typicalTransition = 300 * time.Millisecond
	typicalReplayRate = 200_000 // Transactions a second.
)

// History returns the nameservice's transitions, oldest first.
func (d *Daemon) History() []status.Entry { return d.history.Entries() }

// Status describes this controller. It waits for nothing.
func (d *Daemon) Status() status.Status {
	now, facts := d.loop.status(), d.inspector.Facts()
	s := status.Status{
		Nameservice: d.local.Nameservice.ID, Node: d.config.Node, Host: d.config.Host, Version: version.Version,
		DaemonPID: os.Getpid(), GuardPID: d.guard.GuardPID(), StartedAt: d.started, SteppedAt: now.at,
		Reason: now.Reason, Serving: now.Serving, Ready: now.Unready.None(), Unready: now.Unready, Blocked: now.Blocked,
		Epoch: now.Epoch, Holder: now.Holder, Priority: d.config.Priority, NeverPromote: d.config.NeverPromote,
		NameNode: status.NameNode{
			Role: now.Member.NameNode, Healthy: now.Problem == "" && now.Member.NameNode != "", Problem: now.Problem,
			PID: d.namenode.PID(), LockStuck: facts.LockStuck,
			Txid: facts.Txid, SafeMode: facts.SafeMode, LiveDataNodes: facts.LiveDataNodes, Blocks: facts.Blocks,
		},
		ZooKeeper: status.ZooKeeper{Online: now.Online, Problem: d.election.Problem()},
		Lease: status.Lease{
			Duration: d.config.Lease, Left: max(now.LeaseLeft-time.Since(now.at), 0), Needed: d.config.FileJournal,
			Guardable: d.namenode.Unguardable() == nil, Guarded: now.Guarded, Suspended: now.Suspended,
		},
		Edits: status.Edits{
			Journal: string(d.local.Journal.Kind), Reachable: now.SharedDir,
			LastTxid: max(facts.Log.LastTxid, facts.Txid), Backlog: facts.Backlog(), Problem: facts.EditsProblem(), RecallProblem: facts.Log.Recall,
		},
		Policy: d.election.Policy(),
	}
	s.LastTakeover, s.Transitions = d.history.Totals()
	s.Estimate = typicalTransition + time.Duration(s.Edits.Backlog)*(time.Second/typicalReplayRate)
	session := d.election.Session()
	if session != nil {
		s.ZooKeeper.Server, s.ZooKeeper.SessionTimeout = session.Server(), session.Timeout()
	}
	for _, result := range d.gate.Results() {
		gate := status.Gate{Name: result.Check, Verdict: result.Verdict.String(), Detail: result.Detail, Warnings: result.Warnings}
		if result.Check == healthcheck.CheckClock && result.Verdict != healthcheck.Unknown {
			gate.Offset = &result.ClockOffset
		}
		s.Gates = append(s.Gates, gate)
	}
	members := d.election.View().Members
	for _, node := range d.local.Peers {
		member, heartbeats := members[node.ID]
		s.Peers = append(s.Peers, status.Peer{
			Node: node.ID, Heartbeat: heartbeats && now.Online, Role: member.Value.NameNode, Ready: member.Value.Ready,
			SafeMode: member.Value.SafeMode, URL: "//" + node.HTTP.String() + "/",
		})
	}
	return s
}
