package failover

import "slices"

// suspects lists every other NameNode that may be active. A bid needs a proof against each.
func (f *facts) suspects(b *bid) []string {
	nodes := slices.Concat(f.namedByCrumb(), f.rule9OpenSlots(b))
	for _, p := range f.peers {
		if f.answersActive(p) {
			nodes = append(nodes, p.Node)
		}
	}
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), func(node string) bool { return node == f.cfg.Node })
}

func (f *facts) namedByCrumb() []string {
	if crumb := f.zk.view.Crumb; crumb != nil && crumb.Value.Node != "" {
		return []string{crumb.Value.Node}
	}
	return nil
}

// rule9OpenSlots lists every node whose slot is open or unreadable, and not just
// the last bidder, which may have given up before it had a proof against the holder.
func (f *facts) rule9OpenSlots(b *bid) []string {
	var nodes []string
	for node, other := range b.final {
		if other.Problem != "" || f.disk.open(other.Slot) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// answersActive reports a NameNode that is active by its own word, whatever the witnesses say.
func (f *facts) answersActive(p *peer) bool {
	if f.fresh(p) {
		// One with a term is in the witnesses. One that makes no claim is suspended, or has been given up.
		return p.member.NameNode == Active && p.member.Term == "" && p.member.Claims
	}
	return p.probed() && p.probe.NameNode == Active
}

// crumbIsOurs reports that a controller of ours wrote the breadcrumb, so that its records cover that node.
func (f *facts) crumbIsOurs() bool {
	crumb := f.zk.view.Crumb
	return crumb != nil && f.zk.view.record().CrumbZxid == crumb.Mzxid
}

// badCrumb explains a breadcrumb that leaves it unknown whom a proof is needed against.
func (f *facts) badCrumb() Reason {
	if crumb := f.zk.view.Crumb; crumb != nil && crumb.Value.Problem != "" && !f.crumbIsOurs() {
		return Because(CodeBadBreadcrumb, "the breadcrumb %s; `haadmin repair-breadcrumb` mends it", crumb.Value.Problem)
	}
	return Reason{}
}

// promotedUnrecorded reports that the breadcrumb shows a promotion of the node of which its slot
// knows nothing: Apache's controller made it, or the slot is older than the breadcrumb's term.
func (f *facts) promotedUnrecorded(node string, slot Slot) bool {
	crumb := f.zk.view.Crumb
	if crumb == nil || crumb.Value.Node != node {
		return false
	}
	return !f.crumbIsOurs() || (f.cfg.FileJournal && slot.Epoch < f.zk.view.record().CrumbEpoch)
}
