package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"zkfc/internal/admin/survey"
	"zkfc/internal/admin/terminal"
	"zkfc/internal/codes"
	"zkfc/internal/control"
	"zkfc/internal/settings"
)

// longReplay is the estimate of a takeover beyond which the backlog is reported.
const longReplay = 5 * time.Second

// Diagnose joins the controllers' rehearsals with what only the whole nameservice shows.
func Diagnose(ns *survey.Nameservice) []control.Finding {
	var f findings
	f.checkRoles(ns)
	for _, node := range ns.Nodes {
		f = append(f, checkNode(ns, node).on(node.ID)...)
		if node.Rehearsal != nil {
			f = append(f, findings(node.Rehearsal.Findings).on(node.ID)...)
		}
	}
	if hold := ns.Policy.Paused; hold != nil {
		f.add(Warning, CheckPolicy, "automatic failover is paused "+survey.DescribeHold(*hold), "When the work is done, run `haadmin resume`.")
	}
	f.checkAgreement(ns)
	if lease := ns.Lease(); lease > 0 {
		f.checkClients(ns.Settings.Cluster.Config, lease)
	}
	return f
}

func (f *findings) checkRoles(ns *survey.Nameservice) {
	switch len(ns.Actives) {
	case 0:
		remedy := "Mend what the other findings name; `haadmin status` shows what each controller is waiting for."
		if ns.Policy.Paused != nil {
			remedy = "Failover is paused: run `haadmin resume`, or `haadmin failover` to promote a standby and stay paused."
		}
		f.add(Critical, CheckActive, "no NameNode is known to be active", remedy)
		return
	case 1:
		f.ok(CheckActive, "%s is active", ns.Actives[0])
	default:
		f.add(Critical, CheckActive, strings.Join(ns.Actives, " and ")+" all answer as active",
			"`haadmin history` shows which took over last. Stop the other NameNode at once, then run `haadmin edits verify` on the shared directory.")
	}
	if successors := ns.Successors(); len(successors) > 0 {
		f.ok(CheckStandby, "%s could take over", strings.Join(survey.IDs(successors), ", "))
	} else {
		var reasons []string
		for _, node := range ns.With(func(n *survey.Node) bool { return n.Takeover != nil }) {
			reasons = append(reasons, "; "+node.ID+": "+node.Takeover.Reason.Sentence)
		}
		f.add(Critical, CheckStandby, "no standby could take over"+strings.Join(reasons, ""), "Bring one standby back: see the findings for its node.")
	}
	if !ns.Automatic {
		f.add(Warning, CheckController, "automatic failover is off, so only a person replaces a dead active",
			"Set this, restart the NameNodes, run `zkfc -formatZK` once, and start zkfc beside each NameNode:",
			Property{"dfs.ha.automatic-failover.enabled", "true"})
	}
}

func checkNode(ns *survey.Nameservice, node *survey.Node) (f findings) {
	f.checkController(node)
	switch {
	case node.Rehearsal != nil:
	case node.Role == survey.Gone:
		f.add(Critical, CheckNameNode, nameNodeDown, nameNodeDownRemedy)
	case node.Role == survey.Unknown && node.Controller != survey.Ours:
		f.add(Critical, CheckNameNode, "the NameNode "+node.Problem, "Check that its host is up, and look in its log.")
	}
	if hold, drained := ns.Policy.Drained[node.ID]; drained {
		f.add(Warning, CheckPolicy, "it is drained "+survey.DescribeHold(hold), "When the work is done, run `haadmin resume "+node.ID+"`.")
	}
	if node.Status != nil && !node.Status.Blocked.None() {
		f.add(Critical, CheckActive, "its takeover is blocked: "+node.Status.Blocked.Sentence, node.Status.Blocked.Code.Remedy())
	}
	switch prospect := node.Takeover; {
	case prospect == nil:
	case prospect.Reason.Code == codes.FewerDataNodes || prospect.Reason.Code == codes.FewerBlocks:
		f.add(Warning, CheckStandby, prospect.Reason.Sentence, "Check that every DataNode lists this NameNode and can reach it.")
	case prospect.Estimate > longReplay && node.Backlog != nil:
		f.add(Warning, CheckStandby, fmt.Sprintf("it is %d edits behind, so a takeover would take about %s", *node.Backlog, terminal.Duration(prospect.Estimate)),
			"Look for errors of the EditLogTailer in its log, and have it read more often:", Property{"dfs.ha.tail-edits.period", "5"})
	}
	return f
}

func (f *findings) checkController(node *survey.Node) {
	detail := "the controller " + node.ControllerProblem
	switch node.Controller {
	case survey.Ours:
		if node.Rehearsal == nil {
			f.add(Warning, CheckController, "its host was not checked: "+detail, "Try again with a longer --timeout.")
		} else {
			f.ok(CheckController, "zkfc %s answers", node.Status.Version)
		}
	case survey.Apache:
		detail = "the controller is Apache's, so its host was not checked"
		if journal, err := node.Settings.Journal(); err == nil && journal.Kind == settings.FileJournal {
			detail += "; it has no guard, so if that host is lost while active, only a real fencing method can replace it"
		}
		f.add(Warning, CheckController, detail, "Replace it with zkfc; the NameNode keeps running.")
	case survey.Down:
		f.add(Critical, CheckController, detail, "Read the end of its log, then start it: `hdfs --daemon start zkfc` or `systemctl start zkfc`.")
	case survey.Silent:
		f.add(Critical, CheckController, detail, "Check that its host is up and its port open. Over a slow network, try a longer --timeout.")
	case survey.Stuck:
		f.add(Critical, CheckController, detail, "Its guard should restart it within a lease. If not, restart it.")
	case survey.Failed:
		remedy := "Check the address, and run haadmin as the NameNodes' user or one of dfs.cluster.administrators."
		if node.Settings.Nameservice.Cluster.Security.Kerberos {
			remedy += " Run kinit first. If it rejects a fresh ticket, compare `klist -kt` of its keytab with the KDC's key version."
		}
		f.add(Critical, CheckController, detail, remedy)
	}
}

// checkAgreement compares the settings that the controllers are running with.
func (f *findings) checkAgreement(ns *survey.Nameservice) {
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
		severity, detail := Warning, key+" is "+strings.Join(values, ", ")
		if key == "ha.zookeeper.parent-znode" {
			severity, detail = Critical, detail+", so they hold separate elections"
		}
		if want == "" {
			f.add(severity, CheckSettings, detail, "Set it on every node or on none, and restart the controllers that change.")
		} else {
			f.add(severity, CheckSettings, detail, "Use one value on every node, such as "+model.ID+"'s, and restart the controllers that change:", Property{key, want})
		}
	}
	if len(*f) == before {
		f.ok(CheckSettings, "the controllers agree on %d settings", len(keys))
	}
	for _, node := range nodes {
		if version := node.Status.Version; version != model.Status.Version {
			f.add(Warning, CheckSettings, fmt.Sprintf("%s runs zkfc %s, and %s runs %s", node.ID, version, model.ID, model.Status.Version), "Finish the upgrade, node by node.")
		}
	}
}
