package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

const (
	idleWindow = 30 * time.Second
	starts     = 10
)

var goroutines = regexp.MustCompile(`(?m)^go_goroutines (\d+)`)

func footprint() error {
	return withCluster(lab.Options{}, func(c *lab.Cluster, active *lab.Node) error {
		w, err := writer.Start(c)
		if err != nil {
			return err
		}
		defer w.Stop()
		fmt.Println("failovers  node       PSS MiB  descriptors  goroutines")
		for done := 0; done <= *failovers; done++ {
			if err := proc.WaitFor("the standby", proc.Patience, active.Peer().Ready); err != nil {
				return err
			}
			if done%max(*failovers/5, 1) == 0 {
				if err := errors.Join(printUsage(done, c.Nodes[0]), printUsage(done, c.Nodes[1])); err != nil {
					return err
				}
			}
			if done < *failovers {
				if err := c.HAAdmin(lab.Ours, "", "-failover", active.ID, active.Peer().ID).Err; err != nil {
					return err
				}
				active = active.Peer()
			}
		}
		w.Stop()
		verdict, err := w.Check(active)
		fmt.Println(verdict)
		return errors.Join(err, verdict.Err(), printIdleCPU(active), printStartTime(active.Peer()))
	})
}

func printUsage(done int, n *lab.Node) error {
	_, metrics, err := n.Get("/metrics")
	count := goroutines.FindStringSubmatch(metrics)
	if err != nil || count == nil {
		return errors.Join(errors.New("no goroutine count"), err)
	}
	descriptors := 0
	for _, pid := range n.ControllerPidsWithSealer() {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		if err != nil {
			return err
		}
		descriptors += len(open)
	}
	memory, err := n.ControllerMemory()
	fmt.Printf("%9d  %-4s  %12.1f  %11d  %10s\n", done, n.ID, float64(memory)/(1<<20), descriptors, count[1])
	return err
}

// cpuTime sums the scheduler's account of every thread of the controller.
func cpuTime(n *lab.Node) (total time.Duration) {
	for _, pid := range n.ControllerPidsWithSealer() {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, thread := range threads {
			text, _ := os.ReadFile(thread) // Go's threads do not exit.
			first, _, _ := strings.Cut(string(text), " ")
			nanoseconds, _ := strconv.ParseInt(first, 10, 64)
			total += time.Duration(nanoseconds)
		}
	}
	return total
}

func printIdleCPU(active *lab.Node) error {
	time.Sleep(2 * time.Second) // For the last failover's history.
	nodes := []*lab.Node{active, active.Peer()}
	before := []time.Duration{cpuTime(nodes[0]), cpuTime(nodes[1])}
	if before[0] == 0 {
		return errors.New("this kernel keeps no schedstat")
	}
	time.Sleep(idleWindow)
	for i, role := range []string{"active", "standby"} {
		fmt.Printf("Idle CPU of the %s's controller: %.2f%% of a core\n", role, 100*(cpuTime(nodes[i])-before[i]).Seconds()/idleWindow.Seconds())
	}
	return nil
}

// printStartTime runs from just before the exec to the first status that says "ready".
func printStartTime(n *lab.Node) error {
	var times []time.Duration
	for range starts {
		if err := n.StopController(); err != nil {
			return err
		}
		began, started := time.Now(), make(chan error, 1)
		go func() { started <- n.StartController(lab.Ours) }()
		for report := (status.Status{}); n.Status(&report) != nil || !report.Ready; time.Sleep(2 * time.Millisecond) {
			if time.Since(began) > proc.Patience {
				return fmt.Errorf("%s never became ready", n)
			}
		}
		times = append(times, time.Since(began).Round(time.Millisecond))
		if err := <-started; err != nil {
			return err
		}
	}
	slices.Sort(times)
	fmt.Printf("Start to election: median %s, worst %s\n", median(times), times[starts-1])
	return nil
}
