// Bench measures the gap in acknowledged writes under Apache's controller, under
// ours, and at the floor, where the transition is sent at the instant of the
// fault. The contenders take turns on one cluster.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"zkfc/lab"
)

var (
	rows       = listFlag("rows", "kill,planned", "kill", "freeze", "lost", "planned", "backlog")
	contenders = listFlag("contenders", "apache,ours,floor", string(lab.Apache), string(lab.Ours), floor)
	settings   = listFlag("settings", "defaults", "defaults", "tuned")
	journals   = listFlag("journal", "file", "file", "qjm")
	security   = listFlag("kerberos", "off", "off", "on")

	full        = flag.Bool("full", false, "take every value of each list that is not given; this runs for about two hours")
	runs        = flag.Int("runs", 10, "runs of each row for each contender")
	backlog     = flag.Int("backlog", 1_000_000, "edits logged before the failover of the backlog row")
	tailPeriod  = flag.Duration("tail-period", time.Minute, "dfs.ha.tail-edits.period on a cluster that runs the backlog row; it must outlast the logging of the backlog")
	segments    = flag.Int("segments", 0, "finalized segments to add to the log first")
	clientLimit = flag.Duration("client-limit", 10*time.Second, "how long to wait for the stock client after the takeover")
	victimFlags = flag.String("victim-flags", "", "flags for the JVM of a NameNode that is to die, such as -Xmx10g")
	out         = flag.String("out", "dist/bench", "the directory for bench.json, bench.md and bench.svg")
	from        = flag.String("from", "", "a comma list of earlier bench.json files; only the runs that they lack are made")
	clientConf  = confFlag("client-conf", "KEY=VALUE for the stock client; may be repeated")
	oursConf    = confFlag("ours-conf", "KEY=VALUE for our controller; may be repeated")
)

// list is a flag that takes some of a few words.
type list struct {
	chosen, all []string
	given       bool
}

func listFlag(name, initial string, all ...string) *list {
	l := &list{chosen: strings.Split(initial, ","), all: all}
	flag.Var(l, name, "a comma list of "+strings.Join(all, ", "))
	return l
}

func (l *list) String() string { return strings.Join(l.chosen, ",") }

func (l *list) Set(text string) error {
	l.chosen, l.given = strings.Split(text, ","), true
	for _, word := range l.chosen {
		if !slices.Contains(l.all, word) {
			return fmt.Errorf("%q is not one of %s", word, strings.Join(l.all, ", "))
		}
	}
	return nil
}

func (l *list) values() []string {
	if *full && !l.given {
		return l.all
	}
	return l.chosen
}

func confFlag(name, usage string) lab.Conf {
	conf := lab.Conf{}
	flag.Func(name, usage, func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("want KEY=VALUE")
		}
		conf[key] = value
		return nil
	})
	return conf
}

func main() {
	log.SetFlags(log.Ltime)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	results := &Results{}
	for path := range strings.FieldsFuncSeq(*from, func(r rune) bool { return r == ',' }) {
		if err := results.read(path); err != nil {
			return err
		}
	}
	batches := plan(results)
	if slices.ContainsFunc(batches, batch.isolated) {
		lab.EnterSandbox()
	}
	if len(batches) > 0 {
		results.noteCommand()
	}
	var clusters errgroup.Group
	clusters.SetLimit(clustersAtOnce)
	for _, b := range batches {
		clusters.Go(func() error { return b.run(results) })
	}
	err := errors.Join(clusters.Wait(), results.write(*out))
	fmt.Printf("\n%s\nWritten to %s\n", results.markdown(), *out)
	if slices.ContainsFunc(results.by(string(lab.Ours)), func(s Sample) bool { return s.Lost > 0 }) {
		return errors.Join(err, errors.New("our controller lost acknowledged writes"))
	}
	return err
}
