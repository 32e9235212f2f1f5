// Package diagnose is the part of `haadmin doctor` that needs the whole nameservice.
package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"zkfc/failover"
	"zkfc/internal/admin/survey"
	"zkfc/internal/codes"
	"zkfc/internal/rehearse"
	"zkfc/internal/settings"
	"zkfc/internal/status"
	"zkfc/internal/terminal"
)

// longReplay is the estimate of a takeover beyond which the backlog is reported.
const longReplay = 5 * time.Second

// Nameservice joins the controllers' rehearsals with what only the whole nameservice shows.
func Nameservice(ns *survey.Nameservice) []status.Finding {
	var f rehearse.Findings
	checkRoles(&f, ns)
	for _, node := range ns.Nodes {
		f = append(f, checkNode(ns, node).On(node.ID)...)
		if node.Rehearsal != nil {
			f = append(f, rehearse.Findings(node.Rehearsal.Findings).On(node.ID)...)
		}
	}
	if hold := ns.Policy.Paused; hold != nil {
		f.Add(rehearse.Warning, rehearse.CheckPolicy, "automatic failover is paused "+survey.DescribeHold(*hold), "When the work is done, run `haadmin resume`.")
	}
	checkAgreement(&f, ns)
	if lease := ns.Lease(); lease > 0 {
		f.CheckClientSettings(ns.Settings.Cluster.Config, lease)
	}
	return f
}

func checkRoles(f *rehearse.Findings, ns *survey.Nameservice) {
	switch len(ns.Actives) {
	case 0:
		remedy := "Mend what the other findings name; `haadmin status` shows what each controller is waiting for."
		if ns.Policy.Paused != nil {
			remedy = "Failover is paused: run `haadmin resume`, or `haadmin failover` to promote a standby and stay paused."
		}
		f.Add(rehearse.Critical, rehearse.CheckActive, "no NameNode is known to be active", remedy)
		return
	case 1:
		f.OK(rehearse.CheckActive, "%s is active", ns.Actives[0])
	default:
		f.Add(rehearse.Critical, rehearse.CheckActive, strings.Join(ns.Actives, " and ")+" all answer as active",
			"`haadmin history` shows which took over last. Stop the other NameNode at once, then run `haadmin edits verify` on the shared directory.")
	}
	if successors := ns.Successors(); len(successors) > 0 {
		f.OK(rehearse.CheckStandby, "%s could take over", strings.Join(survey.IDs(successors), ", "))
	} else {
		var reasons []string
		for _, node := range ns.With(func(n *survey.Node) bool { return n.Takeover != nil }) {
			reasons = append(reasons, "; "+node.ID+": "+node.Takeover.Reason.Sentence)
		}
		f.Add(rehearse.Critical, rehearse.CheckStandby, "no standby could take over"+strings.Join(reasons, ""), "Bring one standby back: see the findings for its node.")
	}
	if !ns.Automatic {
		f.Add(rehearse.Warning, rehearse.CheckController, "automatic failover is off, so only a person replaces a dead active",
			"Set this, restart the NameNodes, run `zkfc -formatZK` once, and start zkfc beside each NameNode:",
			rehearse.Property{Name: "dfs.ha.automatic-failover.enabled", Value: "true"})
	}
}

func checkNode(ns *survey.Nameservice, node *survey.Node) (f rehearse.Findings) {
	checkController(&f, node)
	switch {
	case node.Rehearsal != nil:
	case node.Role == failover.Gone:
		f.Add(rehearse.Critical, rehearse.CheckNameNode, rehearse.NameNodeDown, rehearse.NameNodeDownRemedy)
	case node.Role == survey.Unknown && node.Controller != survey.Ours:
		f.Add(rehearse.Critical, rehearse.CheckNameNode, "the NameNode "+node.Problem, "Check that its host is up, and look in its log.")
	}
	if hold, drained := ns.Policy.Drained[node.ID]; drained {
		f.Add(rehearse.Warning, rehearse.CheckPolicy, "it is drained "+survey.DescribeHold(hold), "When the work is done, run `haadmin resume "+node.ID+"`.")
	}
	if node.Status != nil && !node.Status.Blocked.None() {
		f.Add(rehearse.Critical, rehearse.CheckActive, "its takeover is blocked: "+node.Status.Blocked.Sentence, node.Status.Blocked.Code.Remedy())
	}
	switch prospect := node.Takeover; {
	case prospect == nil:
	case prospect.Reason.Code == codes.FewerDataNodes || prospect.Reason.Code == codes.FewerBlocks:
		f.Add(rehearse.Warning, rehearse.CheckStandby, prospect.Reason.Sentence, "Check that every DataNode lists this NameNode and can reach it.")
	case prospect.Estimate > longReplay && node.Backlog != nil:
		f.Add(rehearse.Warning, rehearse.CheckStandby, fmt.Sprintf("it is %d edits behind, so a takeover would take about %s", *node.Backlog, terminal.Duration(prospect.Estimate)),
			"Look for errors of the EditLogTailer in its log, and have it read more often:", rehearse.Property{Name: "dfs.ha.tail-edits.period", Value: "5"})
	}
	return f
}

func checkController(f *rehearse.Findings, node *survey.Node) {
	detail := "the controller " + node.ControllerProblem
	switch node.Controller {
	case survey.Ours:
		if node.Rehearsal == nil {
			f.Add(rehearse.Warning, rehearse.CheckController, "its host was not checked: "+detail, "Try again with a longer --timeout.")
		} else {
			f.OK(rehearse.CheckController, "zkfc %s answers", node.Status.Version)
		}
	case survey.Apache:
		detail = "the controller is Apache's, so its host was not checked"
		if journal, err := node.Settings.Journal(); err == nil && journal.Kind == settings.FileJournal {
			detail += "; it has no guard, so if that host is lost while active, only a real fencing method can replace it"
		}
		f.Add(rehearse.Warning, rehearse.CheckController, detail, "Replace it with zkfc; the NameNode keeps running.")
	case survey.Down:
		f.Add(rehearse.Critical, rehearse.CheckController, detail, "Read the end of its log, then start it: `hdfs --daemon start zkfc` or `systemctl start zkfc`.")
	case survey.Silent:
		f.Add(rehearse.Critical, rehearse.CheckController, detail, "Check that its host is up and its port open. Over a slow network, try a longer --timeout.")
	case survey.Stuck:
		f.Add(rehearse.Critical, rehearse.CheckController, detail, "Its guard should restart it within a lease. If not, restart it.")
	case survey.Failed:
		remedy := "Check the address, and run haadmin as the NameNodes' user or one of dfs.cluster.administrators."
		if node.Settings.Nameservice.Cluster.Security.Kerberos {
			remedy += " Run kinit first. If it rejects a fresh ticket, compare `klist -kt` of its keytab with the KDC's key version."
		}
		f.Add(rehearse.Critical, rehearse.CheckController, detail, remedy)
	}
}

// checkAgreement compares the settings that the controllers are running with.
func checkAgreement(f *rehearse.Findings, ns *survey.Nameservice) {
	nodes := ns.With(func(n *survey.Node) bool { return n.Rehearsal != nil })
	if len(nodes) < 2 {
		return
	}
	keys := map[string]string{}
	for _, node := range nodes {
		maps.Copy(keys, node.Rehearsal.Settings)
	}
	// The active's value is the one in force.
	model := nodes[max(0, slices.Index(nodes, ns.Active()))]
	before := len(*f)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		want := model.Rehearsal.Settings[key]
		if !slices.ContainsFunc(nodes, func(n *survey.Node) bool { return n.Rehearsal.Settings[key] != want }) {
			continue
		}
		var values []string
		for _, node := range nodes {
			values = append(values, fmt.Sprintf("%q on %s", node.Rehearsal.Settings[key], node.ID))
		}
		severity, detail := rehearse.Warning, key+" is "+strings.Join(values, ", ")
		if key == "ha.zookeeper.parent-znode" {
			severity, detail = rehearse.Critical, detail+", so they hold separate elections"
		}
		if want == "" {
			f.Add(severity, rehearse.CheckSettings, detail, "Set it on every node or on none, and restart the controllers that change.")
		} else {
			f.Add(severity, rehearse.CheckSettings, detail, "Use one value on every node, such as "+model.ID+"'s, and restart the controllers that change:", rehearse.Property{Name: key, Value: want})
		}
	}
	if len(*f) == before {
		f.OK(rehearse.CheckSettings, "the controllers agree on %d settings", len(keys))
	}
	for _, node := range nodes {
		if version := node.Status.Version; version != model.Status.Version {
			f.Add(rehearse.Warning, rehearse.CheckSettings, fmt.Sprintf("%s runs zkfc %s, and %s runs %s", node.ID, version, model.ID, model.Status.Version), "Finish the upgrade, node by node.")
		}
	}
}
