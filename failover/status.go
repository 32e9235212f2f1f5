package failover

import "time"

// Status is the machine's state as operators see it.
type Status struct {
	Member    Member
	Reason    Reason
	Unready   Reason // Why this node could not take over now; zero if it could.
	Blocked   Reason // Why its last takeover was given up, until some node serves.
	Serving   bool   // Its NameNode is active and running under a term.
	Epoch     uint64
	Holder    string // The lock's node.
	Online    bool   // Its heartbeats commit.
	SharedDir bool   // Its slot can be written and read.
	Guarded   bool
	Suspended bool
	Problem   string // What is wrong with the NameNode.
	LeaseLeft time.Duration
}

// Status describes the machine as of the last Step.
func (m *Machine) Status() Status {
	s := Status{
		Member: m.member(), Reason: m.reason, Unready: m.unready(), Blocked: m.campaign.blocked,
		Epoch: m.zk.view.record().Epoch, Online: m.online(), SharedDir: m.diskWorks(),
		Guarded: m.guard.state == armed, Suspended: m.guard.suspended(), Problem: m.nn.trouble(),
	}
	if lock := m.zk.view.Lock; lock != nil {
		s.Holder = lock.Value.Node
	}
	if t := m.role.stance().term; t != nil {
		_, steppingDown := m.role.(*steppingDown)
		s.Epoch = t.Epoch
		s.Serving = m.nn.state == Active && !s.Suspended && !m.nn.stopped && !steppingDown
		s.LeaseLeft = max(t.lease.deadline.Sub(m.now), 0)
	}
	return s
}
