package failover

import "time"

// Decision is the result of one Step.
type Decision struct {
	Actions []Action // To be started in order; none may block the next Step.
	Reason  Reason
	WakeAt  Instant // Step again by then, even if nothing happens.
}

// Action is work for the driver. Where an event answers it, exactly one must.
type Action interface{ action() }

// Commit runs Ops as one ZooKeeper multi, in Session and no other.
type Commit struct {
	ID      uint64
	Session int64
	Ops     []Op
}

// SyncSlots writes our slot, if Write is set, and only then reads every slot [4] [5].
type SyncSlots struct{ Write *Slot }

// Promote sends transitionToActive once, on a standing connection to Process, unless NotAfter has passed.
type Promote struct {
	Call     uint64
	Process  string
	NotAfter Instant
}

// Demote sends transitionToStandby to the local NameNode.
type Demote struct {
	Call    uint64
	Process string
}

// Kill sends SIGKILL to the local NameNode.
type Kill struct{ Process string }

// Thaw unseals and continues a local NameNode that no longer needs a lease to run.
type Thaw struct{ Process string }

// ProbePeer asks a peer's controller and NameNode how they are.
type ProbePeer struct{ Node string }

// DemotePeer sends transitionToStandby to a peer's NameNode.
type DemotePeer struct{ Term, Node string }

// Fence runs the fencing methods against a peer.
type Fence struct{ Term, Node string }

// CancelFences ends the fencers that a term started. Each still reports back.
type CancelFences struct{ Term string }

// PrepareEdits verifies everything that the NameNode will replay.
type PrepareEdits struct {
	Term      string
	Epoch     uint64
	MayRepair bool
	Settle    time.Duration // How long to watch for a segment that still grows.
	// WriterMayWake says that some proof is a lapsed lease, of which a paused host knows nothing.
	WriterMayWake bool
	AssumedFenced []string // The nodes that the operator has vouched for.
}

// LogEnd is where a verified edit log ends.
type LogEnd struct {
	LastTxid int64 `json:"last_txid"`
	Segment  int64 `json:"segment"` // The first txid of the segment that holds LastTxid.
}

// ConfirmReplay checks that the promoted NameNode went on from End.
type ConfirmReplay struct {
	Term string
	End  LogEnd
}

// CheckWriter asks whether the local NameNode's segment is still the newest, on the same inode.
type CheckWriter struct{ Process string }

// ArmGuard has the guard suspend Process at Deadline, and keep Tenure for a restarted daemon.
type ArmGuard struct {
	Seq      uint64
	Process  string
	Deadline Instant
	Grace    time.Duration // After this the kernel acts for a guard that has not.
	Lethal   bool          // The kernel then kills the NameNode, and does not just stop it.
	Tenure   *Tenure
}

// Resume has the guard continue a suspended NameNode, if its deadline is still ahead.
type Resume struct{ Seq uint64 }

// DisarmGuard lets the NameNode run without a deadline. It continues no suspended process.
type DisarmGuard struct{ Seq uint64 }

// Reply answers a PlanFailover, a TakeOver or a Cede.
type Reply struct {
	Request uint64
	Refusal Reason // The zero Reason on success.
}

// Report is an entry for the history.
type Report struct{ Transition Transition }

// Exit ends the daemon.
type Exit struct{ Problem string }

func (Commit) action()        {}
func (SyncSlots) action()     {}
func (Promote) action()       {}
func (Demote) action()        {}
func (Kill) action()          {}
func (Thaw) action()          {}
func (ProbePeer) action()     {}
func (DemotePeer) action()    {}
func (Fence) action()         {}
func (CancelFences) action()  {}
func (PrepareEdits) action()  {}
func (ConfirmReplay) action() {}
func (CheckWriter) action()   {}
func (ArmGuard) action()      {}
func (Resume) action()        {}
func (DisarmGuard) action()   {}
func (Reply) action()         {}
func (Report) action()        {}
func (Exit) action()          {}
