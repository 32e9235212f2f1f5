package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

// lookBack is how far before a fault its check reaches; the last check takes in all.
const lookBack = 10 * time.Second

// storm is a cluster between faults.
type storm struct {
	cluster   *lab.Cluster
	writer    *writer.Writer
	active    *lab.Node
	takeovers int
}

// strike injects one fault, heals it after length, and checks the writes.
func (s *storm) strike(f fault, length time.Duration, onActive bool) error {
	before, restarts, began := s.active, s.restarts(), time.Now()
	target, role := before, lab.Active
	if !onActive {
		target, role = before.Peer(), lab.Standby
	}
	fmt.Printf("%s (%-7s) for %4.1fs: ", target, role, length.Seconds())
	if err := f.inject(s.cluster, target); err != nil {
		return fmt.Errorf("injecting it: %w", err)
	}
	time.Sleep(length)
	if err := s.heal(f, target); err != nil {
		return fmt.Errorf("healing it: %w", err)
	}
	verdict, err := s.check(began.Add(-lookBack))
	if err != nil {
		return err
	}
	if s.active != before {
		s.takeovers++
	}
	fmt.Printf("%s active, gap %5.2fs, %d restarted, %d lost, took %4.1fs\n",
		s.active, s.writer.Acks().Gap(began).Seconds(), s.restarts()-restarts, len(verdict.Lost), time.Since(began).Seconds())
	return verdict.Err()
}

const checkAttempts = 3

// check looks again if a handover that the fault had begun ends while it is reading.
func (s *storm) check(since time.Time) (verdict writer.Verdict, err error) {
	for range checkAttempts {
		if err = s.settle(); err != nil {
			break
		}
		if verdict, err = s.writer.CheckSince(s.active, since); err == nil {
			break
		}
	}
	return verdict, err
}

func (s *storm) heal(f fault, target *lab.Node) (err error) {
	if f.undo != nil {
		err = f.undo(s.cluster, target)
	}
	for _, n := range s.cluster.Nodes {
		n.SetCallPolicy(nil)
		err = errors.Join(err, n.Heal())
	}
	return errors.Join(err, s.cluster.ZooKeeper.Start())
}

// settle does what a supervisor would, restarting whatever has died, until one
// NameNode takes writes and the others stand by.
func (s *storm) settle() error {
	since := time.Now()
	return proc.WaitFor("one active and its standbys", proc.Patience, func() error {
		if err := s.revive(); err != nil {
			return err
		}
		var actives []*lab.Node
		for _, n := range s.cluster.Nodes {
			state, err := n.State()
			switch {
			case state == lab.Active:
				actives = append(actives, n)
			case err == nil && n.Controller() == lab.Ours:
				err = n.Ready()
			}
			if err != nil {
				return err
			}
		}
		if len(actives) != 1 {
			return fmt.Errorf("the actives are %v", actives)
		}
		s.active = actives[0]
		if err := s.activeKnowsOfAStandby(); err != nil {
			return err
		}
		if acks := s.writer.Acks().Since(since); len(acks) == 0 || acks[len(acks)-1].Node != s.active {
			return fmt.Errorf("%s is active but takes no writes", s.active)
		}
		return nil
	})
}

// activeKnowsOfAStandby waits for the pair to be whole in the active's eyes too, since that decides what its guard does.
func (s *storm) activeKnowsOfAStandby() error {
	if s.active.Controller() != lab.Ours {
		return nil
	}
	var report status.Status
	if err := s.active.Status(&report); err != nil {
		return err
	}
	if !slices.ContainsFunc(report.Peers, func(peer status.Peer) bool { return peer.Ready }) {
		return fmt.Errorf("%s knows of no ready standby", s.active)
	}
	return nil
}

func (s *storm) revive() error {
	for _, n := range s.cluster.Nodes {
		died := !n.NameNodeRunning()
		err := n.LaunchNameNode()
		if err == nil && !n.ControllerRunning() {
			err = n.StartController(s.cluster.Options.Controller)
		}
		if err == nil && died {
			err = n.WaitNameNode()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) restarts() (total int) {
	for _, n := range s.cluster.Nodes {
		total += n.Restarts()
	}
	return total
}
