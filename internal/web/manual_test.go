package web

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These tests keep the metrics, the rules, the dashboard and the manual in step.

// find returns the pattern's first group at each match in the files, which are named from the repository's root.
func find(t *testing.T, glob, pattern string) []string {
	t.Helper()
	var found []string
	for _, path := range must(filepath.Glob("../../" + glob)) {
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(must(os.ReadFile(path)), -1) {
			found = append(found, string(match[1]))
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", glob, pattern)
	}
	return found
}

func requireAll(t *testing.T, wanted, have []string, complaint string) {
	t.Helper()
	for _, item := range wanted {
		if !slices.Contains(have, item) {
			t.Errorf("%s %s", item, complaint)
		}
	}
}

func declared(t *testing.T, typeName string) []string {
	return find(t, "failover/*.go", `(?m)^(?:const|\t) ?\w+ +`+typeName+` += "(.+?)"`)
}

func TestEveryAlertHasARunbookEntryAndATest(t *testing.T) {
	const rules = "deploy/prometheus/rules.yml"
	alerts, entries := find(t, rules, `alert: (\w+)`), find(t, "docs/runbook.md", `(?m)^### (Zkfc\w+)$`)
	requireAll(t, alerts, entries, "has no runbook entry")
	requireAll(t, entries, alerts, "is in the runbook, but is no alert")
	requireAll(t, alerts, find(t, "deploy/prometheus/rules_test.yml", `alertname="(\w+)"`), "fires in no rule test")
	if anchors := find(t, rules, `runbook: docs/runbook.md#(\w+)`); strings.Join(anchors, " ") != strings.ToLower(strings.Join(alerts, " ")) {
		t.Errorf("the alerts %v point to %v", alerts, anchors)
	}
}

func TestEveryCauseAndProofHasARunbookEntry(t *testing.T) {
	rows := find(t, "docs/runbook.md", "(?m)^\\| `([a-z-]+)` \\|")
	for _, typeName := range []string{"Cause", "Proof"} {
		requireAll(t, declared(t, typeName), rows, "has no row in the runbook")
	}
}

func TestEveryTransitionIsCountedFromZero(t *testing.T) {
	text := scrapeText(fullStatus())
	for _, cause := range declared(t, "Cause") {
		for _, result := range declared(t, "Result") {
			if series := `zkfc_transitions_total{cause="` + cause + `",result="` + result + `"}`; !strings.Contains(text, series) {
				t.Errorf("the scrape lacks %s", series)
			}
		}
	}
}

func TestMetricNamesAgree(t *testing.T) {
	var exported, ours []string
	for _, family := range must(newRegistry(fixed{status: fullStatus()}).Gather()) {
		name := family.GetName()
		exported = append(exported, name)
		if strings.HasPrefix(name, "zkfc_") && !strings.HasPrefix(name, "zkfc_guard_process_") {
			ours = append(ours, name)
		}
	}
	const name = `[^:\w]((?:zkfc|process|go)_\w*[a-z])\b`
	requireAll(t, ours, find(t, "docs/metrics.md", name), "is not in the manual")
	for _, user := range []string{"docs/metrics.md", "docs/runbook.md", "deploy/prometheus/rules*.yml", "deploy/grafana/dashboards/*.json"} {
		requireAll(t, find(t, user, name), exported, "is not exported, but is in "+user)
	}
}
