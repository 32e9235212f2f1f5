package main

import (
	"errors"
	"time"

	"zkfc/internal/rehearse"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/stockclient"
)

// clients are the Java clients of one run.
type clients struct {
	rig      *rig
	backOffs int                 // Of the rig's client, before this run.
	advised  *stockclient.Client // Has doctor's settings. Only when our controller loses a host.
}

// startClients keeps the rig's client from run to run, since a warm one retries soonest and so is the hardest to spare.
func (r *rig) startClients(s *Sample) (c clients, err error) {
	if c.rig = r; r.client == nil {
		r.client, err = stockclient.Start(r.cluster, clientConf)
	} else {
		err = r.client.Resume()
	}
	if err == nil {
		c.backOffs, err = r.client.BackOffs()
	}
	if err == nil && s.Row == "lost" && s.Contender == string(lab.Ours) {
		c.advised, err = stockclient.Start(r.cluster, advice(s.Settings))
	}
	return c, err
}

// finish records what the clients saw of a fault that is over.
func (c clients) finish(s *Sample, began time.Time) error {
	if c.advised != nil {
		var recovered bool
		if s.AdvisedStall, recovered = c.advised.Stall(began, proc.Patience); !recovered {
			return errors.New("the client with doctor's settings hangs")
		}
		c.advised.Stop()
	}
	stall, recovered := c.rig.client.Stall(began, *clientLimit)
	backOffs, err := c.rig.client.BackOffs()
	if s.Stall, s.Stuck, s.BackOffs = stall, !recovered, backOffs-c.backOffs; s.Stuck {
		c.rig.dropClient()
		return err
	}
	return errors.Join(err, c.rig.client.Pause())
}

func (c clients) stopAdvised() {
	if c.advised != nil {
		c.advised.Stop()
	}
}

func (r *rig) dropClient() {
	if r.client != nil {
		r.client.Stop()
		r.client = nil
	}
}

// advice is the client settings that haadmin doctor recommends.
func advice(settings string) lab.Conf {
	lease := 10 * time.Second // The default session timeout.
	if settings == "tuned" {
		lease, _ = time.ParseDuration(lab.OursTuned["ha.lease.duration"])
	}
	conf := lab.Conf{}
	for _, property := range rehearse.ClientSettings(lease) {
		conf[property.Name] = property.Value
	}
	return conf
}
