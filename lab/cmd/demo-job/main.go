// Demo-job runs a MapReduce job on a lab cluster and kills the active NameNode
// under it twice. It fails unless the answer is right and an open file is whole.
package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/hadoop"
)

//go:embed WeatherJob.java
var source string

// faults names the job's stages at which the active dies.
var faults = map[string]string{
	"map-3":  "as the third map opens its input",
	"reduce": "while the reducer has its output open",
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(""); err != nil {
		log.Fatal(err)
	}
}

func run(version string) error {
	log.Print("starting two NameNodes with their controllers, ZooKeeper and a DataNode")
	c, err := lab.Start(lab.Options{Version: version, DataNodes: 1, Conf: lab.Conf{
		"dfs.namenode.fs-limits.min-block-size": "0",
		"mapreduce.task.io.sort.mb":             "8",
		"mapreduce.task.timeout":                "0", // The job stands still while a NameNode restarts.
		"mapreduce.jobtracker.staging.root.dir": "staging",
	}})
	if err != nil {
		return err
	}
	defer c.Close()

	dir := filepath.Join(c.Dir, "job")
	if err := hadoop.Run(exec.Command("go", "build", "-o", filepath.Join(dir, "task"), "zkfc/lab/cmd/demo-job/task")); err != nil {
		return err
	}
	answer, err := writeWeather(filepath.Join(dir, "records"))
	if err != nil {
		return err
	}
	log.Printf("submitting a Pipes job over %d weather records", stations*readingsPerStation)
	flushed, err := runJob(c, dir)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, c.LogTails())
	}
	if err := checkAnswer(filepath.Join(dir, "answer"), answer); err != nil {
		return err
	}
	return checkLedger(dir, flushed)
}

// runJob returns how many lines of the ledger were flushed.
func runJob(c *lab.Cluster, dir string) (flushed int, err error) {
	dist, err := c.Dist.Compile("WeatherJob", source)
	if err != nil {
		return 0, err
	}
	cmd := c.Java(dist, c.ConfDir, "WeatherJob")
	replies, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	stages, stdout, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer stages.Close()
	cmd.Dir, cmd.Stdout = dir, stdout
	job, err := proc.Start(cmd, filepath.Join(dir, "job.log"))
	stdout.Close()
	if err != nil {
		return 0, err
	}
	defer job.Kill()

	kills, lines := 0, bufio.NewReader(stages)
	for stage := ""; stage != "done"; {
		_ = stages.SetReadDeadline(time.Now().Add(proc.Patience))
		if _, err := fmt.Fscanln(lines, &stage, &flushed); err != nil {
			return 0, fmt.Errorf("the job got no further than %q: %w\n%s\n%s", stage, err,
				proc.Tail(job.LogPath, 40), proc.Tail(filepath.Join(dir, "stderr"), 10))
		}
		log.Printf("job: %s (%d lines flushed to the open file)", stage, flushed)
		if when, ok := faults[stage]; ok {
			if err := killActive(c, when); err != nil {
				return 0, err
			}
			kills++
		}
		if _, err := io.WriteString(replies, "\n"); err != nil {
			return 0, err
		}
	}
	if kills != len(faults) {
		return 0, fmt.Errorf("the job ended after %d of %d kills", kills, len(faults))
	}
	return flushed, nil
}

// killActive first brings back an earlier victim, so that there is a standby.
func killActive(c *lab.Cluster, when string) error {
	active, err := c.WaitActive()
	if err != nil {
		return err
	}
	standby := active.Peer()
	if !standby.NameNodeRunning() {
		log.Printf("%s has taken over; holding the job while %s restarts", active, standby)
	}
	if err := standby.StartNameNode(); err != nil {
		return err
	}
	if err := proc.WaitFor(standby.Name+" to be ready", proc.Patience, func() error {
		var dataNodes int
		if err := standby.JMX("FSNamesystemState", "NumLiveDataNodes", &dataNodes); err != nil {
			return err
		}
		if dataNodes == 0 {
			return errors.New("the DataNode has not registered")
		}
		return standby.Ready()
	}); err != nil {
		return err
	}
	log.Printf("killing the active, %s, %s", active, when)
	active.KillNameNode()
	return nil
}
