package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"zkfc/lab"
)

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func tableHead(cells ...string) string {
	return tableRow(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

func (r *Results) markdown() string {
	return fmt.Sprintf("Hadoop %s on %s. Median (worst).\n\n", r.Hadoop, r.Machine) +
		r.gapTable() + "\n" + r.phaseTable() + "\n" + r.stallTable() + "\n" + r.costTable()
}

func (r *Results) gapTable() string {
	text := tableHead("Gap in acknowledged writes", "Runs", "Apache", "Ours", "Floor", "Apache / ours", "Ours - floor")
	for _, c := range r.cases() {
		yardstick := c
		if c.Row == "backlog" {
			yardstick.Row = "planned"
		}
		apache, ours, direct := r.by(string(lab.Apache)).in(c), r.by(string(lab.Ours)).in(c), r.by(floor).in(yardstick)
		apacheGap, _ := spread(apache, gapOf)
		oursGap, _ := spread(ours, gapOf)
		floorGap, _ := spread(direct, gapOf)
		var ratio, excess string
		if oursGap > 0 && apacheGap > 0 {
			ratio = fmt.Sprintf("%.1f", float64(apacheGap)/float64(oursGap))
		}
		if oursGap > 0 && floorGap > 0 {
			excess = fmt.Sprintf("%+.0f ms", (oursGap-floorGap).Seconds()*1000)
		}
		text += tableRow(c.String(), runsCell(len(apache), len(ours)),
			timeCell(apache, gapOf), timeCell(ours, gapOf), timeCell(direct, gapOf), ratio, excess)
	}
	return text
}

func runsCell(apache, ours int) string {
	if apache == ours || apache == 0 || ours == 0 {
		return fmt.Sprint(max(apache, ours))
	}
	return fmt.Sprintf("%d and %d", apache, ours)
}

func (r *Results) phaseTable() string {
	phases := []string{"lock", "bar", "proof", "verify", "promote"}
	text := tableHead(append([]string{"Our phases, median ms"}, phases...)...)
	for _, c := range r.cases() {
		cells := []string{c.String()}
		for _, name := range phases {
			median, _ := spread(r.by(string(lab.Ours)).in(c), func(s Sample) (took time.Duration) {
				for _, phase := range s.Phases {
					if phase.Name == name {
						took += phase.Took
					}
				}
				return took
			})
			cells = append(cells, fmt.Sprintf("%.1f", median.Seconds()*1000))
		}
		text += tableRow(cells...)
	}
	return text
}

func (r *Results) stallTable() string {
	text := tableHead("A stock client's stall", "Apache", "Ours", "Floor", "Ours: runs with no back-off", "Ours, with doctor's client settings")
	for _, c := range r.cases() {
		cells := []string{c.String()}
		for _, contender := range contenders.all {
			all := slices.DeleteFunc(r.by(contender).in(c), func(s Sample) bool { return s.Stall == 0 })
			cell := timeCell(all, func(s Sample) time.Duration { return s.Stall })
			if stuck := slices.DeleteFunc(all, func(s Sample) bool { return !s.Stuck }); len(stuck) > 0 {
				cell = fmt.Sprintf("at least %s, given up in %d", cell, len(stuck))
			}
			cells = append(cells, cell)
		}
		ours := slices.DeleteFunc(r.by(string(lab.Ours)).in(c), func(s Sample) bool { return s.Stall == 0 })
		advised := slices.DeleteFunc(slices.Clone(ours), func(s Sample) bool { return s.AdvisedStall == 0 })
		text += tableRow(append(cells, sparedCell(ours), timeCell(advised, func(s Sample) time.Duration { return s.AdvisedStall }))...)
	}
	return text
}

// leastBackoff is the shortest sleep of a stock client that has found both NameNodes wanting.
const leastBackoff = 500 * time.Millisecond

func sparedCell(all samples) string {
	if len(all) == 0 || all[0].Row == "freeze" || all[0].Row == "lost" { // There it hangs rather than retries.
		return ""
	}
	spared := slices.DeleteFunc(slices.Clone(all), func(s Sample) bool { return s.Stall >= leastBackoff })
	return fmt.Sprintf("%d of %d", len(spared), len(all))
}

func (r *Results) costTable() string {
	memory, command, lost := []string{"Resident memory, all processes"}, []string{"`haadmin -getServiceState`"}, []string{"Writes lost"}
	var residents, times []float64
	for _, all := range []samples{r.by(string(lab.Apache)), r.by(string(lab.Ours))} {
		if len(all) == 0 {
			return ""
		}
		resident, most := spread(all, func(s Sample) int64 { return s.Resident })
		took, slowest := spread(all, func(s Sample) time.Duration { return s.HAAdmin })
		var acknowledged, missing int
		for _, s := range all {
			acknowledged, missing = acknowledged+s.Acknowledged, missing+s.Lost
		}
		memory = append(memory, fmt.Sprintf("%.1f MiB (%.1f)", float64(resident)/(1<<20), float64(most)/(1<<20)))
		command = append(command, fmt.Sprintf("%s (%s)", seconds(took), seconds(slowest)))
		lost = append(lost, fmt.Sprintf("%d of %d", missing, acknowledged))
		residents, times = append(residents, float64(resident)), append(times, float64(took))
	}
	return tableHead("", "Apache", "Ours", "Apache / ours") +
		tableRow(append(memory, fmt.Sprintf("%.1f", residents[0]/residents[1]))...) +
		tableRow(append(command, fmt.Sprintf("%.0f", times[0]/times[1]))...) +
		tableRow(append(lost, "")...)
}

func timeCell(all samples, figure func(Sample) time.Duration) string {
	if len(all) == 0 {
		return ""
	}
	median, worst := spread(all, figure)
	return fmt.Sprintf("%s (%s)", seconds(median), seconds(worst))
}
