package main

import (
	"fmt"
	"log"
	"slices"
	"time"

	"zkfc/lab"
)

// rowsByCluster groups the rows that can share a cluster, the longest waits first. Kills come
// last, since planned failovers need the victim's JVM warm.
var rowsByCluster = [][]string{{"freeze", "lost"}, {"planned", "backlog", "kill"}}

// maxSpoiled is how many runs of a batch may fail, each costing a new cluster, before the batch does.
const maxSpoiled = 3

// batch is the runs that one cluster makes.
type batch struct {
	Kind
	rounds [][]Sample // Each holds one run of one row by every contender.
}

func (b batch) has(row string) bool {
	return slices.ContainsFunc(b.rounds, func(round []Sample) bool { return round[0].Row == row })
}

func (b batch) isolated() bool { return b.has("lost") }

// plan lists the runs that the flags ask for and that done lacks.
func plan(done *Results) (batches []batch) {
	for _, group := range rowsByCluster {
		for _, journal := range journals.values() {
			for _, kerberos := range security.values() {
				b := batch{Kind: Kind{journal, kerberos == "on"}}
				for _, row := range group {
					for run := 0; run < *runs && slices.Contains(rows.values(), row); run++ {
						missing := slices.DeleteFunc(round(Case{Row: row, Kind: b.Kind}, run), func(s Sample) bool {
							return len(done.by(s.Contender).in(s.Case)) >= (run+1)*s.repeats()
						})
						if len(missing) > 0 {
							b.rounds = append(b.rounds, missing)
						}
					}
				}
				if len(b.rounds) > 0 {
					batches = append(batches, b)
				}
			}
		}
	}
	return batches
}

// round rotates its order from run to run, so that no contender always has the same place.
func round(c Case, run int) (all []Sample) {
	for _, setting := range settings.values() {
		for _, contender := range contenders.values() {
			if contender != floor {
				all = append(all, Sample{Case: Case{c.Row, setting, c.Kind}, Contender: contender})
			}
		}
	}
	if slices.Contains(contenders.values(), floor) && (c.Row == "kill" || c.Row == "planned") {
		all = append(all, Sample{Case: c, Contender: floor})
	}
	first := run % max(len(all), 1)
	all = slices.Concat(all[first:], all[:first])
	repeated := samples(all).where(func(s Sample) bool { return s.repeats() > 1 })
	return slices.Concat(all, slices.Repeat(repeated, closeRepeats-1))
}

// closeRepeats multiplies the runs whose target is no wider than the scatter of the NameNodes' own transitions.
const closeRepeats = 3

func (s *Sample) repeats() int {
	if s.Row == "planned" && s.Contender != string(lab.Apache) {
		return closeRepeats
	}
	return 1
}

func (b batch) run(results *Results) error {
	for spoiled := 0; ; spoiled++ {
		failed, err := b.runOnNewCluster(results)
		if err == nil {
			return nil
		}
		log.Print(err)
		if err := results.update(func() { results.Spoiled = append(results.Spoiled, failed) }); err != nil {
			return err
		}
		if spoiled == maxSpoiled {
			return fmt.Errorf("%s: given up after %d spoiled runs", b.title(), spoiled+1)
		}
	}
}

// runOnNewCluster takes runs off the batch until one fails, and then names it.
func (b *batch) runOnNewCluster(results *Results) (failed string, err error) {
	endTurn := takeTurn()
	log.Printf("%s: starting and warming a cluster", b.title())
	r, err := newRig(*b)
	if endTurn(); err != nil {
		return b.title() + ": the cluster did not start", err
	}
	defer r.close()
	for ; len(b.rounds) > 0; b.rounds = b.rounds[1:] {
		for first := true; len(b.rounds[0]) > 0; first = false {
			s := b.rounds[0][0]
			name := fmt.Sprintf("%s; %s; %s", b.title(), s.title(), s.Contender)
			// Without checkpoints each restart would take longer, and the backlogs would fill the disk.
			if err := r.measure(&s, first && s.Row != "planned"); err != nil {
				return fmt.Sprint(name, ": ", err), fmt.Errorf("%s: %w\n%s", name, err, r.cluster.LogTails())
			}
			log.Print(name, ": ", s.summary())
			b.rounds[0] = b.rounds[0][1:]
			if err := results.update(func() { results.Hadoop, results.Samples = r.cluster.Dist.Version, append(results.Samples, s) }); err != nil {
				return name, err
			}
		}
	}
	return "", nil
}

func (s *Sample) summary() string {
	text := fmt.Sprintf("gap %s, client %s, %d of %d lost", seconds(s.Gap), seconds(s.Stall), s.Lost, s.Acknowledged)
	for _, phase := range s.Phases {
		text += fmt.Sprintf("; %s %s", phase.Name, phase.Took.Round(100*time.Microsecond))
	}
	return text
}
