package simulation

import (
	"testing"
	"time"

	"zkfc/failover"
)

var threeNodes = []layout{{time.Second, 3, false, "file"}, {10 * time.Second, 3, false, "qjournal"}}

func firstRunsApache(i int, s *setup) { s.apache = i == 0 }

func TestPlannedFailoverLandsOnItsTarget(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		request := c.second.takeOver()
		c.expectFailover(c.second.transitionTime+15*ms, released, demoted)
		c.expectReply(request, "", 0)
		c.expectCalm(1)
		c.expectActive(c.second, 0)
	})
}

func TestPlannedFailoversBackToBack(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		for i := 1; i <= 12; i++ {
			target := c.nodes[i%len(c.nodes)]
			c.expectReply(target.takeOver(), "", 50*ms)
			c.expectActive(target, 0)
			c.wait(10*ms + c.upTo(100*ms))
		}
		c.expectCalm(12)
	})
}

func TestPlannedFailoverIgnoresADeadThirdNode(t *testing.T) {
	play(t, threeNodes, nil, func(c *cluster) {
		c.nodes[2].powerOff(forever)
		c.wait(c.upTo(2 * c.lease))
		c.second.takeOver()
		c.expectFailover(50*ms, released, demoted)
	})
}

func TestUnfitNodeIsNeverPromotedNorDemoted(t *testing.T) {
	for code, faults := range map[failover.Code]failover.Faults{
		failover.CodeClock:         {GateFailed: failover.Because(failover.CodeClock, "unfit")},
		failover.CodeEditsDropped:  {Dropped: failover.Because(failover.CodeEditsDropped, "unfit")},
		failover.CodeEditsDiverged: {Damage: failover.Because(failover.CodeEditsDiverged, "unfit")},
	} {
		play(t, fileLayouts, nil, func(c *cluster) {
			for _, n := range c.nodes {
				n.setFitness(failover.Fitness{Faults: faults})
			}
			c.expectReply(c.second.takeOver(), code, 0)
			c.expectServingFor(20 * time.Second)
			c.first.process.exit()
			c.expectNoPromotionFor(20 * time.Second)
			c.expectReason(c.second, code, 0)
			c.second.setFitness(failover.Fitness{})
			c.expectActive(c.second, 50*ms)
		})
	}
}

func TestBetterStandbyGoesFirst(t *testing.T) {
	play(t, threeNodes, func(i int, s *setup) { s.config.Priority = i }, func(c *cluster) {
		c.first.process.exit()
		c.expectActive(c.nodes[2], 50*ms)
	})
	for _, drawback := range []failover.Fitness{{SafeMode: true}, {Backlog: 1_000_000}} {
		play(t, threeNodes, nil, func(c *cluster) {
			c.nodes[2].setFitness(drawback)
			c.wait(time.Second)
			c.first.process.exit()
			c.expectActive(c.second, 50*ms)
		})
	}
}

func TestPreferenceForADeadStandbyCostsASecond(t *testing.T) {
	play(t, threeNodes, func(i int, s *setup) { s.config.Priority = i }, func(c *cluster) {
		c.nodes[2].powerOff(forever)
		c.first.process.exit()
		c.expectActive(c.second, 1100*ms)
	})
}

func TestPauseStopsOnlyAutomaticFailover(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		for _, n := range c.nodes {
			n.setPolicy(failover.PolicySeen{Paused: true})
		}
		c.first.process.freeze(20 * time.Second)
		c.expectCalm(0)
		c.first.process.exit()
		c.expectNoPromotionFor(time.Minute)
		c.expectReason(c.second, failover.CodePaused, 0)
		c.expectReply(c.second.takeOver(), "", 50*ms)
	})
}

func TestDrainedAndNeverPromoteNodesStayOut(t *testing.T) {
	play(t, threeNodes, func(i int, s *setup) { s.config.NeverPromote = i == 2 }, func(c *cluster) {
		c.second.setPolicy(failover.PolicySeen{Drained: true})
		c.first.process.exit()
		c.expectNoPromotionFor(20 * time.Second)
		c.expectReply(c.second.takeOver(), failover.CodeDrained, 0)
		c.expectReply(c.nodes[2].takeOver(), failover.CodeNeverPromote, 0)
		c.second.setPolicy(failover.PolicySeen{})
		c.expectActive(c.second, 50*ms)
	})
}

func TestDampingHoldsASlowNodeButNotADeadOne(t *testing.T) {
	play(t, []layout{fileLayouts[0], allLayouts[1]}, nil, func(c *cluster) {
		c.first.process.sickUntil = c.now + 10*time.Second
		c.expectFailover(5*time.Second, released)
		c.wait(20 * time.Second)
		c.second.process.sickUntil = c.now + forever
		c.expectCalm(1)
		c.expectReason(c.second, failover.CodeDamped, 0)
		c.second.process.exit()
		c.expectActive(c.first, 50*ms)
	})
}

func TestSicknessThatAllShareMovesNothing(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		for _, n := range c.nodes {
			n.process.sickUntil = c.now + 30*time.Second
		}
		c.expectCalm(0)
	})
}

func TestCedeHandsOverAndStaysOut(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		request := c.first.cede(time.Minute)
		c.expectFailover(50*ms, released)
		c.expectReply(request, "", 0)
		for _, n := range c.nodes[1:] {
			n.powerOff(forever)
		}
		c.wait(50 * time.Second)
		c.expectReason(c.first, failover.CodeCeded, 0)
		c.expectReply(c.first.cede(0), "", 0)
		c.expectActive(c.first, 50*ms)
	})
}

func TestApacheHolderIsNeverDeposed(t *testing.T) {
	play(t, allLayouts, firstRunsApache, func(c *cluster) {
		c.first.cutNetwork(time.Minute)
		c.expectReply(c.second.takeOver(), failover.CodeStandingBy, 2*time.Second)
		c.expectCalm(0)
	})
}

func TestApacheHolderThatLosesItsLockIsDemotedFirst(t *testing.T) {
	play(t, allLayouts, firstRunsApache, func(c *cluster) {
		c.endHoldersSession()
		c.expectFailover(300*ms, demoted)
		c.expectCalm(1)
	})
}

func TestCrashUnderApacheFailsOver(t *testing.T) {
	play(t, allLayouts, firstRunsApache, func(c *cluster) {
		c.first.process.exit()
		c.endHoldersSession()
		c.expectFailover(300*ms, failover.ProofExited, failover.ProofFenced, epoch)
	})
}

func TestUnreachableApacheNodeIsNoLeaseHolder(t *testing.T) {
	play(t, fileLayouts, firstRunsApache, func(c *cluster) {
		c.first.cutNetwork(forever)
		c.endHoldersSession()
		c.expectReason(c.second, failover.CodeNoProof, 15*time.Second)
		c.expectNoPromotionFor(time.Minute)
	})
}

// The node's slot says released, but our controller is no longer the one that runs there.
func TestOldSlotDoesNotVouchForANodeRolledBackToApache(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		for _, n := range c.nodes[1:] {
			n.cede(5 * time.Second)
		}
		c.first.cede(forever)
		c.wait(time.Second)
		c.first.apache = true
		c.first.daemon.send(failover.Shutdown{})
		c.wait(time.Second)
		c.apacheTakesLock(c.first)
		c.wait(10 * time.Second)
		c.first.cutNetwork(forever)
		c.endHoldersSession()
		c.expectNoPromotionFor(time.Minute)
	})
}

func TestMigrationFromApacheCostsAtMostOneHandover(t *testing.T) {
	play(t, allLayouts, firstRunsApache, func(c *cluster) {
		c.first.apache = false
		c.first.startService()
		c.wait(c.upTo(c.first.sessionTimeout))
		if lock := c.zk.lock; lock != nil && lock.Owner == 1 {
			c.endHoldersSession()
		}
		c.expectCalm(1)
	})
}

func TestAServingNodeMendsASpoiltBreadcrumb(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.spoilBreadcrumb()
		c.expectServingFor(3 * c.lease)
		if c.zk.crumb.Value.Node != c.first.id {
			c.t.Errorf("the breadcrumb is %+v", c.zk.crumb.Value)
		}
	})
}
