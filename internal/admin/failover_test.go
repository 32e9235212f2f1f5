package admin

import (
	"slices"
	"testing"
	"time"

	"zkfc/internal/rehearse"
)

func TestFailoverPicksTheBestStandby(t *testing.T) {
	for name, test := range map[string]struct {
		plant func(nn2, nn3 *fakeNode)
		want  string
	}{
		"in order":        {func(_, _ *fakeNode) {}, "nn2"},
		"priority":        {func(_, nn3 *fakeNode) { nn3.status.Priority = 1 }, "nn3"},
		"caught up":       {func(nn2, _ *fakeNode) { nn2.status.Estimate = time.Minute }, "nn3"},
		"ours":            {func(nn2, _ *fakeNode) { nn2.apache = true }, "nn3"},
		"fit before rank": {func(nn2, _ *fakeNode) { nn2.status.Priority, nn2.status.NameNode.SafeMode = 9, true }, "nn3"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFakeCluster(t, 1, 3)
			test.plant(c.nodes["ns1.nn2"], c.nodes["ns1.nn3"])
			c.run("", "failover", "--dry-run").want(0, "from nn1 to "+test.want)
			c.wantCalls()
			c.run("", "failover").want(0, test.want+" is active", "promote 40ms")
			c.wantCalls("takeOver " + test.want)
			if got := c.nodes["ns1."+test.want].request.CatchUp; got != time.Minute+catchUpSlack {
				t.Errorf("CatchUp is %s", got)
			}
		})
	}
}

func TestFailoverRefusesAnUnfitStandbyUnlessForced(t *testing.T) {
	for want, plant := range map[string]func(*fakeNode){
		"safe mode":                         func(n *fakeNode) { n.status.NameNode.SafeMode = true },
		"hears from 8 DataNodes and nn1 fr": func(n *fakeNode) { n.status.NameNode.LiveDataNodes = 8 },
		"knows 500 blocks":                  func(n *fakeNode) { n.status.NameNode.Blocks = 500 },
		"lock is stuck":                     func(n *fakeNode) { n.status.NameNode.LockStuck = true },
	} {
		c := newFakeCluster(t, 1, 2)
		plant(c.nodes["ns1.nn2"])
		c.run("", "failover").want(ExitFailed, want, "--force")
		c.wantCalls()
		c.run("", "failover", "--force").want(0, want)
	}
}

func TestBlocksStillInTheBacklogDoNotCountAsMissing(t *testing.T) {
	c := newFakeCluster(t, 1, 2)
	c.nodes["ns1.nn1"].status.NameNode.Txid, c.nodes["ns1.nn2"].status.NameNode.Blocks = 5000, 500
	c.run("", "failover").want(0, "4900 edits to replay")
}

func TestFailedPromotionIsRolledBack(t *testing.T) {
	c := newFakeCluster(t, 1, 3)
	c.nodes["ns1.nn2"].promotionFails, c.nodes["ns1.nn3"].status.Priority = true, 5
	var report FailoverReport
	c.run("", "failover", "--to", "nn2", "--json").want(ExitFailed, "the NameNode refused", "nn1 is serving, as before").decode(&report)
	c.wantCalls("takeOver nn2", "takeOver nn1")
	if report.Outcome != RolledBack || report.Active != "nn1" {
		t.Errorf("got %+v", report)
	}
}

func TestRollbackTurnsToAThirdNode(t *testing.T) {
	c := newFakeCluster(t, 1, 3)
	c.nodes["ns1.nn1"].promotionFails, c.nodes["ns1.nn2"].promotionFails = true, true
	c.run("", "failover", "--to", "nn2").want(ExitFailed, "nn3 is serving instead")
	c.wantCalls("takeOver nn2", "takeOver nn1", "takeOver nn3")
}

func TestAssumeFencedAsksFirst(t *testing.T) {
	c := newFakeCluster(t, 1, 2)
	c.run("y\n", "failover", "--assume-fenced", "nn1").want(ExitFailed, "it answers as active")
	c.nodes["ns1.nn1"].standBy()
	for _, answer := range []string{"", "n\n", "perhaps\n"} {
		c.run(answer, "failover", "--assume-fenced", "nn1").want(ExitFailed, "acknowledged writes will be lost", "not confirmed")
	}
	c.wantCalls()
	c.run("yes\n", "failover", "--assume-fenced", "nn1").want(0, "nn2 is active")
	if got := c.nodes["ns1.nn2"].request.AssumeFenced; !slices.Equal(got, []string{"nn1"}) {
		t.Errorf("assumed fenced: %q", got)
	}
}

func TestFailoverToApachesController(t *testing.T) {
	c := newFakeCluster(t, 1, 2)
	c.nodes["ns1.nn2"].apache = true
	c.run("", "pause").want(0, "nn2 runs Apache's controller, which ignores the pause")
	c.run("", "failover").want(0, "nn2 is active")
	c.run("", "failover", "--to", "nn2").want(0, "active already")
	c.wantCalls("hold=true", "gracefulFailover nn2")
}

func TestWithoutAutomaticFailoverApachesCommandIsNamed(t *testing.T) {
	c := newFakeCluster(t, 2, 2, rehearse.Property{Name: "dfs.ha.automatic-failover.enabled", Value: "false"})
	c.run("", "failover", "--ns", "ns2").want(ExitFailed, "`haadmin -ns ns2 -failover nn1 nn2`")
	c.run("", "status").want(0, "automatic failover is off")
}

func TestDrain(t *testing.T) {
	c := newFakeCluster(t, 1, 2)
	c.nodes["ns1.nn2"].status.NameNode.SafeMode = true
	c.run("", "drain", "nn1").want(ExitFailed, "was not drained", "safe mode")
	c.wantCalls()

	c = newFakeCluster(t, 1, 2)
	c.run("", "drain", "nn1", "--reason", "new disks").want(0, "nn2 is active", "nn1 is drained", "no standby is left")
	c.run("", "status").want(0, "new disks")
	c.run("", "resume").want(0, "nn1 is still drained")
	c.run("", "resume", "nn1").want(0, "no longer drained")
	c.wantCalls("takeOver nn2", "hold=true nn1", "hold=false", "hold=false nn1")
}

func TestPauseGoesThroughAControllerThatHasZooKeeper(t *testing.T) {
	c := newFakeCluster(t, 1, 2)
	c.nodes["ns1.nn1"].status.ZooKeeper.Online = false
	c.run("", "pause", "--for", "30m").want(0, "paused for 30m,", "nn1 has not seen this yet")
	c.run("", "status").want(0, "PAUSED", "for another 30m")
}
