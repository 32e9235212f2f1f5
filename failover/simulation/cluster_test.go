package simulation

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"zkfc/failover"
)

const forever = time.Hour

// cluster is a world without random faults, driven by a script. All times are simulated.
type cluster struct {
	*world
	t             *testing.T
	lease         time.Duration
	first, second *node // The first is active when the script begins.
}

type layout struct {
	lease      time.Duration
	nodes      int
	realFencer bool
	journal    string
}

var fileLayouts = []layout{
	{time.Second, 2, false, "file"},
	{time.Second, 3, true, "file"},
	{10 * time.Second, 2, true, "file"},
	{10 * time.Second, 3, false, "file"},
}

var allLayouts = append([]layout{{time.Second, 3, false, "qjournal"}, {10 * time.Second, 2, true, "qjournal"}}, fileLayouts...)

// play runs a script on each layout, with the product's default timeouts, at several phases of the
// controllers' cycles. Set ZKFC_SIM_TRACE, and name one subtest, to see every step.
func play(t *testing.T, layouts []layout, adjust func(i int, s *setup), script func(c *cluster)) {
	for _, l := range layouts {
		for seed := range uint64(3) {
			t.Run(fmt.Sprintf("%s-%d-%s-seed%d", l.journal, l.nodes, l.lease, seed), func(t *testing.T) {
				c := newCluster(t, l, seed, adjust)
				script(c)
				c.wait(0)
			})
		}
	}
}

func newCluster(t *testing.T, l layout, seed uint64, adjust func(int, *setup)) *cluster {
	c := &cluster{world: newWorld(seed, nil), t: t, lease: l.lease}
	if os.Getenv("ZKFC_SIM_TRACE") != "" {
		c.trace = os.Stdout
	}
	setups := make([]setup, l.nodes)
	for i := range setups {
		setups[i] = setup{
			config: failover.Config{Lease: l.lease, StallTimeout: 4 * time.Second, GracefulTimeout: 5 * time.Second,
				HealthInterval: time.Second, Damping: 5 * time.Minute},
			clockOffset: c.upTo(time.Hour), realFencer: l.realFencer, rpcTimeout: 45 * time.Second,
			sessionTimeout: max(l.lease, 4*time.Second), transitionTime: 20 * ms, restartDelay: 30 * time.Second,
		}
		if adjust != nil {
			adjust(i, &setups[i])
		}
	}
	c.install(l.journal == "file", setups)
	c.first, c.second = c.nodes[0], c.nodes[1]
	for _, n := range c.nodes {
		n.startNameNode()
	}
	if c.first.apache {
		c.apacheTakesLock(c.first)
	}
	c.first.startService()
	c.expectActive(c.first, 5*time.Second)
	for _, n := range c.nodes {
		c.wait(c.upTo(time.Second))
		n.startService()
	}
	c.wait(30*time.Second + c.upTo(l.lease))
	c.expectActive(c.first, 0)
	c.history = nil
	return c
}

func (c *cluster) apacheTakesLock(n *node) {
	if !n.apacheWins() {
		c.t.Fatal("the lock is not free")
	}
}

func (c *cluster) endHoldersSession() { c.zk.expire(c.world, c.zk.sessions[c.zk.lock.Owner-1]) }

func (c *cluster) wait(length time.Duration) {
	c.t.Helper()
	if c.runUntil(c.now + length); c.broken != nil {
		c.t.Fatal(c.broken)
	}
}

func (c *cluster) await(what string, limit time.Duration, holds func() bool) {
	c.t.Helper()
	for end := c.now + limit; !holds(); c.wait(min(10*ms, end-c.now)) {
		if c.now >= end {
			c.t.Fatalf("at %s, not within %s: %s: %s", c.now, limit, what, c.reasons())
		}
	}
}

func (c *cluster) expectActive(n *node, limit time.Duration) {
	c.t.Helper()
	c.await(n.id+" serves", limit, func() bool { return c.active() == n })
}

func (c *cluster) expectFailover(limit time.Duration, proofs ...failover.Proof) {
	c.t.Helper()
	c.await("a standby serves", limit, func() bool { return c.journal.writer != nil && c.journal.writer.n != c.first })
	c.wait(100 * ms)
	promotions := c.promotions()
	if len(promotions) != 1 {
		c.t.Fatalf("promotions: %+v", promotions)
	}
	if slices.Contains(proofs, promotions[0].Proofs[c.first.id]) {
		return
	}
	c.t.Fatalf("proofs are %v, want one of %v", promotions[0].Proofs, proofs)
}

func (c *cluster) promotions() (found []failover.Transition) {
	for _, transition := range c.history {
		if transition.Result == failover.Promoted {
			found = append(found, transition)
		}
	}
	return found
}

// expectServingFor demands that the first NameNode be able to write at every moment.
func (c *cluster) expectServingFor(length time.Duration) {
	c.t.Helper()
	p := c.first.process
	for end := c.now + length; c.now < end; c.wait(10 * ms) {
		if !p.writing() {
			c.t.Fatalf("at %s the active stopped serving: %s", c.now, c.reasons())
		}
	}
}

// expectCalm demands that, in the end, nothing has cost a restart or more promotions than that.
func (c *cluster) expectCalm(promotions int) {
	c.t.Helper()
	c.wait(time.Minute)
	for _, n := range c.nodes {
		if n.restarts > 0 || n.process.dead || n.process.stopped() {
			c.t.Fatalf("the NameNode of %s was killed or left stopped: %+v", n.id, c.history)
		}
	}
	if c.active() == nil || len(c.promotions()) > promotions {
		c.t.Fatalf("want one active after at most %d promotions: %s: %+v", promotions, c.reasons(), c.history)
	}
}

func (c *cluster) expectReason(n *node, code failover.Code, limit time.Duration) {
	c.t.Helper()
	c.await(n.id+" says "+string(code), limit, func() bool { return n.daemon.reason.Code == code })
}

func (c *cluster) expectReply(request uint64, refusal failover.Code, limit time.Duration) {
	c.t.Helper()
	c.await("a reply", limit, func() bool { _, ok := c.replies[request]; return ok })
	if got := c.replies[request]; got.Code != refusal {
		c.t.Fatalf("the reply is %+v, want code %q", got, refusal)
	}
}

func (c *cluster) expectNoPromotionFor(length time.Duration) {
	c.t.Helper()
	if c.wait(length); len(c.promotions()) > 0 {
		c.t.Fatalf("promoted: %+v", c.promotions())
	}
}

func (n *node) setPolicy(policy failover.PolicySeen) {
	n.policy = policy
	n.daemon.send(policy)
}
