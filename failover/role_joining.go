package failover

// joining is the first role. It touches nothing until a heartbeat has committed, which
// shows that no other controller is running for this NameNode. So without ZooKeeper it does not
// even read the slots. Only a daemon that an armed guard has restarted is spared this wait.
type joining struct{}

func (r *joining) stance() stance       { return stance{} }
func (r *joining) review(*Machine) role { return r }

func (r *joining) heed(m *Machine) role {
	if inherited := m.news.inherited; inherited != nil && inherited.Tenure != nil {
		return m.continueTenure(*inherited.Tenure, inherited.Deadline)
	}
	if m.beat.joined {
		return m.withoutTerm()
	}
	return r
}

func (r *joining) advance(m *Machine) move {
	switch {
	case m.zk.session != 0:
		return rest(r, Because(CodeStarting, "making sure that no other controller is running for %s", m.cfg.Node))
	case m.justStarted():
		return rest(r, Because(CodeStarting, "connecting to ZooKeeper"))
	}
	return rest(r, Because(CodeZooKeeperLost, "waiting for a ZooKeeper session before doing anything"))
}

// continueTenure takes up the term of the daemon before this one, where the guard last heard of it.
func (m *Machine) continueTenure(tenure Tenure, deadline Instant) role {
	t := &term{Tenure: tenure, stage: held, guarded: true, markedAt: m.now}
	t.lease = lease{deadline: deadline, seenInView: true}
	t.report = Transition{To: m.cfg.Node, Epoch: t.Epoch, Cause: t.Cause}
	switch {
	case t.Promoting:
		// The guard is armed before the call is sent, so nobody knows whether it was. It is never sent again.
		return &promoting{term: t, stage: called}
	case t.Unconfirmed:
		return &promoting{term: t, stage: confirming}
	}
	return &serving{term: t}
}
