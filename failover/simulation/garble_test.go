package simulation

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"zkfc/failover"
)

// A broken invariant panics, and takes the daemon down. So no event may break one, even if
// it is late, repeated or damaged. The promises are not checked here: they do not cover lies.
func TestGarbledEventsBreakNoInvariant(t *testing.T) {
	promotions := 0
	for seed := range uint64(400) {
		t.Run(fmt.Sprint(seed), func(*testing.T) { promotions += playGarbled(seed) })
	}
	if promotions < 400 {
		t.Errorf("only %d promotions: the runs are too garbled to get anywhere", promotions)
	}
}

// garbler is a script that tampers with the events of a run.
type garbler struct {
	*rand.Rand
	odds       float64
	promotions int
}

func playGarbled(seed uint64) (promotions int) {
	w := newWorld(seed, nil)
	g := &garbler{Rand: rand.New(rand.NewPCG(seed, 1))}
	g.odds = oneOf(g, 0.003, 0.02, 0.1)
	w.install(g.IntN(5) > 0, w.randomSetups(500*ms))
	w.script = g
	for _, n := range w.nodes {
		n.boot()
	}
	faults := slices.Concat(allFaults, []fault{plannedFailover, plannedFailover, plannedFailover})
	for range 30 {
		w.runUntil(w.now + oneOf(g, ms/2, 5*ms, 100*ms, 600*ms))
		w.broken = nil
		oneOf(g, faults...).strike(oneOf(g, w.nodes...), g.delay())
	}
	return g.promotions
}

func oneOf[T any](g *garbler, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *garbler) delay() time.Duration { return oneOf(g, 0, ms, 30*ms, time.Second) }

func (g *garbler) sawFact(string, string)                             {}
func (g *garbler) sawStep(*daemon, failover.Event, failover.Decision) {}

func (g *garbler) holdsBack(n *node, message any, deliver func()) bool {
	if _, promotes := message.(failover.Promote); promotes {
		g.promotions++
	}
	event, isEvent := message.(failover.Event)
	if !isEvent || g.Float64() >= g.odds {
		return false
	}
	switch g.IntN(3) {
	case 0: // Late.
		n.w.after(g.delay(), deliver)
		return true
	case 1: // Repeated.
		n.w.after(g.delay(), deliver)
	default:
		d, damaged := n.daemon, g.damage(event)
		n.w.after(0, func() { d.receive(damaged) })
		return true
	}
	return false
}

func (g *garbler) damage(event failover.Event) failover.Event {
	outcome := oneOf(g, failover.Unknown, failover.Done, failover.Refused)
	switch e := event.(type) {
	case failover.ZooKeeperSeen:
		e.View = g.damageView(e.View)
		return e
	case failover.SlotsSynced:
		e.Slots = map[string]failover.SlotReading{g.name(): {Slot: g.slot()}, g.name(): {Slot: g.slot(), Problem: oneOf(g, "", "torn")}}
		return e
	case failover.Committed:
		return failover.Committed{ID: oneOf(g, e.ID, 0), Outcome: outcome}
	case failover.Transitioned:
		e.Outcome = outcome
		return e
	case failover.GuardAnswered:
		e.Problem = "refused"
		return e
	case failover.GuardInherited:
		e.Tenure = oneOf(g, nil, &failover.Tenure{}, &failover.Tenure{Epoch: g.number(), Promoting: true})
		return e
	case failover.NameNodeSeen:
		e.Role = oneOf(g, "", failover.Active, failover.Standby, failover.Observer, failover.Starting)
		return e
	case failover.PeerProbed:
		e.Node, e.NameNode = g.name(), failover.Active
		return e
	case failover.PeerDemoted:
		e.Node = g.name()
		return e
	}
	return event
}

func (g *garbler) damageView(view failover.View) failover.View {
	stat := failover.Stat{Version: g.Int32N(3), Czxid: g.Int64N(50), Mzxid: g.Int64N(50)}
	info := &failover.Znode[failover.NodeInfo]{Stat: stat, Value: failover.NodeInfo{Node: g.name(), Problem: oneOf(g, "", "is empty")}}
	record := failover.TermRecord{Node: g.name(), Epoch: g.number(), CrumbEpoch: g.number(), Released: oneOf(g, true, false)}
	member := failover.Member{NameNode: failover.Active, Claims: true, Lease: g.lease()}
	switch g.IntN(4) {
	case 0:
		view.Lock = oneOf(g, nil, info)
	case 1:
		view.Crumb = oneOf(g, nil, info)
	case 2:
		view.Term = oneOf(g, nil, &failover.Znode[failover.TermRecord]{Stat: stat, Value: record})
	default:
		view.Members = maps.Clone(view.Members)
		view.Members[g.name()] = failover.Znode[failover.Member]{Stat: stat, Value: member}
	}
	return view
}

func (g *garbler) slot() failover.Slot {
	return failover.Slot{
		Epoch: g.number(), Barred: g.number(), Settled: g.number(), Lease: g.lease(), Promoting: oneOf(g, true, false),
		State: oneOf(g, "", failover.Released, failover.Guarded, failover.Unguarded),
	}
}

func (g *garbler) name() string   { return oneOf(g, "nn1", "nn2", "nn3", "stranger", "") }
func (g *garbler) number() uint64 { return oneOf[uint64](g, 0, 1, 2, 7, math.MaxUint64) }
func (g *garbler) lease() time.Duration {
	return oneOf(g, -time.Second, 0, time.Second, math.MaxInt64)
}
