// Command simulate runs the failover simulator over a range of seeds, or replays one.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"zkfc/failover/simulation"
)

const (
	progressEvery = 100_000
	heapLimit     = 64 << 20
)

func main() {
	seeds := flag.Uint64("seeds", 10_000, "how many seeds to run")
	from := flag.Uint64("from", 1, "the first seed")
	seed := flag.Uint64("seed", 0, "run this seed alone")
	trace := flag.Bool("trace", false, "with -seed: print every fault, event, decision and action")
	hash := flag.Bool("hash", false, "print a hash of the traces of the seeds, to show that a change alters no behaviour")
	limit := flag.Int("max-failures", 10, "stop after this many failing seeds")
	safetyOnly := flag.Bool("safety-only", false, "ignore seeds in which the cluster only fails to recover")
	flag.Parse()
	if flag.NArg() > 0 || (*trace && *seed == 0) {
		fmt.Fprintln(os.Stderr, "usage: simulate [-seeds N] [-from N] [-hash] | simulate -seed N [-trace]")
		os.Exit(2)
	}
	// Hardly anything outlives a seed, so the default would collect all the time.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(heapLimit)

	if *hash {
		fmt.Println(simulation.Hash(*from, *seeds))
		return
	}
	failures := 0
	report := func(seed uint64, violation *simulation.Violation) bool {
		if violation != nil && (violation.Safety || !*safetyOnly) {
			failures++
			fmt.Printf("seed %d: %v\n", seed, violation)
		}
		return failures < *limit
	}
	if *seed != 0 {
		var out io.Writer
		if *trace {
			out = os.Stdout
		}
		report(*seed, simulation.Run(*seed, out))
	} else {
		began := time.Now()
		for done := uint64(0); done < *seeds && failures < *limit; {
			batch := min(progressEvery, *seeds-done)
			simulation.Search(*from+done, batch, report)
			if done += batch; failures < *limit {
				fmt.Printf("%d seeds run, %d failed, in %s\n", done, failures, time.Since(began).Round(time.Second/10))
			}
		}
	}
	if failures > 0 {
		fmt.Println("replay one with: simulate -seed N -trace")
		os.Exit(1)
	}
}
