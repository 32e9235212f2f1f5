package main

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"
)

var onFile = Kind{Journal: "file"}

func (r *Results) addRuns(c Case, contender string, gaps ...time.Duration) {
	for i, gap := range gaps {
		gap *= time.Millisecond
		r.Samples = append(r.Samples, Sample{Case: c, Contender: contender, Gap: gap, Stall: 2 * gap, BackOffs: i})
	}
}

func TestTheReportGivesMediansWorstsAndMisses(t *testing.T) {
	var r Results
	r.addRuns(Case{"backlog", "tuned", onFile}, "ours", 101)
	r.addRuns(Case{"planned", "", onFile}, floor, 50)
	r.addRuns(Case{"kill", "defaults", onFile}, "apache", 900, 1000, 1200, 3000)
	r.addRuns(Case{"kill", "defaults", onFile}, "ours", 100, 120)
	r.addRuns(Case{"kill", "", onFile}, floor, 90)
	r.addRuns(Case{"freeze", "defaults", onFile}, "apache", 1400)
	r.addRuns(Case{"freeze", "defaults", onFile}, "ours", 100)
	const want = "| NameNode killed | 4 and 2 | 1.10 s (3.00 s) | 110 ms (120 ms) | 90 ms (90 ms) | 10.0 | +20 ms | " +
		"2.20 s (6.00 s), 1 spared | 220 ms (240 ms), 1 spared |\n" +
		"| NameNode frozen | 1 | 1.40 s (1.40 s) | 100 ms (100 ms) |  | **14.0, missed** |  | " +
		"2.80 s (2.80 s), 1 spared | 200 ms (200 ms), 1 spared |\n" +
		"| Planned, with a backlog, tuned | 1 |  | 101 ms (101 ms) | 50 ms (50 ms) |  | **+51 ms, missed** |  | 202 ms (202 ms), 1 spared |\n"
	if got := r.gapTable(r.tables()[0]); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant the lines\n%s", got, want)
	}
	var svg struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(r.chart()), &svg); err != nil || !slices.Contains(svg.Text, "110 ms") {
		t.Errorf("the chart's labels are %q, %v", svg.Text, err)
	}
}

func TestOnlyMissingRunsArePlanned(t *testing.T) {
	var r Results
	r.addRuns(Case{"kill", "defaults", onFile}, "ours", 1, 2, 3)
	planned := map[string]int{}
	for _, b := range plan(&r) {
		for _, s := range slices.Concat(b.rounds...) {
			planned[s.Row+" "+s.Contender]++
		}
	}
	if len(planned) != 6 || planned["kill ours"] != 7 || planned["kill floor"] != 10 || planned["planned ours"] != 30 {
		t.Errorf("planned %v", planned)
	}
}
