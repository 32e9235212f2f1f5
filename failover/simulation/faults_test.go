package simulation

import (
	"testing"
	"time"

	"zkfc/failover"
)

const (
	released = failover.ProofReleased
	demoted  = failover.ProofDemoted
	lapsed   = failover.ProofLeaseLapsed
	epoch    = failover.ProofJournalEpoch
)

func healthUsesDisk(_ int, s *setup) { s.healthUsesDisk = true }

func TestCrashCostsOnlyTheTransition(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.process.exit()
		c.expectFailover(c.second.transitionTime+10*ms, released)
	})
}

func TestCrashWithATornFlushIsRepairedFirst(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		c.journal.torn = true
		c.first.process.exit()
		c.expectFailover(50*ms, released)
		if c.journal.torn {
			c.t.Fatal("promoted without the repair")
		}
	})
}

func TestDamageBlocksPromotionUntilMended(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		c.journal.damaged = true
		c.first.process.exit()
		c.expectReason(c.second, failover.CodeEditsDamaged, time.Second)
		c.expectNoPromotionFor(time.Minute)
		c.journal.damaged = false
		c.await("one serves", 9*time.Second, func() bool { return c.active() != nil })
	})
}

func TestFrozenNameNodeIsReplacedAfterTheStallTimeout(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.process.freeze(forever)
		c.expectNoPromotionFor(3900 * ms)
		c.expectFailover(200*ms, released)
	})
}

func TestLongCollectionIsRiddenOut(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.process.collectGarbage(30 * time.Second)
		c.expectCalm(0)
	})
}

func TestLostHostIsReplacedWithinTheLease(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.powerOff(forever)
		c.expectFailover(c.lease+500*ms, lapsed, epoch)
	})
}

func TestActiveCutOffFromZooKeeperAndPeersHandsOverCleanly(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		c.first.cutZooKeeper(40 * time.Second)
		c.first.cutNetwork(40 * time.Second)
		c.expectFailover(c.lease+c.lease/5+500*ms, released)
		c.expectCalm(1)
	})
}

func TestActiveCutOffFromZooKeeperAloneGoesOn(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.cutZooKeeper(time.Minute)
		c.expectServingFor(90 * time.Second)
		c.expectCalm(0)
	})
}

func TestIsolatedActiveNeverWritesAgain(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		old := c.first.process
		c.first.isolate(30 * time.Second)
		c.expectFailover(c.lease+500*ms, lapsed)
		c.await("the old NameNode is killed", 31*time.Second, func() bool { return old.dead })
	})
}

func TestIsolatedActiveResumesIfNobodyTookOver(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		for _, n := range c.nodes {
			n.isolate(time.Minute)
		}
		c.expectReason(c.first, failover.CodeSuspended, c.lease)
		c.expectActive(c.first, 61*time.Second)
		c.expectCalm(0)
	})
}

func TestZooKeeperTroubleNeverInterruptsTheActive(t *testing.T) {
	for name, strike := range map[string]func(c *cluster){
		"down for minutes": func(c *cluster) { c.zooKeeperOutage(3 * time.Minute) },
		"leader frozen":    func(c *cluster) { c.zooKeeperOutage(c.lease + c.upTo(c.lease)) },
		"wiped":            func(c *cluster) { c.wipeZooKeeper(c.upTo(20 * time.Second)) },
		"wiped, then down": func(c *cluster) {
			c.deleteZnodes()
			c.wait(c.upTo(5 * ms))
			c.zooKeeperOutage(time.Minute)
		},
		"session expired": (*cluster).endHoldersSession,
		"znodes deleted":  (*cluster).deleteZnodes,
	} {
		t.Run(name, func(t *testing.T) {
			play(t, allLayouts, nil, func(c *cluster) {
				strike(c)
				c.expectServingFor(max(c.zk.downUntil-c.now, 0) + 30*time.Second)
				c.expectCalm(0)
				c.first.process.exit()
				c.expectFailover(50*ms, released)
			})
		})
	}
}

func TestSharedDirectoryHungForAllChangesNothing(t *testing.T) {
	for _, adjust := range []func(int, *setup){nil, healthUsesDisk} {
		play(t, fileLayouts, adjust, func(c *cluster) {
			for _, n := range c.nodes {
				n.hangDisk(3*time.Minute + c.upTo(time.Second))
			}
			c.expectServingFor(4 * time.Minute)
			c.expectCalm(0)
		})
	}
}

func TestAMountThatReturnsLaterThanTheOthersChangesNothing(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		c.first.hangDisk(100 * time.Second)
		for _, n := range c.nodes[1:] {
			n.hangDisk(time.Minute)
		}
		c.expectServingFor(3 * time.Minute)
		c.expectCalm(0)
	})
}

func TestSharedDirectoryHungForTheActiveAloneFailsOver(t *testing.T) {
	for _, adjust := range []func(int, *setup){nil, healthUsesDisk} {
		play(t, fileLayouts, adjust, func(c *cluster) {
			c.first.hangDisk(forever)
			c.expectFailover(max(3*c.lease, 5*time.Second)+500*ms, released)
		})
	}
}

func TestKilledNameNodeThatNeverExitsIsOutwaited(t *testing.T) {
	play(t, fileLayouts, func(_ int, s *setup) { s.lingers = true }, func(c *cluster) {
		c.first.hangDisk(forever)
		c.expectFailover(max(3*c.lease, 5*time.Second)+c.lease+1500*ms, lapsed)
	})
}

func TestKilledDaemonContinuesItsTerm(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.killDaemon(100 * ms)
		c.expectServingFor(time.Minute)
		c.expectCalm(0)
	})
}

func TestRestartedDaemonStillConfirmsTheReplay(t *testing.T) {
	for name, moment := range map[string]func(*failover.Tenure) bool{
		"during the promotion": func(tenure *failover.Tenure) bool { return tenure.Promoting },
		"after it":             func(tenure *failover.Tenure) bool { return !tenure.Promoting },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, fileLayouts, nil, func(c *cluster) {
				promoted := c.second.process
				promoted.skipsEdits = true
				c.second.takeOver()
				c.await("the promotion to begin", time.Second, func() bool { return c.journal.recoverer == promoted })
				for !moment(c.second.guard.tenure) {
					c.wait(guardLatency / 2)
				}
				c.second.killDaemon(10 * ms)
				c.await("the NameNode to be killed", time.Second, func() bool { return promoted.dead })
			})
		})
	}
}

func TestStoppedDaemonIsReplacedInsideTheLease(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.daemon.stop(forever)
		c.expectServingFor(c.lease / 2) // The guard must not wait much longer than this.
		c.first.killDaemon(100 * ms)
		c.expectServingFor(30 * time.Second)
		c.expectCalm(0)
	})
}

func TestSIGTERMHandsOverCleanly(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		daemon := c.first.daemon
		daemon.send(failover.Shutdown{})
		c.expectFailover(50*ms, released)
		if !daemon.dead {
			c.t.Fatal("the daemon has not exited")
		}
		c.expectCalm(1)
	})
}

func TestSIGTERMWithNoSuccessorLeavesTheActiveServing(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		for _, n := range c.nodes[1:] {
			n.stopService(time.Minute)
		}
		c.wait(2 * c.lease)
		daemon := c.first.daemon
		daemon.send(failover.Shutdown{})
		if c.expectServingFor(100 * ms); !daemon.dead {
			c.t.Fatal("the daemon has not exited")
		}
		c.expectServingFor(2 * time.Minute)
		c.expectCalm(0)
	})
}

func TestKilledGuardCostsAtMostOneHandover(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.guard.kill()
		c.expectCalm(1)
	})
}

func TestLostGuardNeverLeavesTheActiveUnguarded(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		for _, n := range c.nodes[1:] {
			n.cede(time.Minute)
		}
		c.wait(time.Second)
		daemon := c.first.daemon
		c.first.guard.kill()
		c.expectActive(c.first, 100*ms)
		c.expectServingFor(50 * time.Second)
		if daemon.dead || c.first.slot.slot.State != failover.Guarded {
			c.t.Fatalf("the daemon has left, or its slot is %s", c.first.slot.slot.State)
		}
		c.expectCalm(1)
		if !daemon.dead {
			c.t.Fatal("the daemon did not hand over and exit once it could")
		}
	})
}

func TestStartRaisesNoAlarm(t *testing.T) {
	play(t, fileLayouts, nil, func(c *cluster) {
		c.second.stopService(time.Second)
		c.second.cutZooKeeper(1200 * ms)
		c.second.hangDisk(1400 * ms)
		for range 2000 {
			c.wait(ms)
			if code := c.second.daemon.reason.Code; code == failover.CodeZooKeeperLost || code == failover.CodeSharedDirLost {
				c.t.Fatal(c.reasons())
			}
		}
		c.second.stopService(0)
		c.second.hangDisk(forever)
		c.expectReason(c.second, failover.CodeSharedDirLost, 1100*ms)
	})
}

func TestServiceKilledAndRestartedAtOnceCostsNoRestart(t *testing.T) {
	play(t, allLayouts, nil, func(c *cluster) {
		c.first.stopService(200 * ms)
		c.expectCalm(1)
	})
}

func TestDaemonAndGuardGoneInAPartitionLeaveOneWriter(t *testing.T) {
	for name, strike := range map[string]func(n *node){
		"killed":  func(n *node) { n.stopService(time.Minute) },
		"stopped": func(n *node) { n.guard.stop(time.Minute); n.daemon.stop(time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, fileLayouts, nil, func(c *cluster) {
				old := c.first.process
				strike(c.first)
				c.first.cutNetwork(time.Minute)
				c.first.cutZooKeeper(time.Minute)
				c.expectFailover(c.lease+500*ms, lapsed)
				c.await("the old NameNode is killed", 2*time.Minute, func() bool { return old.dead })
			})
		})
	}
}

func TestLostUnguardedHostWaitsForTheOperator(t *testing.T) {
	play(t, fileLayouts, func(_ int, s *setup) { s.unguarded = true }, func(c *cluster) {
		c.first.powerOff(forever)
		c.expectReason(c.second, failover.CodeNoProof, c.lease+15*time.Second)
		c.expectNoPromotionFor(time.Minute + c.upTo(10*time.Second))
		request := c.second.takeOver(c.first.id)
		c.expectFailover(6*time.Second, failover.ProofOperator)
		c.expectReply(request, "", 0)
		for _, transition := range c.history {
			if transition.Result == failover.Blocked && transition.Cause != failover.CauseHostSilent {
				c.t.Fatalf("a retry forgot its cause: %+v", transition)
			}
		}
	})
}

func TestFrozenUnguardedNameNodeIsFenced(t *testing.T) {
	play(t, fileLayouts, func(_ int, s *setup) { s.unguarded, s.realFencer = true, true }, func(c *cluster) {
		c.first.process.freeze(forever)
		c.expectFailover(10*time.Second, failover.ProofFenced, released)
	})
}
