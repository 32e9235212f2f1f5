package main

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"
)

func TestTheReportGivesMediansWorstsAndRatios(t *testing.T) {
	var r Results
	for contender, gaps := range map[string][]time.Duration{"apache": {900, 1000, 1200, 3000}, "ours": {100, 120}, floor: {90}} {
		for _, gap := range gaps {
			r.Samples = append(r.Samples, Sample{Case: Case{"kill", "defaults", "file", false}, Contender: contender, Gap: gap * time.Millisecond})
		}
	}
	const want = "| NameNode killed (defaults, file) | 4 and 2 | 1.10 s (3.00 s) | 110 ms (120 ms) | 90 ms (90 ms) | 10.0 | +20 ms |\n"
	if got := r.gapTable(); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant the line\n%s", got, want)
	}
	var svg struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(r.chart()), &svg); err != nil || !strings.Contains(strings.Join(svg.Text, "|"), "|ours 110 ms|") {
		t.Errorf("the chart's labels are %q, %v", svg.Text, err)
	}
}
