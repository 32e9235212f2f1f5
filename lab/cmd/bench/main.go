// Bench measures the gap in acknowledged writes under Apache's controller, under
// ours, and at the floor, where the transition is sent at the instant of the
// fault. The contenders take turns on one cluster.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"zkfc/lab"
)

var (
	rows       = listFlag("rows", "kill,planned", "kill", "freeze", "lost", "planned", "backlog")
	contenders = listFlag("contenders", "apache,ours,floor", string(lab.Apache), string(lab.Ours), floor)
	settings   = listFlag("settings", "defaults", "defaults", "tuned")
	journals   = listFlag("journal", "file", "file", "qjm")
	security   = listFlag("kerberos", "off", "off", "on")

	full        = flag.Bool("full", false, "take every value of each list that is not given; this runs for hours")
	runs        = flag.Int("runs", 10, "runs of each row for each contender")
	backlog     = flag.Int("backlog", 1_000_000, "edits logged before the failover of the backlog row")
	clientLimit = flag.Duration("client-limit", 20*time.Second, "how long to wait for the stock client after the takeover; 0 runs none")
	jvmFlags    = flag.String("namenode-flags", "", "flags for the NameNodes' JVMs, such as -Xmx10g")
	out         = flag.String("out", "dist/bench", "the directory for bench.json, bench.md and bench.svg")
	from        = flag.String("from", "", "run nothing, and report on this comma list of earlier bench.json files")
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
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	results := &Results{}
	if *from != "" {
		for path := range strings.SplitSeq(*from, ",") {
			if err := results.read(path); err != nil {
				return err
			}
		}
	} else {
		isolated := slices.Contains(rows.values(), "lost")
		if isolated {
			lab.EnterSandbox()
		}
		results.Machine, results.Commands = describeMachine(), []string{strings.Join(os.Args[1:], " ")}
		for _, journal := range journals.values() {
			for _, kerberos := range security.values() {
				if err := measureCluster(results, journal, kerberos == "on", isolated); err != nil {
					return err
				}
			}
		}
	}
	fmt.Printf("\n%s\nWritten to %s\n", results.markdown(), *out)
	if err := results.write(*out); err != nil {
		return err
	}
	if slices.ContainsFunc(results.Samples, func(s Sample) bool { return s.Contender == string(lab.Ours) && s.Lost > 0 }) {
		return errors.New("our controller lost acknowledged writes")
	}
	return nil
}

func measureCluster(results *Results, journal string, kerberos, isolated bool) error {
	fmt.Printf("Starting and warming a cluster: journal %s, Kerberos %t\n", journal, kerberos)
	r, err := newRig(journal, kerberos, isolated)
	if err != nil {
		return err
	}
	defer r.close()
	results.Hadoop = r.cluster.Dist.Version
	for run := range *runs {
		for _, trial := range trials(run) {
			trial.Journal, trial.Kerberos = journal, kerberos
			fmt.Printf("run %d/%d  %-7s %-8s %-6s ", run+1, *runs, trial.Row, trial.Settings, trial.Contender)
			if err := r.measure(&trial); err != nil {
				return fmt.Errorf("%w\n%s", err, r.cluster.LogTails())
			}
			fmt.Printf("gap %s, %d acknowledged, %d lost", seconds(trial.Gap), trial.Acknowledged, trial.Lost)
			for _, phase := range trial.Phases {
				fmt.Printf("; %s %s", phase.Name, phase.Took.Round(100*time.Microsecond))
			}
			fmt.Println()
			results.Samples = append(results.Samples, trial)
			if err := results.write(*out); err != nil { // So that an interrupted run keeps its figures.
				return err
			}
		}
	}
	return nil
}

// trials lists one run of everything. The contenders' order rotates, so that
// none always follows the same other.
func trials(run int) []Sample {
	order := contenders.values()
	order = slices.Concat(order[run%len(order):], order[:run%len(order)])
	var all []Sample
	for _, row := range rows.values() {
		for _, setting := range settings.values() {
			for _, contender := range order {
				// The backlog row's yardstick is the floor of the planned row.
				if contender != floor || row != "backlog" {
					all = append(all, Sample{Case: Case{Row: row, Settings: setting}, Contender: contender})
				}
			}
		}
	}
	return all
}
