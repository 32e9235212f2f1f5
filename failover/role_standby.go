package failover

import "slices"

// standby has no term, and a NameNode that is not known to be active. It bids when the
// active's place is vacant, or when an operator says so.
type standby struct {
	openSince Instant // Since when nothing but a better standby has kept it from bidding.
}

func (r *standby) stance() stance       { return stance{} }
func (r *standby) heed(*Machine) role   { return r }
func (r *standby) review(*Machine) role { return r }

func (r *standby) advance(m *Machine) move {
	if m.nn.mayBeActive() {
		return goOn(&activeWithoutTerm{})
	}
	planned := m.requests.takeOver != nil
	place := m.vacancy()
	if planned && m.canDepose() {
		place = vacancy{state: vacant, cause: CausePlanned}
	}
	if place.state == locked && m.holderServes() {
		m.campaign.forgetFailures()
	}
	if obstacle := m.obstacleToBid(place); !obstacle.None() {
		r.openSince, m.campaign.withdrawnAt = 0, 0 // The obstacle is now the better explanation.
		return rest(r, obstacle)
	}

	if r.openSince == 0 {
		r.openSince = m.now
	}
	// A better standby only gets a head start, so no preference can deadlock an election.
	headStartEnds := r.openSince.Add(preferenceWait)
	if better := m.betterStandby(); better != "" && !planned && !m.reached(headStartEnds) {
		m.wakeAt(headStartEnds)
		return rest(r, Because(CodeBetterStandby, "letting %s go first: it is the better standby", better))
	}

	switch {
	case !m.backingOff() && m.canCommit():
		return goOn(&takingOver{bid: m.placeBid(place.cause)})
	case m.justWithdrew():
		return rest(r, m.campaign.withdrawal)
	}
	return rest(r, Because(CodeTakingOver, "about to bid for the lock"))
}

// obstacleToBid says why a standby does not bid. Its own faults come first, since the operator can mend those.
func (m *Machine) obstacleToBid(place vacancy) Reason {
	unready := m.unready()
	switch {
	case !unready.None():
		return Because(unready.Code, "not a candidate: %s", unready.Sentence)
	case m.backingOff() && !m.campaign.blocked.None():
		return m.campaign.blocked
	case place.state != vacant:
		return place.obstacle
	case m.policy.Paused && m.requests.takeOver == nil:
		return Because(CodePaused, "not taking over: failover is paused; `haadmin resume` ends that")
	}
	return Reason{}
}

// betterStandby names a ready peer that should be preferred.
func (m *Machine) betterStandby() string {
	own := rank(m.member())
	for _, p := range m.peers {
		if m.fresh(p) && p.member.Ready && slices.Compare(rank(p.member), own) > 0 {
			return p.Node
		}
	}
	return ""
}

// rank orders standbys: first those out of safe mode, then by priority, then those that have caught up.
func rank(member Member) []int {
	return []int{zeroIf(member.SafeMode), member.Priority, zeroIf(member.Behind)}
}

func zeroIf(drawback bool) int {
	if drawback {
		return 0
	}
	return 1
}
