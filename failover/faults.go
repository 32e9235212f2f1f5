package failover

// Faults are what the background checks have found against this node. The zero value is a fit node.
type Faults struct {
	GateFailed Reason // The DNS or the clock gate has failed.
	Dropped    Reason // The NameNode no longer uses the shared directory.
	Damage     Reason // The edit log cannot be replayed as it is.
	LockedOut  string // Why the controller cannot log in to its NameNode.

	GatePending     Reason // A gate has no result yet.
	PositionUnknown bool   // The NameNode has not said which log it reads, and how far it has read.
	StoragePending  Reason // It has not said whether it uses the shared directory.
}

// EditsProblem is what is wrong between this NameNode and the edit log.
// One that has dropped the directory would not even meet the damage in it.
func (f Faults) EditsProblem() Reason {
	if !f.Dropped.None() {
		return f.Dropped
	}
	return f.Damage
}

// blocker is the fault that bars promotion. A fault that was found comes before a
// check that is still to be made, which it often causes and which has no remedy of its own.
func (f Faults) blocker() Reason {
	switch {
	case !f.GateFailed.None():
		return f.GateFailed
	case !f.EditsProblem().None():
		return f.EditsProblem()
	case f.LockedOut != "":
		return Because(CodeNameNodeUnhealthy, "the controller cannot log in to its NameNode: %s", f.LockedOut)
	case !f.GatePending.None():
		return f.GatePending
	case f.PositionUnknown:
		return Because(CodeUnchecked, "the NameNode has not yet said how far it has read the edit log")
	}
	return f.StoragePending
}
