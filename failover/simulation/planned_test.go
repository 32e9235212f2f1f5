package simulation

import (
	"testing"
	"time"
)

// writeGap plays a planned failover to the second node, and returns how long no NameNode was active.
func (c *cluster) writeGap(catchUp time.Duration) (gap time.Duration) {
	c.t.Helper()
	request := c.second.planFailover(catchUp)
	for end := c.now + time.Minute; !c.second.process.writing() && c.now < end; c.wait(ms) {
		if !c.first.process.writing() {
			gap += ms
		}
	}
	c.expectReply(request, "", 100*ms)
	c.expectActive(c.second, 0)
	return gap
}

func TestACatchUpKeepsABacklogOutOfTheGap(t *testing.T) {
	heavy := load{rate: 10_000, replayRate: 200_000, tailPeriod: 20 * time.Second}
	for name, adjust := range map[string]func(int, *setup){"ours holds": nil, "Apache's holds": firstRunsApache} {
		t.Run(name, func(t *testing.T) {
			play(t, allLayouts, adjust, func(c *cluster) {
				c.load = heavy
				if gap := c.writeGap(0); gap < time.Second {
					c.t.Fatalf("without a catch-up the gap is only %s, so this backlog shows nothing", gap)
				}
			})
			play(t, allLayouts, adjust, func(c *cluster) {
				c.load = heavy
				if gap := c.writeGap(45 * time.Second); gap > 200*ms {
					c.t.Fatalf("the gap is %s", gap)
				}
				c.expectCalm(1)
			})
		})
	}
}

func TestAFailoverFromApacheLeavesNobodyOutOfTheElection(t *testing.T) {
	play(t, threeNodes, firstRunsApache, func(c *cluster) {
		c.writeGap(0)
		third := c.nodes[2].daemon.machine.Status()
		if !third.Unready.None() {
			c.t.Fatalf("the third node says %+v", third.Unready)
		}
		c.expectCalm(1)
	})
}
