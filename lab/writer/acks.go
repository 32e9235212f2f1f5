package writer

import (
	"slices"
	"sort"
	"time"

	"zkfc/lab"
)

// Ack is one acknowledged write. Its times carry the monotonic clock.
type Ack struct {
	Node       *lab.Node
	Path       string
	Attempt    int // Counts the writes sent to Node, acknowledged or not.
	Sent, Done time.Time
}

// Acks are in order of Done.
type Acks []Ack

func (a Acks) firstAfter(t time.Time) int {
	return sort.Search(len(a), func(i int) bool { return a[i].Done.After(t) })
}

// Since keeps those that arrived after t.
func (a Acks) Since(t time.Time) Acks { return a[a.firstAfter(t):] }

// From keeps one node's.
func (a Acks) From(n *lab.Node) Acks {
	return slices.DeleteFunc(slices.Clone(a), func(ack Ack) bool { return ack.Node != n })
}

// Gap is the longest wait for an acknowledgement, from any node, that ended
// after since. Across one failover that runs from the old active's last to the
// new one's first.
func (a Acks) Gap(since time.Time) time.Duration {
	var longest time.Duration
	for i := max(1, a.firstAfter(since)); i < len(a); i++ {
		longest = max(longest, a[i].Done.Sub(a[i-1].Done))
	}
	return longest
}

// Handover is the time from old's last acknowledgement to the first of another
// node's after since. It reports false until there is one.
func (a Acks) Handover(old *lab.Node, since time.Time) (time.Duration, bool) {
	for i := max(1, a.firstAfter(since)); i < len(a); i++ {
		if a[i].Node != old && a[i-1].Node == old {
			return a[i].Done.Sub(a[i-1].Done), true
		}
	}
	return 0, false
}

// Overlap is how long two nodes were both writers. A node counts as one from
// the answer to its first write until the sending of its last, in each series
// of writes that it acknowledged without a miss, so slow answers add nothing.
func (a Acks) Overlap() time.Duration {
	type series struct{ first, last Ack }
	var all []*series
	current := map[*lab.Node]*series{}
	for _, ack := range a {
		s := current[ack.Node]
		if s == nil || ack.Attempt != s.last.Attempt+1 {
			s = &series{first: ack}
			current[ack.Node], all = s, append(all, s)
		}
		s.last = ack
	}
	var total time.Duration
	for i, earlier := range all {
		for _, later := range all[i+1:] {
			total += max(0, min(earlier.last.Sent.Sub(later.first.Done), later.last.Sent.Sub(later.first.Done)))
		}
	}
	return total
}
