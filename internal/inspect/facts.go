package inspect

import (
	"zkfc/failover"
	"zkfc/sharededits"
)

// Facts are the results of the background checks.
type Facts struct {
	NameNode
	Log Log
}

// NameNode is what is known of one NameNode process. It is forgotten when another takes its place.
type NameNode struct {
	Process       string
	Role          failover.Role
	LockedOut     string // Why we cannot log in to it.
	Txid          int64
	TxidKnown     bool
	Identity      *sharededits.Identity
	SafeMode      bool
	LockStuck     bool
	LiveDataNodes int
	Blocks        int64

	Dropped        failover.Reason // It has been seen without the shared directory.
	StoragePending failover.Reason // Why we do not know whether it uses that.
}

// Log is what is known of the shared edit log.
type Log struct {
	LastTxid int64
	Segment  int64
	Damage   failover.Reason
	Recall   string // Why NFSv4 delegations cannot be recalled.
}

// Backlog is how many transactions the NameNode has yet to apply.
func (f Facts) Backlog() int64 {
	if f.Role == failover.Active || !f.TxidKnown {
		return 0
	}
	return max(f.Log.LastTxid-f.Txid, 0)
}

// EditsProblem is what the machine holds against this NameNode's edit log.
func (f Facts) EditsProblem() failover.Reason {
	return failover.Faults{Dropped: f.Dropped, Damage: f.Log.Damage}.EditsProblem()
}

// mayBeAnother reports that a probe may have met a process of which these facts are not true.
func (n NameNode) mayBeAnother(seen failover.NameNodeSeen) bool {
	switch {
	case seen.Process != n.Process:
		return true
	case n.Role == "" && !n.TxidKnown:
		return true // It has told us nothing that is worth keeping.
	case seen.Process == "":
		// Where the process cannot be seen, a silence may have been a restart.
		answers, answered := seen.Role != "", n.Role != ""
		return answers != answered
	}
	return false
}
