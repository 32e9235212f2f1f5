package daemon

import (
	"os"
	"time"

	"zkfc/failover"
	"zkfc/healthcheck"
	"zkfc/internal/control"
	"zkfc/internal/version"
)

// For the estimate of a takeover: a NameNode's own transition, and its replay.
const (
	typicalTransition = 300 * time.Millisecond
	typicalReplayRate = 200_000 // Transactions a second.
)

// snapshot is the machine's state after its last step. Readers never wait for the loop.
type snapshot struct {
	failover.Status
	at time.Time
}

func (d *Daemon) publish(machine *failover.Machine) {
	d.snapshot.Store(&snapshot{machine.Status(), time.Now()})
}

// History returns the nameservice's transitions, oldest first.
func (d *Daemon) History() []control.Entry { return d.journal.entries() }

// Status describes this controller. It waits for nothing.
func (d *Daemon) Status() control.Status {
	now, facts := d.snapshot.Load(), d.inspector.current()
	s := control.Status{
		Nameservice: d.local.Nameservice.ID, Node: d.config.Node, Host: d.config.Host, Version: version.Version,
		DaemonPID: os.Getpid(), GuardPID: d.guard.GuardPID(), StartedAt: d.started, SteppedAt: now.at,
		Reason: now.Reason, Serving: now.Serving, Ready: now.Unready.None(), Unready: now.Unready, Blocked: now.Blocked,
		Epoch: now.Epoch, Holder: now.Holder, Priority: d.config.Priority, NeverPromote: d.config.NeverPromote,
		NameNode: control.NameNode{
			Role: now.Member.NameNode, Healthy: now.Problem == "" && now.Member.NameNode != "", Problem: now.Problem,
			PID: identityOf(d.namenode.name()).PID, LockStuck: facts.lockStuck,
			Txid: facts.txid, SafeMode: facts.safeMode, LiveDataNodes: facts.liveDataNodes, Blocks: facts.blocks,
		},
		ZooKeeper: control.ZooKeeper{Online: now.Online, Problem: *d.zk.problem.Load()},
		Lease: control.Lease{
			Duration: d.config.Lease, Left: max(now.LeaseLeft-time.Since(now.at), 0), Needed: d.config.FileJournal,
			Guardable: d.namenode.unguardable.Load() == nil, Guarded: now.Guarded, Suspended: now.Suspended,
		},
		Edits: control.Edits{
			Journal: string(d.local.Journal.Kind), Reachable: now.SharedDir,
			LastTxid: max(facts.lastTxid, facts.txid), Backlog: facts.backlog(), Problem: facts.editsProblem(), RecallProblem: facts.recall,
		},
		Policy: d.zk.policy.current(),
	}
	s.LastTakeover, s.Transitions = d.journal.totals()
	s.Estimate = typicalTransition + time.Duration(s.Edits.Backlog)*(time.Second/typicalReplayRate)
	if session := d.zk.session.Load(); session != nil {
		s.ZooKeeper.Server, s.ZooKeeper.SessionTimeout = session.Server(), session.Timeout()
	}
	for _, result := range d.gate.Results() {
		gate := control.Gate{Name: result.Check, Verdict: result.Verdict.String(), Detail: result.Detail, Warnings: result.Warnings}
		if result.Check == healthcheck.CheckClock && result.Verdict != healthcheck.Unknown {
			gate.Offset = &result.ClockOffset
		}
		s.Gates = append(s.Gates, gate)
	}
	members := d.zk.view.Load().Members
	for _, node := range d.local.Peers {
		member, heartbeats := members[node.ID]
		s.Peers = append(s.Peers, control.Peer{
			Node: node.ID, Heartbeat: heartbeats && now.Online, Role: member.Value.NameNode, Ready: member.Value.Ready,
			SafeMode: member.Value.SafeMode, URL: "//" + node.HTTP.String() + "/",
		})
	}
	return s
}
