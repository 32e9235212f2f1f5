package failover

import "slices"

// errands are the small machines that run beside the election. None of them moves a role.
// Operators may ask twice, and the second must not wait for the first, so each request has its own.
type errands struct {
	planned []*plannedFailover
	repairs []*crumbRepair
	backlog backlogBound
}

// plan is nil if that request has ended. A late answer to one of its calls is then dropped.
func (e *errands) plan(request uint64) *plannedFailover {
	for _, p := range e.planned {
		if p.Request == request {
			return p
		}
	}
	return nil
}

// repair is nil if that request has ended.
func (e *errands) repair(request uint64) *crumbRepair {
	for _, r := range e.repairs {
		if r.Request == request {
			return r
		}
	}
	return nil
}

// prepareErrands comes before the role decides, so that a bid leaves in the very Step that ends a catch-up.
func (m *Machine) prepareErrands() {
	e := &m.errands
	e.backlog.step(m.cfg.RollBacklog, m.otherHolder(), &m.out)
	for _, r := range e.repairs {
		r.step(m.now, m.cfg, &m.out)
	}
	for _, p := range e.planned {
		m.admitTakeOver(p.prepare(m.now, m.cfg, m.standing(), &m.out))
	}
	e.forgetEnded()
}

// followErrands comes after the requests have been answered.
func (m *Machine) followErrands() {
	for _, p := range m.errands.planned {
		p.follow(m.cfg, m.standing(), &m.out)
	}
	m.errands.forgetEnded()
}

// abandonErrands answers everybody, since the daemon exits.
func (m *Machine) abandonErrands(why Reason) {
	for _, p := range m.errands.planned {
		p.abandon(why, &m.out)
	}
	for _, r := range m.errands.repairs {
		r.finish(false, why.Sentence, &m.out)
	}
	m.errands.forgetEnded()
}

// replyToTakeOver tells whoever made it. A planned failover may have more to do before the operator hears.
func (m *Machine) replyToTakeOver(request *TakeOver, refusal Reason) {
	p := m.errands.plan(request.Request)
	if p == nil {
		m.do(Reply{request.Request, refusal})
		return
	}
	p.answered, p.refusal = true, refusal
}

func (e *errands) forgetEnded() {
	e.planned = slices.DeleteFunc(e.planned, func(p *plannedFailover) bool { return p.stage == plannedOver })
	e.repairs = slices.DeleteFunc(e.repairs, func(r *crumbRepair) bool { return r.stage == repairOver })
}

func (m *Machine) standing() standing {
	status := m.Status()
	return standing{serving: status.Serving, ready: status.Unready.None(), holder: m.otherHolder(), members: m.zk.view.Members}
}

// otherHolder names the lock's holder, if that is one of the peers.
func (f *facts) otherHolder() string {
	lock := f.zk.view.Lock
	if lock == nil || !slices.ContainsFunc(f.cfg.Peers, func(p Peer) bool { return p.Node == lock.Value.Node }) {
		return ""
	}
	return lock.Value.Node
}
