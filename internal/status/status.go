// Package status holds what a controller reports and stores: its status, the history,
// the operators' policy and the findings of a rehearsal. Their JSON is a stable format.
package status

import (
	"time"

	"zkfc/failover"
)

// Status is one controller's account of itself: the body of /status and of the status call.
type Status struct {
	Nameservice string    `json:"nameservice"`
	Node        string    `json:"node"`
	Host        string    `json:"host"`
	Version     string    `json:"version"`
	DaemonPID   int       `json:"daemon_pid"`
	GuardPID    int       `json:"guard_pid"`
	StartedAt   time.Time `json:"started_at"`
	// SteppedAt is the control loop's last turn. It is never more than 2 s old unless the loop is stuck.
	SteppedAt time.Time `json:"stepped_at"`

	Reason  failover.Reason `json:"reason"`           // What it is doing, and why.
	Serving bool            `json:"serving"`          // Its NameNode is the active, under a term.
	Ready   bool            `json:"ready"`            // It could take over now.
	Unready failover.Reason `json:"unready,omitzero"` // Why not.
	Blocked failover.Reason `json:"blocked,omitzero"` // Why its last takeover was given up, until some node serves.
	// Estimate is how long a takeover would take from the moment that the role is free.
	Estimate time.Duration `json:"estimate_ns"`

	Epoch        uint64 `json:"epoch"`
	Holder       string `json:"holder,omitempty"` // The node that has the lock.
	Priority     int    `json:"priority"`
	NeverPromote bool   `json:"never_promote,omitempty"`

	NameNode  NameNode  `json:"namenode"`
	ZooKeeper ZooKeeper `json:"zookeeper"`
	Lease     Lease     `json:"lease"`
	Gates     []Gate    `json:"gates"`
	Edits     Edits     `json:"edits"`
	Policy    Policy    `json:"policy"`
	Peers     []Peer    `json:"peers"`

	LastTakeover *Entry `json:"last_takeover,omitempty"` // By this daemon.
	// Transitions counts what this daemon has reported since it started.
	Transitions []TransitionCount `json:"transitions,omitempty"`
}

// NameNode is the local NameNode as its controller sees it.
type NameNode struct {
	Role    failover.Role `json:"role"` // Empty until it has first answered.
	Healthy bool          `json:"healthy"`
	Problem string        `json:"problem,omitempty"`
	PID     int           `json:"pid,omitempty"` // Zero if the process cannot be seen.
	// LockStuck: it answers health checks, but not a call that needs the namesystem lock.
	LockStuck     bool  `json:"lock_stuck,omitempty"`
	Txid          int64 `json:"txid"`
	SafeMode      bool  `json:"safe_mode"`
	LiveDataNodes int   `json:"live_datanodes"`
	Blocks        int64 `json:"blocks"`
}

// ZooKeeper is the state of the controller's session.
type ZooKeeper struct {
	Online         bool          `json:"online"` // Its heartbeats commit.
	Server         string        `json:"server,omitempty"`
	SessionTimeout time.Duration `json:"session_timeout_ns,omitempty"` // As granted.
	Problem        string        `json:"problem,omitempty"`
}

// Lease is what stops this NameNode from writing beside a successor.
type Lease struct {
	Duration time.Duration `json:"duration_ns"`
	Left     time.Duration `json:"left_ns"`
	// Needed is false on JournalNodes, which fence by themselves.
	Needed bool `json:"needed"`
	// Guardable: the NameNode can be signalled, so it is guarded whenever it is active.
	Guardable bool `json:"guardable"`
	Guarded   bool `json:"guarded"` // The guard is armed now.
	Suspended bool `json:"suspended"`
}

// Gate is the verdict of one promotion check.
type Gate struct {
	Name     string   `json:"name"`    // dns or clock.
	Verdict  string   `json:"verdict"` // pass, fail or unknown.
	Detail   string   `json:"detail"`
	Warnings []string `json:"warnings,omitempty"`
	// Offset is the clock's distance from its reference, where measured.
	Offset *time.Duration `json:"offset_ns,omitempty"`
}

// Edits is the state of the shared edit log.
type Edits struct {
	Journal   string `json:"journal"`   // file or qjournal.
	Reachable bool   `json:"reachable"` // The shared directory answers; always true on JournalNodes.
	LastTxid  int64  `json:"last_txid"`
	Backlog   int64  `json:"backlog"` // Transactions that this NameNode would replay if promoted now.
	// Problem is damage, a dropped shared directory or diverging local edits, with the remedy.
	Problem failover.Reason `json:"problem,omitzero"`
	// RecallProblem is why NFSv4 delegations cannot be recalled.
	RecallProblem string `json:"recall_problem,omitempty"`
}

// Peer is another node of the nameservice, as its last heartbeat shows it.
type Peer struct {
	Node      string        `json:"node"`
	Heartbeat bool          `json:"heartbeat"` // False for a dead controller, and for Apache's.
	Role      failover.Role `json:"role,omitempty"`
	Ready     bool          `json:"ready"`
	SafeMode  bool          `json:"safe_mode,omitempty"`
	URL       string        `json:"url"` // Of its status page.
}

// TransitionCount counts the transitions of one kind.
type TransitionCount struct {
	Result failover.Result `json:"result"`
	Cause  failover.Cause  `json:"cause"`
	Count  uint64          `json:"count"`
}

// Entry is one line of the history.
type Entry struct {
	Time time.Time `json:"time"` // When it ended.
	Node string    `json:"node"` // The controller that reports it.
	failover.Transition
	// Repeats counts further blocked attempts for the same reason, the last of them at Until.
	Repeats int       `json:"repeats,omitempty"`
	Until   time.Time `json:"until,omitzero"`
}
