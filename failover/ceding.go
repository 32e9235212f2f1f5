package failover

import "time"

// CedePeer sends Apache's cedeActive to Node's controller, which is then to step down and stay out of the election.
type CedePeer struct {
	Request uint64
	Node    string
	For     time.Duration // Negative: rejoin now.
	Within  time.Duration
}

func (CedePeer) action() {}

// PeerCeded answers a CedePeer, whatever came of it. A controller that does not
// answer is not in the election either, and so stops nothing.
type PeerCeded struct{ Request uint64 }

// rejoinNow is what Apache's controller sends to end a cede.
const rejoinNow = -time.Millisecond

// cedeTime is how long peers are asked to stay out, as Apache's controller would ask.
func (c Config) cedeTime() time.Duration { return 2 * c.GracefulTimeout }

// ceding frees the lock from Apache's controller, which sees no bid and yields only when asked.
type ceding struct {
	request    uint64
	holder     string
	stage      cedingStage
	unanswered int
}

type cedingStage int

const (
	cedingOver cedingStage = iota // Also one that was never needed.
	cedingOthers
	cedingHolder // Until the takeover has ended, too.
	cedingRejoin
)

func (e PeerCeded) record(f *facts) {
	p := f.errands.plan(e.Request)
	if p != nil {
		p.ceding.unanswered--
	}
}

// beginCeding asks the others first, or one of them might take the lock that the holder frees.
func beginCeding(cfg Config, request uint64, holder string, out *output) ceding {
	c := ceding{request: request, holder: holder, stage: cedingOthers}
	for _, p := range cfg.Peers {
		if p.Node != holder {
			c.ask(p.Node, cfg.cedeTime(), cfg.cedePatience(), out)
		}
	}
	return c
}

// cedePatience is how long a peer may take that has no NameNode to demote.
func (c Config) cedePatience() time.Duration { return max(c.ProbeTimeout(), time.Second) }

func (c *ceding) ask(node string, stayOut, within time.Duration, out *output) {
	c.unanswered++
	out.do(CedePeer{Request: c.request, Node: node, For: stayOut, Within: within})
}

// step goes on only when every call has been answered, so that a rejoin cannot overtake the cede that it ends.
func (c *ceding) step(cfg Config, takeoverEnded bool, out *output) {
	if c.unanswered > 0 {
		return
	}
	switch {
	case c.stage == cedingOthers:
		c.stage = cedingHolder
		c.ask(c.holder, cfg.cedeTime(), cfg.cedeTime(), out) // It answers once its NameNode has stepped down.
	case c.stage == cedingHolder && takeoverEnded:
		c.stage = cedingRejoin
		for _, p := range cfg.Peers {
			c.ask(p.Node, rejoinNow, cfg.cedePatience(), out)
		}
	case c.stage == cedingRejoin:
		c.stage = cedingOver
	}
}
