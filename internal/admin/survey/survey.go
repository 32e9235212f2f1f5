// Package survey asks every controller and NameNode how it is, all at once and
// under the caller's one deadline, and judges which standbys could take over.
package survey

import (
	"cmp"
	"slices"
	"time"

	"zkfc/failover"
	"zkfc/internal/settings"
	"zkfc/internal/status"
)

// Controller is what was found on a node's controller port.
type Controller string

// The kinds of Controller.
const (
	Ours    Controller = "zkfc"
	Apache  Controller = "apache"
	Stuck   Controller = "stuck" // It gives its status, but its control loop does not turn.
	Down    Controller = "down"
	Silent  Controller = "silent"
	Failed  Controller = "error" // It could not be asked, as when it refuses the caller.
	NotUsed Controller = "none"  // Automatic failover is off.
)

// What haadmin may find of a NameNode, beside the roles that a controller sees.
const (
	Unknown   failover.Role = ""
	Suspended failover.Role = "suspended" // Stopped by its guard.
)

// wordFor spells a role as haadmin prints it.
func wordFor(role failover.Role) string {
	switch role {
	case Unknown:
		return "unknown"
	case failover.Starting:
		return "starting"
	case failover.Gone:
		return "down"
	}
	return string(role)
}

// Node is one NameNode with its controller. A nil figure is unknown.
type Node struct {
	ID       string         `json:"node"`
	Address  string         `json:"address"`
	Settings *settings.Node `json:"-"`

	Role          failover.Role `json:"-"`
	RoleWord      string        `json:"role"`              // Role, as haadmin prints it.
	Problem       string        `json:"problem,omitempty"` // With the NameNode, or with asking it.
	Txid          *int64        `json:"txid,omitempty"`
	Backlog       *int64        `json:"backlog,omitempty"`
	SafeMode      *bool         `json:"safe_mode,omitempty"`
	LiveDataNodes *int          `json:"live_datanodes,omitempty"`
	Blocks        *int64        `json:"blocks,omitempty"`

	Takeover *Prospect `json:"takeover,omitempty"` // Nil for an active.

	Controller        Controller        `json:"controller"`
	ControllerProblem string            `json:"controller_problem,omitempty"`
	Status            *status.Status    `json:"status,omitempty"` // From our controller.
	Rehearsal         *status.Rehearsal `json:"-"`
}

// InSafeMode reports that the NameNode is known to be in safe mode.
func (n *Node) InSafeMode() bool { return n.SafeMode != nil && *n.SafeMode }

// Priority is the node's rank in elections, as its own controller has it.
func (n *Node) Priority() int {
	if n.Status != nil {
		return n.Status.Priority
	}
	return n.Settings.Priority
}

// Nameservice is the state of one namespace's nodes.
type Nameservice struct {
	ID        string                `json:"nameservice"`
	Settings  *settings.Nameservice `json:"-"`
	Automatic bool                  `json:"automatic_failover"`
	Actives   []string              `json:"active"`
	Policy    status.Policy         `json:"policy"`
	Nodes     []*Node               `json:"nodes"`
}

// Node returns the node id, or nil.
func (ns *Nameservice) Node(id string) *Node {
	for _, node := range ns.Nodes {
		if node.ID == id {
			return node
		}
	}
	return nil
}

// Active returns the active node, or nil unless there is exactly one.
func (ns *Nameservice) Active() *Node {
	if len(ns.Actives) != 1 {
		return nil
	}
	return ns.Node(ns.Actives[0])
}

// With lists the nodes for which wanted is true.
func (ns *Nameservice) With(wanted func(*Node) bool) []*Node {
	return slices.DeleteFunc(slices.Clone(ns.Nodes), func(n *Node) bool { return !wanted(n) })
}

// Unseen reports that nothing at all is known of any node.
func (ns *Nameservice) Unseen() bool {
	return len(ns.With(func(n *Node) bool { return n.Role != Unknown || n.Status != nil })) == 0
}

// Successors lists the nodes that could take over, the best first.
func (ns *Nameservice) Successors() []*Node {
	nodes := ns.With(func(n *Node) bool { return n.Takeover != nil && n.Takeover.Possible() })
	slices.SortStableFunc(nodes, func(a, b *Node) int {
		return cmp.Or(
			preferTrue(a.Takeover.Verdict == Ready, b.Takeover.Verdict == Ready),
			cmp.Compare(b.Priority(), a.Priority()),
			preferTrue(a.Controller == Ours, b.Controller == Ours),
			cmp.Compare(a.Takeover.Estimate, b.Takeover.Estimate),
		)
	})
	return nodes
}

func preferTrue(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// Informant returns a node whose controller is ours and has ZooKeeper, or nil.
func (ns *Nameservice) Informant() *Node {
	for _, node := range ns.Nodes {
		if node.Controller == Ours && node.Status.ZooKeeper.Online {
			return node
		}
	}
	return nil
}

// Lease is the longest lease that a controller reports, or zero.
func (ns *Nameservice) Lease() (lease time.Duration) {
	for _, node := range ns.Nodes {
		if node.Status != nil {
			lease = max(lease, node.Status.Lease.Duration)
		}
	}
	return lease
}

// IDs lists the nodes' ids.
func IDs(nodes []*Node) []string {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.ID
	}
	return ids
}

// Verdict answers whether a node could take over now.
type Verdict string

// The verdicts.
const (
	Ready   Verdict = "ready"
	Poor    Verdict = "poor" // It could be promoted, but would serve worse than the active does.
	Unready Verdict = "unready"
)

// Prospect is a Verdict with its reason.
type Prospect struct {
	Verdict Verdict         `json:"verdict"`
	Reason  failover.Reason `json:"reason,omitzero"`
	// Estimate runs from the moment that the role is free. Only our controller makes one.
	Estimate time.Duration `json:"estimate_ns,omitempty"`
}

// Possible reports that a promotion would go ahead.
func (p Prospect) Possible() bool { return p.Verdict != Unready }

// ByDesign reports that the node is kept from promotion on purpose.
func (p Prospect) ByDesign() bool {
	return slices.Contains([]failover.Code{failover.CodeObserver, failover.CodeNeverPromote, failover.CodeDrained}, p.Reason.Code)
}
