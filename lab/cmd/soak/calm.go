package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

// calmRest is the time between one round of disturbances and the next.
const calmRest = 10 * time.Second

func calm() error {
	dir, err := os.MkdirTemp("", "zkfc-soak-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	gc := collector{dir}
	agent, err := gc.agentFlag()
	if err != nil {
		return err
	}
	options := lab.Options{NameNodeFlags: []string{agent, "-Xmx4g"}}
	if options.ZooKeeper.Size = 3; *tuned {
		options.Conf = lab.OursTuned
	}
	return withCluster(options, func(c *lab.Cluster, active *lab.Node) error {
		for i := 0; i < runtime.NumCPU() && !*tuned; i++ {
			spinner, err := proc.Start(exec.Command("sh", "-c", "while :; do :; done"), os.DevNull)
			if err != nil {
				return err
			}
			defer spinner.Kill()
		}
		return disturb(c, active, gc)
	})
}

func disturb(c *lab.Cluster, active *lab.Node, gc collector) error {
	w, err := writer.Start(c)
	if err != nil {
		return err
	}
	defer w.Stop()
	var before status.Status
	if err := proc.WaitFor("the standby", proc.Patience, active.Peer().Ready); err != nil {
		return err
	}
	if err := active.Status(&before); err != nil {
		return err
	}
	var pauses []time.Duration
	kills, grow := 0, 1
	for end := time.Now().Add(*duration); time.Now().Before(end); {
		took, err := gc.collect(active, grow)
		if err != nil {
			return err
		}
		if grow = 1; took >= *pause {
			pauses, grow = append(pauses, took), 0
			if !*tuned {
				if err := killLeader(c); err != nil {
					return err
				}
				kills++
			}
			time.Sleep(calmRest)
		}
		var now status.Status
		if err := active.Status(&now); err != nil {
			return err
		}
		if !now.Serving || len(w.Acks().From(active.Peer())) > 0 {
			return fmt.Errorf("false alarm after a pause of %s: %s", took, now.Reason.Sentence)
		}
		log.Printf("paused %s; %d leader kills; epoch %d, first %d", took, kills, now.Epoch, before.Epoch)
	}
	if len(pauses) == 0 {
		return fmt.Errorf("no collection reached %s", *pause)
	}
	w.Stop()
	verdict, err := w.Check(active)
	if err != nil {
		return err
	}
	fmt.Printf("No failover in %s: %d collections of %s to %s, %d leader kills; %s\n",
		*duration, len(pauses), slices.Min(pauses), slices.Max(pauses), kills, verdict)
	return verdict.Err()
}

func killLeader(c *lab.Cluster) error {
	leader, err := c.ZooKeeper.Leader()
	if err != nil {
		return err
	}
	leader.Stop()
	return c.ZooKeeper.Start()
}
