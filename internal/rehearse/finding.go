// Package rehearse tries what a failover needs on one host, without causing one.
// Host runs inside each controller for `haadmin doctor`, and CheckOffline in `zkfc check`.
package rehearse

import (
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"zkfc/internal/status"
	"zkfc/internal/terminal"
)

// The severities of a finding.
const (
	OK       = "ok"
	Warning  = "warning"
	Critical = "critical"
)

// The names of the checks.
const (
	CheckActive     = "active"
	CheckStandby    = "standby"
	CheckController = "controller"
	CheckNameNode   = "namenode"
	CheckPolicy     = "policy"
	CheckZooKeeper  = "zookeeper"
	CheckACL        = "zookeeper-acl"
	CheckBreadcrumb = "breadcrumb"
	CheckDNS        = "dns"
	CheckClock      = "clock"
	CheckKerberos   = "kerberos"
	CheckPeers      = "peers"
	CheckMount      = "mount"
	CheckJournal    = "journalnodes"
	CheckEdits      = "edits"
	CheckFencing    = "fencing"
	CheckGuard      = "guard"
	CheckSettings   = "settings"
	CheckTuning     = "tuning"
	CheckClients    = "clients"
)

// Checks lists the names of all checks.
func Checks() []string {
	return []string{
		CheckActive, CheckStandby, CheckController, CheckNameNode, CheckPolicy, CheckZooKeeper, CheckACL, CheckBreadcrumb, CheckDNS, CheckClock,
		CheckKerberos, CheckPeers, CheckMount, CheckJournal, CheckEdits, CheckFencing, CheckGuard, CheckSettings, CheckTuning, CheckClients,
	}
}

// Property is one Hadoop setting.
type Property struct{ Name, Value string }

// XML spells properties for pasting into a site file, one a line.
func XML(properties ...Property) string {
	lines := make([]string, len(properties))
	for i, p := range properties {
		lines[i] = fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", html.EscapeString(p.Name), html.EscapeString(p.Value))
	}
	return strings.Join(lines, "\n")
}

// Findings collects results. Only a passed check can be recorded without a remedy.
type Findings []status.Finding

// OK records a check that passed.
func (f *Findings) OK(check, format string, args ...any) {
	*f = append(*f, status.Finding{Check: check, Severity: OK, Detail: fmt.Sprintf(format, args...)})
}

// Add records a check that did not pass, with any settings that cure it.
func (f *Findings) Add(severity, check, detail, remedy string, paste ...Property) {
	*f = append(*f, status.Finding{Check: check, Severity: severity, Detail: detail, Remedy: remedy, XML: XML(paste...)})
}

// On returns the findings as those of node.
func (f Findings) On(node string) Findings {
	f = slices.Clone(f)
	for i := range f {
		f[i].Node = node
	}
	return f
}

// rank is also the exit code. A severity from a newer controller counts as a warning.
func rank(severity string) int {
	switch severity {
	case OK:
		return 0
	case Critical:
		return 2
	}
	return 1
}

// ExitCode is 0 if all is well, 1 with warnings, and 2 with anything critical.
func ExitCode(all []status.Finding) (code int) {
	for _, finding := range all {
		code = max(code, rank(finding.Severity))
	}
	return code
}

// Print shows findings, the worst first, and then a summary. What several nodes
// share is shown once. Passed checks are only named, unless verbose is set.
func Print(w io.Writer, all []status.Finding, verbose bool) {
	out := terminal.New(w)
	var counts [3]int
	var passed, failed []string
	for _, finding := range grouped(all) {
		level := rank(finding.Severity)
		counts[level]++
		if level == 0 {
			passed = append(passed, finding.Check)
		} else {
			failed = append(failed, finding.Check)
		}
		if level > 0 || verbose {
			printFinding(out, finding)
		}
	}
	passed = slices.DeleteFunc(passed, func(check string) bool { return slices.Contains(failed, check) })
	slices.Sort(passed)
	if len(passed) > 0 && !verbose {
		out.Line("Passed: %s.", strings.Join(slices.Compact(passed), ", "))
	}
	out.Line("%s: %d critical, %s.", label(ExitCode(all)), counts[2], terminal.Count(counts[1], "warning"))
}

func label(level int) terminal.Text {
	return []terminal.Text{terminal.Good.Of("OK"), terminal.Warn.Of("WARNING"), terminal.Bad.Of("CRITICAL")}[level]
}

func printFinding(out terminal.Printer, finding status.Finding) {
	subject := finding.Check
	if finding.Node != "" {
		subject += " (" + finding.Node + ")"
	}
	out.Line("%s %s: %s", label(rank(finding.Severity)), terminal.Bold.Of(subject), finding.Detail)
	if finding.Remedy == "" {
		return
	}
	out.Line("  Remedy: %s", finding.Remedy)
	for line := range strings.Lines(finding.XML) {
		out.Line("    %s", strings.TrimSuffix(line, "\n"))
	}
	out.Line("")
}

func grouped(all []status.Finding) (groups []status.Finding) {
	places := map[status.Finding]int{}
	repeated := map[status.Finding]bool{}
	for _, finding := range all {
		if repeated[finding] {
			continue
		}
		repeated[finding] = true
		key := finding
		key.Node = ""
		if i, seen := places[key]; seen {
			groups[i].Node = strings.Trim(groups[i].Node+", "+finding.Node, ", ")
		} else {
			places[key], groups = len(groups), append(groups, finding)
		}
	}
	slices.SortStableFunc(groups, func(a, b status.Finding) int { return rank(b.Severity) - rank(a.Severity) })
	return groups
}
