package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
)

const (
	commandRuns = 10
	// commandPatience ends the runs of a command that waits out a long timeout.
	commandPatience = 5 * time.Second
)

// timedCommands leave the cluster as they found it, if each group runs whole. ACTIVE and
// STANDBY are the first nameservice's nodes; STANDBY is the one whose host gets lost.
var timedCommands = [][]string{
	{"status"}, {"doctor"}, {"history"},
	{"failover --ns NS --dry-run"},
	{"failover --ns NS --to STANDBY", "-ns NS -failover STANDBY ACTIVE"},
	{"pause --ns NS", "resume --ns NS"},
	{"drain --ns NS STANDBY", "resume --ns NS STANDBY"},
	{"repair-breadcrumb --ns NS"},
	{"edits list DIR"}, {"edits verify DIR"}, {"edits repair DIR --from COPY"},
	{"-ns NS -getServiceState ACTIVE"}, {"-ns NS -checkHealth ACTIVE"}, {"-ns NS -getAllServiceState"},
	{"-ns NS -transitionToActive --forcemanual ACTIVE"},
	{"-ns NS -transitionToObserver --forcemanual STANDBY", "-ns NS -transitionToStandby --forcemanual STANDBY"},
}

var timedEndpoints = []string{"/", "/status", "/history", "/metrics", "/active", "/healthz"}

// timings are the runs of each command or request, and how the last of them ended.
type timings struct {
	names   []string
	took    map[string][]time.Duration
	endings map[string]string
}

func (t *timings) measure(name string, run func() (ending string)) {
	if t.took == nil {
		t.took, t.endings = map[string][]time.Duration{}, map[string]string{}
	}
	if t.took[name] == nil {
		t.names = append(t.names, name)
	}
	began := time.Now()
	t.endings[name] = run()
	t.took[name] = append(t.took[name], time.Since(began))
}

func (t *timings) print(title string) {
	fmt.Printf("\n%-52s runs  median ms  worst ms\n", title)
	for _, name := range t.names {
		took := slices.Sorted(slices.Values(t.took[name]))
		fmt.Printf("%-52s %4d %10.1f %9.1f  %s\n", name, len(took), median(took).Seconds()*1000, took[len(took)-1].Seconds()*1000, t.endings[name])
	}
}

func median(sorted []time.Duration) time.Duration {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func commands() error {
	lab.EnterSandbox()
	options := lab.Options{Isolated: true, NameNodeFlags: []string{"-Xms24m", "-Xmx192m"}}
	for i := range *pairs {
		options.Nameservices = append(options.Nameservices, fmt.Sprint("ns", i+1))
	}
	return withCluster(options, func(c *lab.Cluster, active *lab.Node) error {
		var standbys []*lab.Node
		for _, nameservice := range options.Nameservices {
			standby, err := awaitStandby(c, nameservice)
			if err != nil {
				return err
			}
			standbys = append(standbys, standby)
		}
		if err := timeInterfaces(c, active, "Healthy", true); err != nil {
			return err
		}
		for _, n := range standbys {
			if err := n.LoseHost(); err != nil {
				return err
			}
		}
		return timeInterfaces(c, active, "Every standby's host lost", false)
	})
}

// timeInterfaces runs the real haadmin, from its start to its exit.
func timeInterfaces(c *lab.Cluster, active *lab.Node, title string, healthy bool) (err error) {
	names := strings.NewReplacer("NS", active.Nameservice, "ACTIVE", active.ID, "STANDBY", active.Peer().ID, "DIR", active.SharedDir, "COPY", active.NameDir)
	var all timings
	for _, group := range timedCommands {
		for run, began := 0, time.Now(); run < commandRuns && time.Since(began) < commandPatience; run++ {
			for _, command := range group {
				if healthy && strings.Contains(command, "failover") {
					_, waitErr := awaitStandby(c, active.Nameservice)
					err = errors.Join(err, waitErr)
				}
				all.measure(command, func() string {
					result := c.HAAdmin(lab.Ours, "y\n", strings.Fields(names.Replace(command))...)
					return fmt.Sprint("exit ", result.ExitCode)
				})
			}
		}
	}
	for _, path := range slices.Repeat(timedEndpoints, commandRuns) {
		all.measure("GET "+path, func() string {
			status, _, getErr := active.Get(path)
			err = errors.Join(err, getErr)
			return fmt.Sprint("HTTP ", status)
		})
	}
	all.print(title)
	return err
}

// awaitStandby waits until the nameservice has an active, and returns its standby once that is ready.
func awaitStandby(c *lab.Cluster, nameservice string) (*lab.Node, error) {
	active, err := c.WaitActiveIn(nameservice)
	if err != nil {
		return nil, err
	}
	return active.Peer(), proc.WaitFor("the standby", proc.Patience, active.Peer().Ready)
}
