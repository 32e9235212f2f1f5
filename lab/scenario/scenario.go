// Package scenario is the vocabulary of the end-to-end tests: a lab cluster under
// continuous writes, and what our controllers must then say and do.
package scenario

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

// Scenario is a cluster with a writer. Its methods fail the test.
type Scenario struct {
	*lab.Cluster
	Writer *writer.Writer
	t      *testing.T
}

// Start returns once the first nameservice acknowledges writes.
func Start(t *testing.T, options lab.Options) *Scenario {
	t.Helper()
	cluster := lab.StartTest(t, options)
	return &Scenario{cluster, writer.StartTest(t, cluster), t}
}

// Step runs a subtest that begins with a healthy cluster: an active, and a standby that
// could take over. Afterwards nothing may be lost. A failed step ends the test.
func (s *Scenario) Step(name string, step func(t *testing.T, active, standby *lab.Node)) {
	parent := s.t
	defer func() { s.t = parent }()
	passed := parent.Run(name, func(t *testing.T) {
		s.t = t
		active := s.Active()
		for _, peer := range active.Peers() {
			if peer.Controller() == lab.Ours && !peer.Observer {
				s.WaitReady(peer)
			}
		}
		step(t, active, active.Peer())
		s.Writer.Require(t, s.Active())
	})
	if !passed {
		parent.FailNow()
	}
}

// Must fails the test on an error.
func (s *Scenario) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Active waits for exactly one active NameNode, and for our controller there to have finished.
func (s *Scenario) Active() *lab.Node {
	s.t.Helper()
	active, err := s.WaitActive()
	s.Must(err)
	if active.Controller() == lab.Ours {
		s.WaitStatus(active, "to serve", func(report status.Status) bool {
			return report.Serving && report.Reason.Code != failover.CodePromoting && report.Reason.Code != failover.CodeTakingOver
		})
	}
	return active
}

// WaitStatus waits until the node's controller gives a status that passes.
func (s *Scenario) WaitStatus(n *lab.Node, what string, passes func(status.Status) bool) (report status.Status) {
	s.t.Helper()
	s.Must(proc.WaitFor(n.Name+" "+what, proc.Patience/2, func() error {
		report = status.Status{}
		if err := n.Status(&report); err != nil || passes(report) {
			return err
		}
		text, _ := json.Marshal(report) // It has just been read from JSON.
		return fmt.Errorf("its status is %s", text)
	}))
	return report
}

// Status returns the node's status, waiting for a controller that is restarting.
func (s *Scenario) Status(n *lab.Node) status.Status {
	s.t.Helper()
	return s.WaitStatus(n, "to answer", func(status.Status) bool { return true })
}

// WaitReady waits until the node could take over, and its peers under our controller know it.
func (s *Scenario) WaitReady(n *lab.Node) {
	s.t.Helper()
	s.WaitStatus(n, "to be ready", func(report status.Status) bool { return report.Ready })
	for _, peer := range n.Peers() {
		if peer.Controller() == lab.Ours {
			s.WaitStatus(peer, "to see "+n.ID+" ready", func(report status.Status) bool {
				for _, seen := range report.Peers {
					if seen.Node == n.ID {
						return seen.Ready
					}
				}
				return false
			})
		}
	}
}

// WaitUnready waits until the node says that it cannot take over, for that reason.
func (s *Scenario) WaitUnready(n *lab.Node, code failover.Code) status.Status {
	s.t.Helper()
	return s.WaitStatus(n, "to be unready for "+string(code), func(report status.Status) bool { return report.Unready.Code == code })
}

// WaitTakeover waits until the node has taken over since the given time and acknowledges writes.
func (s *Scenario) WaitTakeover(n *lab.Node, since time.Time) status.Entry {
	s.t.Helper()
	report := s.WaitStatus(n, "to take over", func(report status.Status) bool {
		return report.LastTakeover != nil && report.LastTakeover.Time.After(since)
	})
	_, err := s.Writer.WaitAck(n, since)
	s.Must(err)
	s.t.Logf("%s; gap in writes %s", report.LastTakeover.Reason.Sentence, s.Writer.Acks().Gap(since).Round(time.Millisecond))
	return *report.LastTakeover
}

// Throughout fails the test if the check fails at any time during the period. It is
// for what must not happen, which no condition can be waited for.
func (s *Scenario) Throughout(period time.Duration, check func() error) {
	s.t.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		s.Must(check())
	}
}

// Undisturbed runs a fault, and demands that the active then still serves, in the
// same process, and that no other node has acknowledged a write meanwhile.
func (s *Scenario) Undisturbed(active *lab.Node, fault func()) {
	s.t.Helper()
	began, pid := time.Now(), active.NameNodePid()
	fault()
	_, err := s.Writer.WaitAck(nil, time.Now())
	s.Must(err)
	if acks := s.Writer.Acks().Since(began); len(acks.From(active)) != len(acks) {
		s.t.Fatalf("another node than %s acknowledged writes", active)
	}
	if active.NameNodePid() != pid {
		s.t.Fatalf("the NameNode of %s did not survive", active)
	}
}
