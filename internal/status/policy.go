package status

import (
	"maps"
	"time"
)

// Hold is an operator's pause or drain.
type Hold struct {
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until,omitzero"` // Zero: until resumed.
}

// Policy is what operators have asked of a nameservice.
type Policy struct {
	Paused  *Hold           `json:"paused,omitempty"`
	Drained map[string]Hold `json:"drained,omitempty"` // By node.
}

// PolicyChange pauses or resumes a nameservice, or with Node drains or resumes one node.
// A drain only bars promotion: moving the role away is a TakeOver on another node.
type PolicyChange struct {
	Hold   bool          `json:"hold"` // False resumes.
	Node   string        `json:"node,omitempty"`
	Reason string        `json:"reason,omitempty"`
	For    time.Duration `json:"for_ns,omitempty"` // Of a pause; zero is until resumed.
}

// At returns the policy without a pause that has run out.
func (p Policy) At(now time.Time) Policy {
	if p.Paused != nil && !p.Paused.Until.IsZero() && !now.Before(p.Paused.Until) {
		p.Paused = nil
	}
	return p
}

// Changed returns the policy after a change that by asked for.
func (p Policy) Changed(change PolicyChange, by string, now time.Time) Policy {
	p = p.At(now)
	hold := Hold{By: by, Reason: change.Reason, Since: now}
	drained := map[string]Hold{}
	maps.Copy(drained, p.Drained)
	switch {
	case change.Node != "" && change.Hold:
		drained[change.Node] = hold
	case change.Node != "":
		delete(drained, change.Node)
	case change.Hold:
		if change.For > 0 {
			hold.Until = now.Add(change.For)
		}
		p.Paused = &hold
	default:
		p.Paused = nil
	}
	p.Drained = drained
	return p
}
