package failover_test

import (
	"fmt"
	"time"

	"zkfc/failover"
)

// A driver feeds a Machine events and carries out its actions. This one plays a lone
// NameNode on JournalNodes, for which every call succeeds at once.
func Example() {
	now := failover.Instant(time.Hour)
	machine := failover.New(failover.Config{Node: "nn1", Instance: "run1", Lease: 10 * time.Second}, now)

	events := []failover.Event{
		failover.NameNodeSeen{Asked: now, Role: failover.Standby},
		failover.Fitness{},
		failover.ZooKeeperSeen{Session: 1},
	}
	var said failover.Reason
	for ; len(events) > 0; events = events[1:] {
		decision := machine.Step(now, events[0])
		if decision.Reason != said {
			said = decision.Reason
			fmt.Println(said.Sentence)
		}
		for _, action := range decision.Actions {
			events = append(events, carryOut(action)...)
		}
		// A real driver would also send a Tick at decision.WakeAt.
	}
	// Output:
	// connecting to ZooKeeper
	// making sure that no other controller is running for nn1
	// bidding for epoch 1 (no-active)
	// taking over in epoch 1: no other NameNode can be active
	// promoting nn1 in epoch 1
	// active in epoch 1
}

// carryOut returns the events that an action leads to.
func carryOut(action failover.Action) []failover.Event {
	switch a := action.(type) {
	case failover.Commit:
		events := []failover.Event{failover.Committed{ID: a.ID, Outcome: failover.Done}}
		if record := a.Ops[len(a.Ops)-1].Term; record != nil {
			view := failover.View{Term: &failover.Znode[failover.TermRecord]{Value: *record}}
			events = append(events, failover.ZooKeeperSeen{Session: a.Session, View: view})
		}
		return events
	case failover.Promote:
		return []failover.Event{failover.Transitioned{Call: a.Call, To: failover.Active, Outcome: failover.Done}}
	}
	return nil
}
