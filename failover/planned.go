package failover

import "time"

// PlanFailover is an operator's wish for this node to become active. It is a TakeOver,
// with all that makes the move short and possible around it. It gets a Reply.
type PlanFailover struct {
	Request      uint64 // Never zero.
	By           string
	AssumeFenced []string
	CatchUp      time.Duration // How long the standby may take to load its backlog first.
}

// ConnectPeer logs in to Node's NameNode while it still serves, so that its demotion pays for no handshake.
type ConnectPeer struct {
	Request uint64
	Node    string
	Within  time.Duration
}

func (ConnectPeer) action() {}

// PeerConnected answers a ConnectPeer, whatever came of it. A demotion dials again if it must.
type PeerConnected struct{ Request uint64 }

// standing is all that a planned failover may know of the election.
type standing struct {
	serving bool
	ready   bool
	holder  string // The lock's, if that is another node.
	members map[string]Znode[Member]
}

// runsApache holds for a node that is in the election without a heartbeat of ours.
func (s standing) runsApache(node string) bool {
	_, heartbeats := s.members[node]
	return node != "" && !heartbeats
}

// plannedFailover sees one PlanFailover through. It moves no role itself: it chooses the
// moment for a TakeOver, clears Apache's controller out of its way, and passes on its answer.
type plannedFailover struct {
	PlanFailover
	stage  plannedStage
	holder string // As it was when the request came.

	connecting bool
	catchUp    catchUp
	ceding     ceding

	answered bool   // The TakeOver has ended,
	refusal  Reason // and this is how.
}

type plannedStage int

const (
	plannedAsked     plannedStage = iota
	plannedPreparing              // The holder still serves, and knows nothing.
	plannedBegun                  // The TakeOver has been made in this very Step.
	plannedUnderWay
	plannedOver
)

func (e PlanFailover) record(f *facts) {
	f.errands.planned = append(f.errands.planned, &plannedFailover{PlanFailover: e})
}

func (e PeerConnected) record(f *facts) {
	p := f.errands.plan(e.Request)
	if p != nil {
		p.connecting = false
	}
}

// prepare returns the TakeOver when the time for that has come, and otherwise nil.
func (p *plannedFailover) prepare(now Instant, cfg Config, s standing, out *output) *TakeOver {
	if p.stage == plannedAsked {
		p.accept(now, s, out)
	}
	if p.stage != plannedPreparing {
		return nil
	}
	p.catchUp.step(now, out)
	if p.connecting || p.catchUp.stage != catchUpOver {
		return nil
	}
	p.stage = plannedBegun
	// Long enough for Apache's controller to yield, and for a silent holder's lease to lapse.
	until := now.Add(cfg.cedeTime() + cfg.Lease)
	return &TakeOver{Request: p.Request, By: p.By, AssumeFenced: p.AssumeFenced, Until: until}
}

func (p *plannedFailover) accept(now Instant, s standing, out *output) {
	if s.serving {
		p.finish(Reason{}, out)
		return
	}
	p.stage, p.holder = plannedPreparing, s.holder
	// With no holder, clients wait already. A node that is not ready is about to be refused.
	if s.holder != "" && s.ready {
		p.connecting, p.catchUp = true, beginCatchUp(p.Request, s.holder, now.Add(p.CatchUp))
		out.do(ConnectPeer{Request: p.Request, Node: s.holder, Within: holderPatience})
	}
}

// follow comes when it is known whether the TakeOver was refused at once.
func (p *plannedFailover) follow(cfg Config, s standing, out *output) {
	if p.stage == plannedBegun {
		p.stage = plannedUnderWay
		// A healthy active is asked to step down only for a node that can take its place.
		if !p.answered && s.ready && s.runsApache(p.holder) {
			p.ceding = beginCeding(cfg, p.Request, p.holder, out)
		}
	}
	if p.stage != plannedUnderWay {
		return
	}
	p.ceding.step(cfg, p.answered, out)
	// The operator's next command must find every peer back in the election.
	if p.answered && p.ceding.stage == cedingOver {
		p.finish(p.refusal, out)
	}
}

// abandon answers at once, since the daemon exits. A cede that is left runs out by itself.
func (p *plannedFailover) abandon(why Reason, out *output) {
	if p.answered {
		why = p.refusal
	}
	p.finish(why, out)
}

func (p *plannedFailover) finish(refusal Reason, out *output) {
	p.stage = plannedOver
	out.do(Reply{Request: p.Request, Refusal: refusal})
}
