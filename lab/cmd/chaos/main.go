// Chaos hurts a real cluster at random under continuous writes. After each
// fault it heals the cluster, waits for one active and looks for every
// acknowledged write.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"zkfc/lab"
	"zkfc/lab/writer"
)

var (
	count        = flag.Int("faults", 300, "how many faults")
	seed         = flag.Uint64("seed", 1, "chooses the faults, their targets and their lengths")
	controller   = flag.String("controller", string(lab.Ours), "ours or apache")
	only         = flag.String("only", "", "a comma list of the faults to choose from (default all)")
	hold         = flag.Duration("hold", 0, "the longest that a fault lasts (default 2.5s, and 12s for Apache's slower controller)")
	nameNodes    = flag.Int("namenodes", 2, "how many NameNodes")
	journalNodes = flag.Int("journalnodes", 0, "how many JournalNodes, in place of a shared directory")
)

// quick shortens our timeouts, so that a fault can be short and still outlast them.
var quick = lab.Conf{
	"ha.lease.duration":               "1s",
	"ha.health-monitor.stall-timeout": "1s",
	"ha.zookeeper.session-timeout.ms": "4000",
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	lab.EnterSandbox()
	chosen, err := choose()
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "zkfc-chaos-")
	if err != nil {
		log.Fatal(err)
	}
	if err := run(dir, chosen); err != nil {
		log.Fatalf("FAILED with -seed %d: %v\nThe cluster's files and logs are in %s", *seed, err, dir)
	}
	_ = os.RemoveAll(dir)
}

func choose() ([]fault, error) {
	possible := slices.DeleteFunc(slices.Concat(faults, hostFaults(rand.New(rand.NewPCG(*seed, 1)))), func(f fault) bool {
		return f.oursOnly && *controller != string(lab.Ours) || *journalNodes > 0 && strings.Contains(f.name, "shared")
	})
	if *only == "" {
		return possible, nil
	}
	var names []string
	for _, f := range possible {
		names = append(names, f.name)
	}
	var chosen []fault
	for name := range strings.SplitSeq(*only, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("-only: %q is not one of %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, possible[i])
	}
	return chosen, nil
}

func run(dir string, chosen []fault) error {
	options := lab.Options{
		Dir: dir, Controller: lab.Controller(*controller), NameNodes: *nameNodes, JournalNodes: *journalNodes,
		Isolated: true, HangableShared: *journalNodes == 0, FaultyCalls: true, Conf: quick,
	}
	options.ZooKeeper.Size, options.ZooKeeper.Tick = 3, 500*time.Millisecond
	longest := 2500 * time.Millisecond
	if options.Controller == lab.Apache {
		options.Conf, longest = lab.ApacheTuned, 12*time.Second
	}
	if *hold > 0 {
		longest = *hold
	}
	fmt.Printf("%d faults from seed %d against the controller %q\n", *count, *seed, *controller)
	c, err := lab.Start(options)
	if err != nil {
		return err
	}
	defer c.Close()
	w, err := writer.Start(c)
	if err != nil {
		return err
	}
	defer w.Stop()
	s := &storm{cluster: c, writer: w}
	if err := s.settle(); err != nil {
		return err
	}
	began := time.Now()
	random := rand.New(rand.NewPCG(*seed, 0))
	for i := range *count {
		f, length, onActive := pick(random, chosen), time.Duration(random.Int64N(int64(longest))), random.IntN(4) > 0
		fmt.Printf("%4d %-26s ", i+1, f.name)
		if err := s.strike(f, length, onActive); err != nil {
			fmt.Println()
			return fmt.Errorf("fault %d, %s: %w", i+1, f.name, err)
		}
	}
	w.Stop()
	verdict, err := w.Check(s.active)
	if err != nil {
		return err
	}
	fmt.Printf("%d faults in %s, %d takeovers, %d NameNode restarts, one active after each healing\n%s\n",
		*count, time.Since(began).Round(time.Second), s.takeovers, s.restarts(), verdict)
	return verdict.Err()
}
