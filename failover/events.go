package failover

// Event is something that the driver saw, or the outcome of an Action.
// It only adds to what the Machine knows.
type Event interface{ record(*facts) }

// Tick only tells the time.
type Tick struct{}

// ZooKeeperSeen carries a new View, read in Session.
type ZooKeeperSeen struct {
	Session int64
	View    View
}

// ZooKeeperLost says that there is no session, or no nameservice znode.
type ZooKeeperLost struct{}

// Outcome is how a call ended.
type Outcome int

// The outcomes of a call.
const (
	Unknown Outcome = iota // It may have taken effect, or may yet.
	Done
	Refused // It has had no effect and will have none.
)

// Committed answers a Commit. Stats holds the result of each Set, by znode.
type Committed struct {
	ID      uint64
	Outcome Outcome
	Stats   map[string]Stat
}

// SlotReading is one node's slot. One that was never written is left out.
type SlotReading struct {
	Slot    Slot
	Problem string // Why it cannot be read.
}

// SlotsSynced answers a SyncSlots.
type SlotsSynced struct {
	Slots   map[string]SlotReading
	Problem string // Why the write or the read failed.
}

// Role is a NameNode's HA state.
type Role string

// The roles. The zero Role is "not known".
const (
	Active   Role = "active"
	Standby  Role = "standby"
	Observer Role = "observer"
	Starting Role = "initializing"
	Gone     Role = "gone"
)

// NameNodeFound names the local NameNode's process. It comes before any answer from that process.
type NameNodeFound struct {
	Process    string // Never the same for two processes.
	Signalable bool
	Stopped    bool
	Sealed     bool // A guard has suspended it, and nothing has resumed it.
}

// NameNodeSeen is the result of a health probe. Role is empty if there was no answer.
type NameNodeSeen struct {
	Asked   Instant
	Process string // Empty if the process cannot be seen from here.
	Role    Role
	Problem string // Why it gave no answer, or why it is unhealthy.
}

// NameNodeExited says that the process can run no more code. With no Process,
// it says that no process is known and that the port refuses connections.
type NameNodeExited struct{ Process string }

// NameNodeStopped reports SIGSTOP or a frozen cgroup, and the end of either.
type NameNodeStopped struct {
	Process string
	Stopped bool
}

// Transitioned answers a Promote or a Demote.
type Transitioned struct {
	Call    uint64 // As in the action. A process that cannot be seen has no name to tell its answers by.
	To      Role
	Outcome Outcome
	Problem string
}

// Fitness is the latest word of the background checks: gates, edit log and NameNode storage.
type Fitness struct {
	Faults
	SafeMode bool
	Backlog  int64 // Transactions that the NameNode has yet to apply.
	Segment  int64
}

// PolicySeen is what operators have asked for.
type PolicySeen struct{ Paused, Drained bool }

// PeerProbed answers a ProbePeer.
type PeerProbed struct {
	Node     string
	Member   *Member // The answer of a controller of ours.
	Apache   bool    // Another controller answered in its place.
	NameNode Role    // Empty if silent; Gone if the connection was refused.
	Healthy  bool
}

// PeerDemoted answers a DemotePeer.
type PeerDemoted struct {
	Term, Node string
	OK         bool
}

// PeerFenced answers a Fence.
type PeerFenced struct {
	Term, Node string
	OK         bool
	Real       bool // The method that succeeded does something.
	Problem    string
}

// EditsPrepared answers a PrepareEdits.
type EditsPrepared struct {
	Term        string
	Applied     int64 // The NameNode's last applied txid, or less.
	End         LogEnd
	NeedsRepair bool   // Only if the action did not allow one.
	Blocker     Reason // The zero Reason if the NameNode may read the log.
}

// ReplayConfirmed answers a ConfirmReplay.
type ReplayConfirmed struct {
	Term    string
	Outcome Outcome
	Problem string
}

// WriterChecked answers a CheckWriter: Done if the NameNode's segment is still the newest.
type WriterChecked struct{ Outcome Outcome }

// GuardAnswered acknowledges an ArmGuard, a Resume or a DisarmGuard.
type GuardAnswered struct {
	Seq     uint64
	Problem string
}

// GuardSuspended says that the guard, or the kernel behind it, has stopped the NameNode.
type GuardSuspended struct{}

// GuardInherited is the first event of a daemon that an armed guard has restarted.
type GuardInherited struct {
	Process   string
	Deadline  Instant
	Suspended bool
	Lethal    bool
	Tenure    *Tenure
}

// TakeOver asks this node to become active. It gets a Reply.
type TakeOver struct {
	Request      uint64
	By           string
	AssumeFenced []string
	Until        Instant // When to stop waiting for the lock.
}

// Cede is Apache's cedeActive: step down, and stay out until then. It gets a Reply.
type Cede struct {
	Request uint64
	By      string
	Until   Instant // Zero: rejoin now.
}

// Shutdown asks for an orderly Exit. SIGTERM sends one without KeepGuarding,
// and a daemon whose guard has died sends one with it.
type Shutdown struct {
	// KeepGuarding puts off the Exit for as long as it would leave an active NameNode
	// unguarded. A Shutdown without it, earlier or later, overrides that.
	KeepGuarding bool
}
