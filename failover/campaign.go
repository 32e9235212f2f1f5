package failover

import "time"

// campaign paces this node's bids, and remembers why the last ones failed.
type campaign struct {
	retryAt Instant       // No bid is placed before this.
	backoff time.Duration // Doubles with each blocked takeover.
	blocked Reason        // Why the last takeover was blocked, until some node serves.

	withdrawal  Reason // Why the last bid was withdrawn.
	withdrawnAt Instant
}

func (m *Machine) backingOff() bool { return !m.reached(m.campaign.retryAt) }

// justWithdrew reports that the last withdrawal still explains why there is no bid.
func (m *Machine) justWithdrew() bool {
	return m.campaign.withdrawnAt != 0 && !m.reached(m.campaign.withdrawnAt.Add(retryPause))
}

// forgetFailures follows once some node serves.
func (c *campaign) forgetFailures() { c.blocked, c.backoff = Reason{}, 0 }

// There are two ways to give up a term that has not served: withdraw and block. Each returns
// the role to go on with. That is former, if the term was to replace the term of that role.

// withdraw gives up a bid for a reason that may pass in a moment. Bids cross all
// the time, so it is said, but is kept out of the history.
func (m *Machine) withdraw(t *term, former role, why Reason) role {
	c := &m.campaign
	c.withdrawal = Because(why.Code, "withdrew the bid for epoch %d: %s", t.Epoch, why.Sentence)
	c.withdrawnAt, m.out.withdrew = m.now, true
	c.retryAt = m.now.Add(retryPause)
	if former != nil {
		c.retryAt = m.now.Add(m.cfg.Interval()) // The NameNode has a term, so there is no hurry.
	}
	return m.abandon(t, former)
}

// withdrawWithoutLock withdraws a bid that ZooKeeper refused, or did not answer.
func (m *Machine) withdrawWithoutLock(t *term, former role) role {
	next := m.withdraw(t, former, Because(CodeOutbid, "the lock could not be taken"))
	if m.news.commit.Outcome == Refused && former == nil {
		m.campaign.retryAt = 0 // It may only have crossed a renewal; the next view tells.
	}
	return next
}

// block gives up a takeover that cannot succeed as things stand. The lock goes
// back, so that a node that is better placed can try.
func (m *Machine) block(t *term, former role, why Reason) role {
	t.report.Result, t.report.Reason = Blocked, why
	m.do(Report{t.report})
	c := &m.campaign
	c.blocked = why
	c.backoff = min(max(2*c.backoff, firstBackoff), maxBackoff)
	c.retryAt = m.now.Add(c.backoff)
	m.answerTakeOver(why)
	return m.abandon(t, former)
}

func (m *Machine) abandon(t *term, former role) role {
	m.endTerm(t, t.Cause) // The next bidder reports the cause that this one had.
	if former != nil {
		return former
	}
	return m.withoutTerm()
}

func outbid() Reason {
	return Because(CodeOutbid, "another controller bid for the role at the same time")
}

func sessionEndedInTakeover() Reason {
	return Because(CodeZooKeeperLost, "the ZooKeeper session ended during the takeover")
}
