package admin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/terminal"
)

func printHistories(out terminal.Printer, report HistoryReport) {
	for i, h := range report.Nameservices {
		if h.Problem != "" {
			continue
		}
		if i > 0 {
			out.Line("")
		}
		title := terminal.Count(len(h.Entries), "event") + ", oldest first"
		if len(h.Entries) == 0 {
			title = "no events"
		}
		if h.Earlier > 0 {
			title += fmt.Sprintf("; %d earlier left out by --limit or --since", h.Earlier)
		}
		if h.Source == fromZooKeeper {
			title += " (read from ZooKeeper, since no zkfc controller answers)"
		}
		out.Line("%s: %s", terminal.Bold.Of(h.Nameservice), title)
		for _, entry := range h.Entries {
			out.Line("%s (%s ago)  %s", terminal.Time(entry.Time), terminal.Duration(time.Since(entry.Time).Round(time.Second)), entryTitle(entry))
			out.Line("  %s", entry.Reason.Sentence)
			printDetails(out, entry)
		}
	}
}

func entryTitle(e status.Entry) terminal.Text {
	from := ""
	if e.From != "" && e.From != e.To {
		from = " from " + e.From
	}
	switch e.Result {
	case failover.Promoted:
		return terminal.Good.Of(e.To + " took over" + from)
	case failover.Blocked:
		return terminal.Bad.Of(e.Node + " was BLOCKED from taking over" + from)
	case failover.SteppedDown:
		return terminal.Plain.Of(e.Node + " stepped down")
	case failover.Adopted:
		return terminal.Plain.Of(e.Node + " stayed active under a new term")
	}
	return terminal.Plain.Of(e.Node + " " + string(e.Result))
}

func printDetails(out terminal.Printer, e status.Entry) {
	facts := []string{"cause: " + string(e.Cause)}
	if e.By != "" {
		facts = append(facts, "asked by: "+e.By)
	}
	var proofs, phases []string
	for _, node := range slices.Sorted(maps.Keys(e.Proofs)) {
		proofs = append(proofs, node+" "+string(e.Proofs[node]))
	}
	if len(proofs) > 0 {
		facts = append(facts, "proof: "+strings.Join(proofs, ", "))
	}
	if e.LastTxid > 0 {
		facts = append(facts, fmt.Sprintf("replayed: txids %d to %d", e.FirstTxid, e.LastTxid))
	}
	out.Line("  %s; epoch: %d", strings.Join(facts, "; "), e.Epoch)
	for _, phase := range e.Phases {
		phases = append(phases, phase.Name+" "+terminal.Duration(phase.Took))
	}
	if e.Took() > 0 {
		out.Line("  took %s: %s", terminal.Duration(e.Took()), strings.Join(phases, ", "))
	}
	if e.Repeats > 0 {
		out.Line("  and %s, until %s", terminal.Count(e.Repeats, "more time"), terminal.Time(e.Until))
	}
}
