package survey

import (
	"zkfc/failover"
	"zkfc/internal/codes"
)

// enoughPercent is the share of the active's DataNodes and blocks that a standby must know.
const enoughPercent = 90

// Judge fills in what follows from the nodes' answers.
func (ns *Nameservice) Judge() {
	ns.Actives = IDs(ns.With(func(n *Node) bool { return n.Role == failover.Active }))
	for _, node := range ns.Nodes {
		node.RoleWord = wordFor(node.Role)
		if node.Status != nil {
			ns.Policy = node.Status.Policy
		}
	}
	if informant := ns.Informant(); informant != nil {
		ns.Policy = informant.Status.Policy
	}
	active := ns.Active()
	for _, node := range ns.Nodes {
		if node.Role == failover.Active {
			continue
		}
		if active != nil && active.Txid != nil && node.Txid != nil {
			node.Backlog = new(max(*active.Txid-*node.Txid, 0))
		}
		node.Takeover = prospectOf(node, active)
	}
}

func prospectOf(node, active *Node) *Prospect {
	if reason := obstacle(node); !reason.None() {
		return &Prospect{Verdict: Unready, Reason: reason}
	}
	prospect := &Prospect{Verdict: Ready, Reason: drawback(node, active)}
	if !prospect.Reason.None() {
		prospect.Verdict = Poor
	}
	if node.Status != nil {
		prospect.Estimate = node.Status.Estimate
	}
	return prospect
}

func obstacle(node *Node) failover.Reason {
	switch {
	case node.Controller != Ours && node.Controller != Apache && node.Controller != NotUsed:
		return failover.Because(codes.NoController, "its controller %s", node.ControllerProblem)
	case node.Status != nil && !node.Status.Ready:
		return node.Status.Unready
	case node.Role == failover.Gone || node.Role == Unknown:
		return failover.Because(failover.CodeNameNodeDown, "its NameNode %s", node.Problem)
	case node.Role == failover.Observer:
		return failover.Because(failover.CodeObserver, "its NameNode is an observer")
	case node.Role != failover.Standby:
		return failover.Because(codes.NotStandby, "its NameNode is %s, not standby", node.RoleWord)
	case node.Problem != "":
		return failover.Because(failover.CodeNameNodeUnhealthy, "its NameNode is unhealthy: %s", node.Problem)
	}
	return failover.Reason{}
}

func drawback(node, active *Node) failover.Reason {
	var backlog int64
	if node.Backlog != nil {
		backlog = *node.Backlog
	}
	switch {
	case node.Status != nil && node.Status.NameNode.LockStuck:
		return failover.Because(codes.LockStuck, "its namesystem lock is stuck, so its promotion would hang")
	case node.InSafeMode() && (active == nil || !active.InSafeMode()):
		return failover.Because(codes.SafeMode, "it is in safe mode and would refuse writes")
	case active == nil:
	case farFewer(node.LiveDataNodes, active.LiveDataNodes, 0):
		return failover.Because(codes.FewerDataNodes, "it hears from %d DataNodes and %s from %d", *node.LiveDataNodes, active.ID, *active.LiveDataNodes)
	case farFewer(node.Blocks, active.Blocks, backlog): // Each edit yet to be replayed may add a block.
		return failover.Because(codes.FewerBlocks, "it knows %d blocks and %s knows %d", *node.Blocks, active.ID, *active.Blocks)
	}
	return failover.Reason{}
}

func farFewer[N int | int64](own, actives *N, toCome N) bool {
	return own != nil && actives != nil && (*own+toCome)*100 < *actives*enoughPercent
}
