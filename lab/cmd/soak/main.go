// Soak runs the controller on real NameNodes, for the figures other than the gap in writes.
//
//	calm       no failover may happen under saturation, ZooKeeper leader kills and long collections
//	footprint  memory, descriptors and goroutines over many failovers; idle CPU; start to election
//	commands   the time of every haadmin command and HTTP endpoint, healthy and with hosts lost
package main

import (
	"flag"
	"fmt"
	"log"
	"time"

	"zkfc/lab"
)

var (
	duration  = flag.Duration("for", 30*time.Minute, "how long calm lasts")
	pause     = flag.Duration("pause", 5*time.Second, "the least garbage collection that calm counts")
	tuned     = flag.Bool("tuned", false, "calm uses the benchmark's tuned settings, with no saturation and no leader kills")
	kerberos  = flag.Bool("kerberos", false, "secure the cluster")
	pairs     = flag.Int("nameservices", 1, "how many pairs commands runs; each takes about 400 MiB")
	failovers = flag.Int("failovers", 500, "how many failovers footprint makes")
)

func main() {
	log.SetFlags(log.Ltime)
	flag.Parse()
	modes := map[string]func() error{"calm": calm, "footprint": footprint, "commands": commands}
	mode := modes[flag.Arg(0)]
	if mode == nil {
		log.Fatal("usage: soak [flags] calm|footprint|commands")
	}
	if err := mode(); err != nil {
		log.Fatal(err)
	}
}

// withCluster adds the ends of the logs to an error.
func withCluster(options lab.Options, use func(c *lab.Cluster, active *lab.Node) error) error {
	options.Kerberos = *kerberos
	c, err := lab.Start(options)
	if err != nil {
		return err
	}
	defer c.Close()
	active, err := c.WaitActive()
	if err == nil {
		err = use(c, active)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, c.LogTails())
	}
	return nil
}
