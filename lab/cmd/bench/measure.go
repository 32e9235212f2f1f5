package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"zkfc/internal/doctor"
	"zkfc/internal/hadoop/namenode"
	"zkfc/lab"
	"zkfc/lab/proc"
	"zkfc/lab/stockclient"
	"zkfc/lab/writer"
)

// A run writes for settleTime and a random part of it again, so that the fault
// falls anywhere in a controller's polling period.
const settleTime = time.Second

func planned(row string) bool { return row == "planned" || row == "backlog" }

// measure fills in one sample. It begins and ends with two standbys and no controller.
func (r *rig) measure(s *Sample) error {
	if err := r.warm(eachWarmUp); err != nil {
		return err
	}
	if err := r.install(s); err != nil {
		return err
	}
	if s.Contender != floor {
		if err := r.timeHAAdmin(s); err != nil {
			return err
		}
	}
	if err := r.failUnderWrites(s); err != nil {
		return err
	}
	return r.reset(!planned(s.Row))
}

func (r *rig) failUnderWrites(s *Sample) (err error) {
	var client *stockclient.Client
	if *clientLimit > 0 {
		if client, err = stockclient.Start(r.cluster, clientConf); err != nil {
			return err
		}
		defer client.Stop()
	}
	var advised *stockclient.Client
	if *clientLimit > 0 && s.Row == "lost" && s.Contender == string(lab.Ours) {
		if advised, err = stockclient.Start(r.cluster, advice(s.Settings)); err != nil {
			return err
		}
		defer advised.Stop()
	}
	w, err := writer.Start(r.cluster)
	if err != nil {
		return err
	}
	defer w.Stop()
	if s.Row == "backlog" {
		if err := w.Flood(r.victim, *backlog); err != nil {
			return err
		}
	}
	if _, err := w.WaitAck(r.victim, time.Now()); err != nil {
		return err
	}
	if err := r.observe(s); err != nil {
		return err
	}
	time.Sleep(settleTime + rand.N(settleTime))

	began := time.Now()
	if err := r.inject(s); err != nil {
		return err
	}
	if _, err := w.WaitAck(r.survivor, began); err != nil {
		return err
	}
	gap, ok := w.Acks().Handover(r.victim, began)
	if !ok {
		return fmt.Errorf("%s took over before the fault", r.survivor)
	}
	if s.Gap = gap; client != nil {
		stall, recovered := client.Stall(began, *clientLimit)
		s.Stall, s.Stuck = stall, !recovered
	}
	if advised != nil {
		s.AdvisedStall, _ = advised.Stall(began, proc.Patience)
	}
	w.Stop()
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

// advice is the client settings that haadmin doctor recommends.
func advice(settings string) lab.Conf {
	lease := 10 * time.Second // The default session timeout.
	if settings == "tuned" {
		lease, _ = time.ParseDuration(lab.OursTuned["ha.lease.duration"])
	}
	conf := lab.Conf{}
	for _, property := range doctor.ClientSettings(lease) {
		conf[property.Name] = property.Value
	}
	return conf
}

func (r *rig) inject(s *Sample) (err error) {
	switch {
	case s.Row == "kill":
		err = r.victim.SignalNameNode(syscall.SIGKILL)
	case s.Row == "freeze":
		err = r.victim.FreezeNameNode()
	case s.Row == "lost" && s.Contender == floor: // LoseHost would wait for the JVM to die.
		err = errors.Join(r.victim.Cut(lab.Network), r.victim.FreezeNameNode())
	case s.Row == "lost":
		err = r.victim.LoseHost()
	case s.Contender == floor:
		err = r.demote(r.victim)
	case s.Row == "backlog" && s.Contender == string(lab.Ours): // Apache's spelling may not wait a whole tail period.
		err = r.cluster.HAAdmin(lab.Ours, "", "failover", "--to", r.survivor.ID).Err
	default:
		err = r.cluster.HAAdmin(lab.Controller(s.Contender), "", "-failover", r.victim.ID, r.survivor.ID).Err
	}
	if err != nil || s.Contender != floor {
		return err
	}
	return r.promote(r.survivor)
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
		resident, err := n.ControllerResident()
		if err != nil {
			return err
		}
		s.Resident = max(s.Resident, resident)
		client := namenode.NewClient(n.ServiceAddr, r.options)
		txids[n], err = client.TransactionID(ctx)
		client.Close()
		if err != nil {
			return err
		}
	}
	s.Backlog = txids[r.victim] - txids[r.survivor]
	return nil
}
