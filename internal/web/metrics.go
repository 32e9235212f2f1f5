package web

import (
	"cmp"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"zkfc/failover"
	"zkfc/internal/status"
)

// Every counter is exported from zero, or increase() would miss its first event.
var (
	results = []failover.Result{failover.Promoted, failover.Adopted, failover.Blocked, failover.SteppedDown}
	causes  = []failover.Cause{
		failover.CauseVacant, failover.CauseExited, failover.CauseFrozen, failover.CauseUnresponsive,
		failover.CauseUnhealthy, failover.CauseMountHung, failover.CauseHostSilent, failover.CausePlanned,
		failover.CauseShutdown, failover.CauseDeposed, failover.CauseDemoted, failover.CauseSuperseded,
		failover.CauseBadPromotion, failover.CauseAdopted,
	}
)

func (m scrape) controller(s status.Status) {
	m.gauge("zkfc_build_info", "The controller's version.", 1, "version", s.Version, "goversion", runtime.Version())
	m.gauge("zkfc_loop_age_seconds", "Time since the control loop last turned.", loopAge(s).Seconds())
	m.flag("zkfc_serving", "Whether the NameNode is the active, under a term.", s.Serving)
	m.flag("zkfc_ready", "Whether this node could take over now.", s.Ready)
	m.gauge("zkfc_epoch", "The newest term that this controller knows.", float64(s.Epoch))
	m.gauge("zkfc_takeover_estimate_seconds", "How long a takeover would take once the role is free.", s.Estimate.Seconds())
	m.reason("zkfc_reason_info", "What the controller is doing, and why.", s.Reason)
	m.reason("zkfc_unready_info", "Why this node could not take over now.", s.Unready)
	m.reason("zkfc_blocked_info", "Why its last takeover was given up, until some node serves.", s.Blocked)
}

func (m scrape) nameNode(n status.NameNode) {
	m.gauge("zkfc_namenode_role_info", "The NameNode's HA state.", 1, "role", cmp.Or(string(n.Role), "unknown"))
	m.flag("zkfc_namenode_healthy", "Whether the NameNode runs and passes its health check.", n.Healthy)
	m.flag("zkfc_namenode_lock_stuck", "Whether it answers health checks while its namesystem lock is stuck.", n.LockStuck)
	m.flag("zkfc_namenode_safe_mode", "Whether the NameNode is in safe mode.", n.SafeMode)
	m.gauge("zkfc_namenode_txid", "The last transaction that the NameNode has applied.", float64(n.Txid))
	m.gauge("zkfc_namenode_live_datanodes", "DataNodes that the NameNode holds to be alive.", float64(n.LiveDataNodes))
	m.gauge("zkfc_namenode_blocks", "Blocks that the NameNode knows.", float64(n.Blocks))
}

func (m scrape) witnesses(s status.Status) {
	m.flag("zkfc_zookeeper_online", "Whether heartbeats to ZooKeeper commit.", s.ZooKeeper.Online)
	m.gauge("zkfc_zookeeper_session_timeout_seconds", "The session timeout that ZooKeeper granted.", s.ZooKeeper.SessionTimeout.Seconds())

	m.flag("zkfc_lease_needed", "Whether the journal needs a lease: it is a shared directory.", s.Lease.Needed)
	m.gauge("zkfc_lease_duration_seconds", "The length of a lease.", s.Lease.Duration.Seconds())
	m.gauge("zkfc_lease_remaining_seconds", "Time left on this node's lease.", s.Lease.Left.Seconds())
	m.flag("zkfc_namenode_guardable", "Whether the guard can signal the NameNode.", s.Lease.Guardable)
	m.flag("zkfc_namenode_guarded", "Whether the guard is armed.", s.Lease.Guarded)
	m.flag("zkfc_namenode_suspended", "Whether the guard has suspended the NameNode.", s.Lease.Suspended)

	m.flag("zkfc_edits_reachable", "Whether the shared directory answers; always 1 on JournalNodes.", s.Edits.Reachable)
	m.gauge("zkfc_edits_last_txid", "The last transaction seen in the shared log.", float64(s.Edits.LastTxid))
	m.gauge("zkfc_edits_backlog_transactions", "Transactions that the NameNode would replay if promoted now.", float64(s.Edits.Backlog))
	m.reason("zkfc_edits_problem_info", "What is wrong with the shared log, or with this NameNode's use of it.", s.Edits.Problem)
}

func (m scrape) gates(gates []status.Gate) {
	for _, gate := range gates {
		m.flag("zkfc_check_success", "Whether a promotion check passes.", gate.Verdict == "pass", "check", gate.Name)
		m.gauge("zkfc_check_warnings", "Faults that a check sees but that block nothing.", float64(len(gate.Warnings)), "check", gate.Name)
		if gate.Offset != nil {
			m.gauge("zkfc_clock_offset_seconds", "The clock's distance from its reference.", gate.Offset.Seconds())
		}
	}
}

func (m scrape) policy(s status.Status) {
	paused := s.Policy.At(time.Now()).Paused
	_, drained := s.Policy.Drained[s.Node]
	m.flag("zkfc_paused", "Whether automatic failover is paused.", paused != nil)
	m.flag("zkfc_drained", "Whether this node is drained.", drained)
	m.flag("zkfc_never_promote", "Whether this node is configured never to be promoted.", s.NeverPromote)
	if paused != nil && !paused.Until.IsZero() {
		m.timestamp("zkfc_pause_end_timestamp_seconds", "When the pause ends by itself.", paused.Until)
	}
}

func (m scrape) peers(s status.Status) {
	m.flag("zkfc_holds_lock", "Whether this node holds the election's lock.", s.Holder == s.Node)
	for _, peer := range s.Peers {
		m.flag("zkfc_peer_heartbeat", "Whether a peer's controller sends heartbeats; Apache's never does.", peer.Heartbeat, "peer", peer.Node)
		m.flag("zkfc_peer_ready", "Whether a peer's heartbeat says that it could take over.", peer.Heartbeat && peer.Ready, "peer", peer.Node)
		m.flag("zkfc_peer_holds_lock", "Whether a peer holds the election's lock.", s.Holder == peer.Node, "peer", peer.Node)
	}
}

func (m scrape) transitions(s status.Status) {
	type kind struct {
		result failover.Result
		cause  failover.Cause
	}
	counts := map[kind]uint64{}
	for _, result := range results {
		for _, cause := range causes {
			counts[kind{result, cause}] = 0
		}
	}
	for _, t := range s.Transitions {
		counts[kind{t.Result, t.Cause}] += t.Count
	}
	for k, count := range counts {
		m.emit(prometheus.CounterValue, "zkfc_transitions_total", "Changes of role, and blocked attempts at one.",
			float64(count), "result", string(k.result), "cause", string(k.cause))
	}

	last := s.LastTakeover
	if last == nil {
		return
	}
	m.timestamp("zkfc_last_takeover_timestamp_seconds", "When this daemon's last takeover ended.", last.Time)
	m.gauge("zkfc_last_takeover_duration_seconds", "How long that takeover took.", last.Took().Seconds())
	phases := map[string]time.Duration{} // A phase may recur, and a series may not.
	for _, phase := range last.Phases {
		phases[phase.Name] += phase.Took
	}
	for name, took := range phases {
		m.gauge("zkfc_last_takeover_phase_seconds", "How long each phase of that takeover took.", took.Seconds(), "phase", name)
	}
}
