package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"zkfc/failover"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

func (c Case) planned() bool { return c.Row == "planned" || c.Row == "backlog" }

// silent reports a fault that only a timeout can show.
func (c Case) silent() bool { return c.Row == "freeze" || c.Row == "lost" }

// takesSeconds reports a gap that is nearly all waiting, which other clusters' work hardly lengthens.
func (s *Sample) takesSeconds() bool {
	return s.silent() && (s.Contender == string(lab.Apache) || s.Settings == "defaults")
}

func (s *Sample) awaitsTail() bool { return s.Row == "backlog" && s.Contender == string(lab.Ours) }

// pollingPeriod is the span over which the fault's time must vary, to fall anywhere between two polls or heartbeats.
func (s *Sample) pollingPeriod() time.Duration {
	switch {
	case s.takesSeconds():
		return 4 * time.Second
	case s.Row == "kill" && s.Contender == string(lab.Apache) && s.Settings == "defaults":
		return time.Second
	}
	return 100 * time.Millisecond
}

// measure fills in one sample.
func (r *rig) measure(s *Sample, checkpoint bool) error {
	if s.awaitsTail() {
		awaitingTail <- struct{}{}
		defer func() { <-awaitingTail }()
	}
	endTurn := takeTurn()
	defer endTurn()
	if err := r.restore(checkpoint); err != nil {
		return err
	}
	if err := r.install(s); err != nil {
		return err
	}
	if err := r.failUnderWrites(s, endTurn); err != nil {
		return err
	}
	return r.clear(!s.planned())
}

func (r *rig) failUnderWrites(s *Sample, endTurn func()) error {
	w, err := writer.Start(r.cluster)
	if err != nil {
		return err
	}
	defer w.Stop()
	clients, err := r.startClients(s)
	if err != nil {
		return err
	}
	defer clients.stopAdvised()
	if err := r.prepare(s, w); err != nil {
		return err
	}
	if s.takesSeconds() {
		endTurn()
	} else {
		awaitIdle()
	}
	time.Sleep(rand.N(s.pollingPeriod()))

	began := time.Now()
	if err := r.inject(s); err != nil {
		return err
	}
	if _, err := w.WaitAck(r.survivor, began); err != nil {
		return err
	}
	endTurn()
	w.Stop()
	var ok bool
	if s.Gap, ok = w.Acks().Handover(r.victim, began); !ok {
		return fmt.Errorf("%s took over before the fault", r.survivor)
	}
	if err := errors.Join(clients.finish(s, began), r.audit(s, w)); err != nil {
		return err
	}
	return r.tidy(s)
}

// tidy keeps a run from slowing the next. A promotion walks every directory, and must
// cancel the checkpoint that the edits of an earlier backlog would make due.
func (r *rig) tidy(s *Sample) error {
	if err := writer.DeleteAll(r.survivor, r.options); err != nil || s.Row != "backlog" {
		return err
	}
	return writer.Checkpoint(r.survivor, r.options)
}

// prepare does what is left before the fault.
func (r *rig) prepare(s *Sample, w *writer.Writer) (err error) {
	switch {
	case s.Row == "backlog":
		err = w.Flood(r.victim, *backlog)
	case s.Row == "planned" && s.Settings == "defaults" && !s.Kerberos:
		err = r.timeHAAdmin(s)
	}
	if err == nil {
		_, err = w.WaitAck(r.victim, time.Now())
	}
	return errors.Join(err, r.observe(s))
}

// audit looks for lost writes, and asks our controller where its time went.
func (r *rig) audit(s *Sample, w *writer.Writer) error {
	if s.Contender == string(lab.Ours) {
		takeover, err := r.survivor.LastTakeover()
		if err != nil {
			return err
		}
		s.Phases = takeover.Phases
	}
	verdict, err := w.Check(r.survivor)
	s.Acknowledged, s.Lost = verdict.Acknowledged, len(verdict.Lost)
	return err
}

func (r *rig) inject(s *Sample) (err error) {
	switch {
	case s.Row == "kill":
		err = r.victim.SignalNameNode(syscall.SIGKILL)
	case s.Row == "freeze":
		err = r.victim.FreezeNameNode()
	case s.Row == "lost":
		err = r.victim.LoseHost()
	case s.Contender == floor:
		err = s.phase("proof", func() error { return r.demote(r.victim) })
	case s.awaitsTail():
		err = r.failOverOnceCaughtUp()
	default:
		err = r.cluster.HAAdmin(lab.Controller(s.Contender), "", "-failover", r.victim.ID, r.survivor.ID).Err
	}
	if err != nil || s.Contender != floor {
		return err
	}
	return s.phase("promote", func() error { return r.promote(r.survivor) })
}

// failOverOnceCaughtUp gives the machine away while our controller waits for the standby to tail.
// It uses our own command, since Apache's spelling may not wait a whole tail period.
func (r *rig) failOverOnceCaughtUp() error {
	var command errgroup.Group
	command.Go(func() error { return r.cluster.HAAdmin(lab.Ours, "", "failover", "--to", r.survivor.ID).Err })
	stepAside(r.nextTail)
	return command.Wait()
}

// phase times a step of the floor under the name that it has in our controller's report.
func (s *Sample) phase(name string, step func() error) error {
	began := time.Now()
	err := step()
	s.Phases = append(s.Phases, failover.Phase{Name: name, Took: time.Since(began)})
	return err
}

// timeHAAdmin times the contender's own haadmin, from its start to its exit.
func (r *rig) timeHAAdmin(s *Sample) error {
	cmd, err := r.cluster.HAAdminCommand(lab.Controller(s.Contender), "-getServiceState", r.victim.ID)
	if err != nil {
		return err
	}
	began := time.Now()
	output, err := cmd.Output()
	s.HAAdmin = time.Since(began)
	if err == nil && string(output) != lab.Active+"\n" {
		return fmt.Errorf("haadmin -getServiceState printed %q", output)
	}
	return err
}

// observe records the standby's backlog, and the larger controller's memory.
func (r *rig) observe(s *Sample) error {
	ctx, cancel := context.WithTimeout(context.Background(), proc.Patience)
	defer cancel()
	txids := map[*lab.Node]int64{}
	for _, n := range r.cluster.Nodes {
		memory, err := n.ControllerMemory()
		if err != nil {
			return err
		}
		s.Memory = max(s.Memory, memory)
		client := namenode.NewClient(n.ServiceAddr, r.options)
		txids[n], err = client.TransactionID(ctx)
		client.Close()
		if err != nil {
			return err
		}
	}
	if s.Backlog = txids[r.victim] - txids[r.survivor]; s.Row == "backlog" && s.Backlog < int64(*backlog) {
		return fmt.Errorf("the standby is only %d edits behind; raise -tail-period", s.Backlog)
	}
	return nil
}
