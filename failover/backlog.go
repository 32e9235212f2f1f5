package failover

import "time"

// rollPatience is how long a roll that bounds the backlog may take.
const rollPatience = 5 * time.Second

// ProgressSeen says how far our NameNode has read the edit log, and how far another node's has written it.
type ProgressSeen struct{ Applied, Written int64 }

// RollLog has Node's NameNode finish its segment and begin another.
type RollLog struct {
	Request uint64 // The planned failover that it serves; zero if none.
	Node    string
	Purpose RollPurpose
	Backlog int64 // For the log.
	Within  time.Duration
}

func (RollLog) action() {}

// RollPurpose says why a log is rolled.
type RollPurpose string

// The purposes of a roll.
const (
	BoundBacklog    RollPurpose = "bound-backlog"
	BeginCatchingUp RollPurpose = "begin-catching-up"
	KeepCatchingUp  RollPurpose = "keep-catching-up"
)

// LogRolled answers a RollLog.
type LogRolled struct {
	Request uint64
	Segment int64 // The first txid of the new segment.
	OK      bool
}

// backlogBound rolls the active's log when much has been written, since a
// standby loads only finished segments, and a promotion must load the rest.
type backlogBound struct {
	progress ProgressSeen // Zero once it has been weighed.
	rolledAt int64        // The active's txid when we last had it roll.
	rolling  bool
}

func (e ProgressSeen) record(f *facts) { f.errands.backlog.progress = e }

func (e LogRolled) record(f *facts) {
	if e.Request == 0 {
		f.errands.backlog.rolling = false
		return
	}
	p := f.errands.plan(e.Request)
	if p != nil {
		p.catchUp.recordRoll(f.now, e)
	}
}

// step takes the lock's holder, if that is another node.
func (b *backlogBound) step(limit int64, holder string, out *output) {
	// Each report counts once: a later holder must not be rolled for what an earlier one wrote.
	seen := b.progress
	b.progress = ProgressSeen{}
	if limit == 0 || holder == "" || b.rolling {
		return
	}
	// What our last roll finished is on its way to the standby, and another would not hasten it.
	if seen.Written-max(seen.Applied, b.rolledAt) < limit {
		return
	}
	b.rolling, b.rolledAt = true, seen.Written // Also if it fails, as in safe mode: once per limit is enough.
	out.do(RollLog{Node: holder, Purpose: BoundBacklog, Backlog: seen.Written - seen.Applied, Within: rollPatience})
}
