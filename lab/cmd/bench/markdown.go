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
	text := fmt.Sprintf("Hadoop %s on %s. Median (worst).\n\n", r.Hadoop, r.Machine)
	for _, cases := range r.tables() {
		text += r.gapTable(cases) + "\n"
	}
	text += r.phaseTable() + "\n" + r.costTable()
	for _, why := range r.Spoiled {
		text += "\nSpoiled, and repeated: " + why + "\n"
	}
	return text
}

func (r *Results) gapTable(cases []Case) string {
	text := tableHead(cases[0].Kind.title(), "Runs", "Apache", "Ours", "Floor", "Apache / ours", "Ours - floor",
		"Client, Apache", "Client, ours")
	for _, c := range cases {
		apache, ours, direct := r.line(c)
		ratio, excess := compare(c, apache, ours, direct)
		text += tableRow(c.title(), runsCell(len(apache), len(ours)), timeCell(apache, gapOf), timeCell(ours, gapOf), timeCell(direct, gapOf),
			ratio, excess, stallCell(apache), stallCell(ours))
	}
	return text
}

func runsCell(apache, ours int) string {
	if apache == ours || apache == 0 || ours == 0 {
		return fmt.Sprint(max(apache, ours))
	}
	return fmt.Sprintf("%d and %d", apache, ours)
}

// stallCell says what the stock client saw, and what the one with doctor's settings did.
func stallCell(all samples) string {
	var parts []string
	recovered := all.where(func(s Sample) bool { return !s.Stuck })
	if len(recovered) > 0 {
		parts = append(parts, timeCell(recovered, func(s Sample) time.Duration { return s.Stall }))
	}
	if stuck := len(all) - len(recovered); stuck > 0 {
		parts = append(parts, fmt.Sprint(stuck, " hung"))
	}
	if spared := recovered.where(func(s Sample) bool { return s.BackOffs == 0 }); len(spared) > 0 {
		parts = append(parts, fmt.Sprint(len(spared), " spared"))
	}
	if advised := all.where(func(s Sample) bool { return s.AdvisedStall > 0 }); len(advised) > 0 {
		parts = append(parts, "advised "+timeCell(advised, func(s Sample) time.Duration { return s.AdvisedStall }))
	}
	return strings.Join(parts, ", ")
}

// phaseTable pools the settings, which change only how soon a takeover begins.
func (r *Results) phaseTable() string {
	phases := []string{"lock", "bar", "proof", "verify", "promote"}
	text := tableHead(append([]string{"Our phases (the floor's), median ms"}, phases...)...)
	for _, cases := range r.tables() {
		for _, c := range slices.CompactFunc(cases, func(a, b Case) bool { return a.Row == b.Row }) {
			pooled := r.by(string(lab.Ours)).where(func(s Sample) bool { return s.Kind == c.Kind && s.Row == c.Row })
			cells := []string{c.Kind.title() + ": " + rowTitles[c.Row]}
			for _, name := range phases {
				cell := fmt.Sprintf("%.1f", pooled.millisIn(name))
				if direct := r.by(floor).in(c.yardstick()).millisIn(name); direct > 0 {
					cell += fmt.Sprintf(" (%.1f)", direct)
				}
				cells = append(cells, cell)
			}
			text += tableRow(cells...)
		}
	}
	return text
}

func (all samples) millisIn(name string) float64 {
	median, _ := spread(all, func(s Sample) (took time.Duration) {
		for _, phase := range s.Phases {
			if phase.Name == name {
				took += phase.Took
			}
		}
		return took
	})
	return median.Seconds() * 1000
}

func (r *Results) costTable() string {
	memory, command, lost := []string{"Memory (PSS), all processes"}, []string{"`haadmin -getServiceState`"}, []string{"Writes lost"}
	for _, all := range []samples{r.by(string(lab.Apache)), r.by(string(lab.Ours))} {
		typical, most := spread(all, func(s Sample) int64 { return s.Memory })
		timed := all.where(func(s Sample) bool { return s.HAAdmin > 0 })
		var acknowledged, missing int
		for _, s := range all {
			acknowledged, missing = acknowledged+s.Acknowledged, missing+s.Lost
		}
		memory = append(memory, fmt.Sprintf("%.1f MiB (%.1f)", float64(typical)/(1<<20), float64(most)/(1<<20)))
		command = append(command, timeCell(timed, func(s Sample) time.Duration { return s.HAAdmin }))
		lost = append(lost, fmt.Sprintf("%d of %d", missing, acknowledged))
	}
	return tableHead("", "Apache", "Ours") + tableRow(memory...) + tableRow(command...) + tableRow(lost...)
}

func timeCell(all samples, figure func(Sample) time.Duration) string {
	if len(all) == 0 {
		return ""
	}
	median, worst := spread(all, figure)
	return fmt.Sprintf("%s (%s)", seconds(median), seconds(worst))
}
