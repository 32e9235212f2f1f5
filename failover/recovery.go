package failover

// A daemon that starts beside a running NameNode must learn what the last one left. If the guard
// has lived, it says so. If both died, only our own slot and the process itself can tell.

func (e GuardInherited) record(f *facts) {
	if f.beat.joined {
		return // It would overwrite newer knowledge.
	}
	f.news.inherited = &e
	f.beat.joined = true // The guard runs one daemon at a time, and the last had joined.
	f.nn = nameNode{process: e.Process, signalable: true, state: Active}
	f.guard = guardLink{state: armed, suspendedAt: f.now}
	f.guard.told = guardOrders{process: e.Process, deadline: e.Deadline, lethal: e.Lethal}
	if e.Suspended {
		f.guard.suspension = suspendedNow
	}
	if e.Tenure == nil {
		// A guard that was armed without a term knows nothing of promotions, so one may be on its way.
		f.nn.promotion.state = unanswered
		return
	}
	if e.Tenure.Promoting {
		f.nn.state, f.nn.promotion.state = Standby, unanswered
	}
	f.guard.inheritedLease = e.Tenure.Lease
	f.disk.announce(e.Tenure.Epoch)
	f.disk.bar(e.Tenure.Epoch)
}

// recoverOwnSlot picks up from a controller that died whole, guard and all. It runs once,
// as soon as both the slot and the NameNode are known. Our slot is not written before that.
// A stopped NameNode cannot tell its state, so until then the role is standby even if it is active.
func (m *Machine) recoverOwnSlot() {
	d, n := &m.disk, &m.nn
	nameNodeKnown := n.process != "" || n.state != ""
	if d.recovered || !d.read || !nameNodeKnown {
		return
	}
	d.recovered = true
	if m.guard.state == armed || n.state == Gone {
		return
	}

	described := d.own.State != "" && d.own.Process == n.process
	// The kernel stops a guarded NameNode when its guard dies.
	leftStopped := n.foundSealed || (described && n.stopped)
	switch {
	case described && d.own.State == Released:
		if n.foundSealed { // The guard died between the step-down and its disarming.
			m.do(Thaw{n.process})
		}
	case n.signalable && leftStopped:
		m.guardStoppedNameNode(described)
	case described && d.own.State == Unguarded && d.own.Promoting && n.state != Active:
		n.promotion.state = unanswered
	}
}

// guardStoppedNameNode takes a NameNode that cannot be asked for active, and puts it
// under the new guard with a deadline that has passed. Only a new term resumes it.
func (m *Machine) guardStoppedNameNode(described bool) {
	own, n, g := m.disk.own, &m.nn, &m.guard
	n.state, n.promotion = Active, promotion{}
	if own.Promoting || !described {
		n.promotion.state = unanswered
	}
	// If neither the slot nor a seal shows a guard, it may only be
	// frozen, and counts as suspended once the new guard says so.
	g.suspension, g.resumeSeq, g.suspendedAt = notSuspended, 0, m.now
	if own.State == Guarded || n.foundSealed {
		g.suspension = suspendedNow
	}
	m.arm(guardOrders{process: n.process, deadline: m.now, lethal: m.lapseIsFinal()}, nil)
}
