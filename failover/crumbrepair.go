package failover

import (
	"fmt"
	"time"
)

// RepairBreadcrumb is an operator's wish to be rid of a breadcrumb that names no usable node. It gets a RepairEnded.
type RepairBreadcrumb struct {
	Request uint64
	By      string
	Crumb   *Znode[NodeInfo] // As it has just been read; nil if there is none.
	Address string           // The NameNode's, as the breadcrumb has it; empty if that cannot be read.
	Until   Instant          // When the operator stops waiting.
}

// AskRole asks a NameNode for its role: that of Node, which may be ours, or else whichever is at Address.
type AskRole struct {
	Request       uint64
	Node, Address string
	Within        time.Duration
}

// RoleTold answers an AskRole.
type RoleTold struct {
	Request uint64
	Role    Role   // Gone if the connection was refused.
	Problem string // Why there is no Role.
}

// RemoveBreadcrumb deletes the breadcrumb, unless it has been written since it had that Version.
type RemoveBreadcrumb struct {
	Request  uint64
	Version  int32
	By, Flaw string // For the log.
	Within   time.Duration
}

// BreadcrumbRemoved answers a RemoveBreadcrumb.
type BreadcrumbRemoved struct {
	Request uint64
	Problem string
}

// RepairEnded answers a RepairBreadcrumb.
type RepairEnded struct {
	Request  uint64
	OK       bool
	Sentence string
}

func (AskRole) action()          {}
func (RemoveBreadcrumb) action() {}
func (RepairEnded) action()      {}

// crumbRepair removes a spoilt breadcrumb. What that stood for is checked
// directly instead: that no NameNode, at any address, is active.
type crumbRepair struct {
	RepairBreadcrumb
	stage    repairStage
	suspects []AskRole // Those not yet cleared. The first is being asked.
	told     RoleTold
	problem  string // Why the removal failed.
}

type repairStage int

const (
	repairRequested repairStage = iota
	repairAsking                // An AskRole is out.
	repairTold
	repairRemoving // A RemoveBreadcrumb is out.
	repairRemoved
	repairOver
)

func (e RepairBreadcrumb) record(f *facts) {
	f.errands.repairs = append(f.errands.repairs, &crumbRepair{RepairBreadcrumb: e})
}

func (e RoleTold) record(f *facts) {
	r := f.errands.repair(e.Request)
	if r != nil && r.stage == repairAsking {
		r.stage, r.told = repairTold, e
	}
}

func (e BreadcrumbRemoved) record(f *facts) {
	r := f.errands.repair(e.Request)
	if r != nil && r.stage == repairRemoving {
		r.stage, r.problem = repairRemoved, e.Problem
	}
}

func (r *crumbRepair) step(now Instant, cfg Config, out *output) {
	switch r.stage {
	case repairRequested:
		r.accept(now, cfg, out)
	case repairTold:
		r.weighAnswer(now, out)
	case repairRemoved:
		r.report(out)
	case repairAsking, repairRemoving, repairOver:
	}
}

func (r *crumbRepair) accept(now Instant, cfg Config, out *output) {
	if r.Crumb == nil {
		r.finish(true, "There is no breadcrumb, and none is needed.", out)
		return
	}
	if r.Crumb.Value.Problem == "" {
		r.finish(true, fmt.Sprintf("The breadcrumb is sound and names %s; nothing was changed.", r.Crumb.Value.Node), out)
		return
	}
	r.suspects = []AskRole{{Node: cfg.Node}}
	for _, p := range cfg.Peers {
		r.suspects = append(r.suspects, AskRole{Node: p.Node})
	}
	if r.Address != "" {
		r.suspects = append(r.suspects, AskRole{Address: r.Address})
	}
	r.goOn(now, out)
}

func (r *crumbRepair) weighAnswer(now Instant, out *output) {
	objection := objectionToRepair(r.suspects[0], r.told)
	if objection != "" {
		r.finish(false, "the breadcrumb was left alone, because "+objection, out)
		return
	}
	r.suspects = r.suspects[1:]
	r.goOn(now, out)
}

// objectionToRepair is empty if the answer clears that NameNode.
func objectionToRepair(asked AskRole, told RoleTold) string {
	configured := asked.Node != ""
	switch {
	case configured && told.Role == Active:
		return asked.Node + " is active; demote or stop it first"
	case configured && told.Role == "":
		return asked.Node + " does not answer and so may be active: " + told.Problem
	case told.Role == Active: // An old address is expected to be dead, so there only an answer counts against us.
		return fmt.Sprintf("the NameNode at its old address %q is active; demote or stop it first", asked.Address)
	}
	return ""
}

// goOn asks the next NameNode, or removes the breadcrumb if none is left.
func (r *crumbRepair) goOn(now Instant, out *output) {
	left := r.Until.Sub(now)
	switch {
	case left <= 0: // The first answers are stale by now, and nobody would learn of the removal.
		r.finish(false, "the breadcrumb was left alone, because the NameNodes took too long to answer", out)
	case len(r.suspects) > 0:
		ask := r.suspects[0]
		ask.Request, ask.Within = r.Request, left
		r.stage = repairAsking
		out.do(ask)
	default:
		r.stage = repairRemoving
		out.do(RemoveBreadcrumb{Request: r.Request, Version: r.Crumb.Version, By: r.By, Flaw: r.Crumb.Value.Problem, Within: left})
	}
}

func (r *crumbRepair) report(out *output) {
	if r.problem != "" {
		r.finish(false, r.problem, out)
		return
	}
	r.finish(true, fmt.Sprintf("Removed the breadcrumb, which %s. No NameNode is active; the election goes on.", r.Crumb.Value.Problem), out)
}

func (r *crumbRepair) finish(ok bool, sentence string, out *output) {
	r.stage = repairOver
	out.do(RepairEnded{Request: r.Request, OK: ok, Sentence: sentence})
}
