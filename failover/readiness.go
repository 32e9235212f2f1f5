package failover

import "slices"

// unready says why this node's NameNode could not be promoted now. It is the one verdict that
// bids, heartbeats, replies and Status all use. The first row that applies gives the reason.
func (f *facts) unready() Reason {
	n := &f.nn
	switch {
	case f.shutdown.asked():
		return Because(CodeStopping, "the controller is stopping")
	case f.cfg.NeverPromote:
		return Because(CodeNeverPromote, "ha.failover.never-promote is set for %s", f.cfg.Node)
	case f.policy.Drained:
		return Because(CodeDrained, "%s is drained; `haadmin resume %[1]s` ends that", f.cfg.Node)
	case n.state == Gone || n.stopped || n.silent != "":
		return Because(CodeNameNodeDown, "the NameNode is down: %s", n.trouble())
	case n.state == Observer:
		return Because(CodeObserver, "the NameNode is an observer")
	case n.state == Active:
		return Because(CodeServing, "the NameNode is active already")
	case n.state != Standby || n.promotion.state == unanswered || n.demoting:
		return Because(CodeStarting, "the NameNode has not yet answered as a standby")
	case !f.online() && f.justStarted():
		return Because(CodeStarting, "the first heartbeat has not yet reached ZooKeeper")
	case !f.online():
		return Because(CodeZooKeeperLost, "heartbeats to ZooKeeper are not committing")
	case !f.diskWorks() && f.disk.problem != "":
		return Because(CodeSharedDirLost, "the shared directory cannot be used: %s", f.disk.problem)
	case !f.diskWorks() && f.justStarted():
		return Because(CodeUnchecked, "the shared directory has not yet answered")
	case !f.diskWorks():
		return Because(CodeSharedDirLost, "the shared directory is not answering")
	case n.unhealthy != "":
		return Because(CodeNameNodeUnhealthy, "the NameNode is unhealthy: %s", n.unhealthy)
	case !f.fitness.blocker().None():
		return f.fitness.blocker()
	case f.lockIsForeign() && !f.badCrumb().None(): // With the lock free it bids, so that the history shows the block.
		return f.badCrumb()
	case f.ceded():
		return Because(CodeCeded, "%s asked this node to stay out of the election", f.requests.cededBy)
	}
	for _, p := range f.peers {
		// A fencer that is still running would kill the NameNode that we had just promoted.
		if word := f.latestWord(p); word != nil && slices.Contains(word.Fencing, f.cfg.Node) {
			return Because(CodeBeingFenced, "%s is still running its fencing methods against this node", p.Node)
		}
	}
	return Reason{}
}
