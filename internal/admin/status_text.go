package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"zkfc/failover"
	"zkfc/internal/admin/survey"
	"zkfc/internal/codes"
	"zkfc/internal/terminal"
)

var (
	statusColumns = []string{"NODE", "ADDRESS", "ROLE", "HEALTH", "CONTROLLER", "GATES", "TXID", "BACKLOG", "SAFE MODE", "GUARD"}
	blank         = terminal.Plain.Of("-")
)

// printNameservice reports whether all is well.
func (a *app) printNameservice(out terminal.Printer, ns *survey.Nameservice) bool {
	title := headline(ns)
	out.Line("%s: %s", terminal.Bold.Of(ns.ID), title)
	var rows [][]terminal.Text
	well := title.Style == terminal.Good
	for _, node := range ns.Nodes {
		row := []terminal.Text{
			terminal.Plain.Of(node.ID), terminal.Plain.Of(node.Address), roleCell(node), healthCell(node), controllerCell(node),
			gatesCell(node), numberCell(node.Txid), numberCell(node.Backlog), safeModeCell(node), guardCell(node),
		}
		for _, cell := range row {
			well = well && cell.Style != terminal.Bad
		}
		rows = append(rows, row)
	}
	out.Table("  ", statusColumns, rows)
	if hold := ns.Policy.Paused; hold != nil {
		out.Line("  %s %s; %s ends that", terminal.Warn.Of("paused"), survey.DescribeHold(*hold), a.invocation(ns.ID, "resume"))
	}
	for _, node := range ns.Nodes {
		for _, remark := range remarks(ns, node) {
			out.Line("  %s: %s", node.ID, remark)
			well = well && remark.Style != terminal.Bad
		}
	}
	return well
}

func printSummary(out terminal.Printer, nameservices int, troubled []string) {
	switch {
	case len(troubled) > 0 && nameservices > 1:
		out.Line("\n%d of %d nameservices need a look: %s. `haadmin doctor` gives remedies.", len(troubled), nameservices, strings.Join(troubled, ", "))
	case len(troubled) > 0:
		out.Line("\n`haadmin doctor` gives remedies; `haadmin history` tells what happened.")
	case nameservices > 1:
		out.Line("\nAll %d nameservices have an active and a standby that could take over.", nameservices)
	}
}

func headline(ns *survey.Nameservice) terminal.Text {
	unknown := survey.IDs(ns.With(func(n *survey.Node) bool { return n.Role == survey.Unknown }))
	switch {
	case len(ns.Actives) > 1:
		return terminal.Bad.Of("MORE THAN ONE ACTIVE: " + strings.Join(ns.Actives, " and "))
	case ns.Unseen():
		return terminal.Bad.Of("no node could be asked")
	case len(ns.Actives) == 0 && len(unknown) > 0:
		return terminal.Bad.Of("NO ACTIVE among the nodes that answer; nothing is known of " + strings.Join(unknown, ", "))
	case len(ns.Actives) == 0 && ns.Policy.Paused != nil:
		return terminal.Bad.Of("NO ACTIVE, and automatic failover is PAUSED")
	case len(ns.Actives) == 0:
		return terminal.Bad.Of("NO ACTIVE")
	}
	active := ns.Actives[0] + " is active"
	successors := ns.Successors()
	switch {
	case len(successors) == 0:
		return terminal.Bad.Of(active + "; no standby could take over")
	case successors[0].Takeover.Verdict == survey.Poor:
		return terminal.Warn.Of(active + "; no standby is fit to take over")
	case !ns.Automatic:
		return terminal.Good.Of(active + "; automatic failover is off")
	case ns.Policy.Paused != nil:
		return terminal.Warn.Of(active + "; automatic failover is PAUSED")
	}
	return terminal.Good.Of(active + "; " + successors[0].ID + " could take over")
}

func remarks(ns *survey.Nameservice, node *survey.Node) (lines []terminal.Text) {
	add := func(style terminal.Style, format string, args ...any) {
		lines = append(lines, style.Of(fmt.Sprintf(format, args...)))
	}
	var said failover.Reason
	if node.Takeover != nil {
		said, lines = node.Takeover.Reason, append(lines, describeProspect(ns, node))
	} else if node.ControllerProblem != "" {
		add(terminal.Bad, "its controller %s", node.ControllerProblem)
	}
	if node.Problem != "" && !strings.Contains(said.Sentence, node.Problem) {
		add(terminal.Bad, "its NameNode %s", describeProblem(node))
	}
	if hold, drained := ns.Policy.Drained[node.ID]; drained {
		add(terminal.Warn, "drained %s", survey.DescribeHold(hold))
	}
	status := node.Status
	if status == nil {
		return lines
	}
	routine := slices.Contains([]failover.Code{failover.CodeStandingBy, failover.CodeServing, failover.CodePaused}, status.Reason.Code)
	if last := status.LastTakeover; status.Serving && last != nil {
		add(terminal.Plain, "took over %s ago (%s)", terminal.Duration(time.Since(last.Time).Round(time.Second)), last.Cause)
	}
	if !routine && status.Reason.Code != said.Code && status.Reason != status.Blocked {
		add(terminal.Plain, "%s", status.Reason.Sentence)
	}
	if !status.Blocked.None() && status.Blocked != said {
		add(terminal.Bad, "BLOCKED: %s", status.Blocked.Sentence)
	}
	if problem := status.Edits.Problem; !problem.None() && problem != said {
		add(terminal.Bad, "%s", problem.Sentence)
	}
	if status.NameNode.LockStuck && said.Code != codes.LockStuck {
		add(terminal.Bad, "its NameNode passes health checks, but its namesystem lock is stuck, so clients hang")
	}
	if !status.ZooKeeper.Online && said.Code != failover.CodeZooKeeperLost {
		add(terminal.Bad, "its controller has lost ZooKeeper: %s", cmp.Or(status.ZooKeeper.Problem, "heartbeats are not committing"))
	}
	if !status.Edits.Reachable && said.Code != failover.CodeSharedDirLost {
		add(terminal.Bad, "the shared directory does not answer on this host")
	}
	if unguarded(node) {
		add(terminal.Bad, "unguarded: if its host is lost while it is active, only fencing or --assume-fenced can replace it")
	}
	for _, gate := range status.Gates {
		if gate.Verdict == "fail" && gate.Detail != said.Sentence {
			add(terminal.Bad, "the %s gate fails: %s", gate.Name, gate.Detail)
		}
	}
	return lines
}

func describeProblem(node *survey.Node) string {
	if node.Controller == survey.Ours {
		return "is in trouble: " + node.Problem
	}
	return node.Problem
}

func describeProspect(ns *survey.Nameservice, node *survey.Node) terminal.Text {
	switch prospect := node.Takeover; {
	case prospect.Verdict == survey.Unready && prospect.ByDesign():
		return terminal.Plain.Of("will not take over: " + prospect.Reason.Sentence)
	case prospect.Verdict == survey.Unready:
		return terminal.Bad.Of("cannot take over: " + prospect.Reason.Sentence)
	case prospect.Verdict == survey.Poor:
		return terminal.Warn.Of("is not fit to take over: " + prospect.Reason.Sentence)
	case node.Controller == survey.Apache:
		return terminal.Plain.Of("could take over, under Apache's controller, which checks neither gates nor edits")
	case node.Controller == survey.NotUsed:
		return terminal.Plain.Of("could take over by `haadmin -failover`")
	case len(ns.With(isBlocked)) > 0:
		return terminal.Plain.Of("is fit itself, but a takeover has been blocked")
	}
	text := "could take over in about " + terminal.Duration(node.Takeover.Estimate.Round(10*time.Millisecond))
	if active := ns.Active(); active != nil && active.Controller == survey.Ours && !unguarded(active) && ns.Policy.Paused == nil {
		text += fmt.Sprintf(" (%s if %s's host is lost)", terminal.Duration(node.Takeover.Estimate+ns.Lease()), active.ID)
	}
	if ns.Policy.Paused != nil {
		text += ", but only if asked to"
	}
	return terminal.Plain.Of(text)
}

func isBlocked(node *survey.Node) bool { return node.Status != nil && !node.Status.Blocked.None() }

func unguarded(node *survey.Node) bool {
	return node.Status != nil && node.Status.Lease.Needed && !node.Status.Lease.Guardable
}

func roleCell(node *survey.Node) terminal.Text {
	switch node.Role {
	case failover.Active:
		return terminal.Good.Of(node.RoleWord)
	case failover.Standby, failover.Observer, failover.Starting:
		return terminal.Plain.Of(node.RoleWord)
	}
	return terminal.Bad.Of(node.RoleWord)
}

func healthCell(node *survey.Node) terminal.Text {
	switch {
	case node.Controller != survey.Ours || node.Role == failover.Gone || node.Role == survey.Unknown:
		return blank
	case node.Status.NameNode.LockStuck:
		return terminal.Bad.Of("lock stuck")
	case node.Status.NameNode.Healthy:
		return terminal.Plain.Of("healthy")
	}
	return terminal.Bad.Of("unhealthy")
}

func controllerCell(node *survey.Node) terminal.Text {
	if node.ControllerProblem != "" {
		return terminal.Bad.Of(string(node.Controller))
	}
	return terminal.Plain.Of(string(node.Controller))
}

func gatesCell(node *survey.Node) terminal.Text {
	if node.Status == nil || len(node.Status.Gates) == 0 {
		return blank
	}
	var others []string
	for _, gate := range node.Status.Gates {
		if gate.Verdict != "pass" {
			others = append(others, gate.Name+" "+gate.Verdict)
		}
	}
	if len(others) == 0 {
		return terminal.Plain.Of("pass")
	}
	return terminal.Bad.Of(strings.Join(others, ", "))
}

func numberCell(n *int64) terminal.Text {
	if n == nil {
		return blank
	}
	return terminal.Plain.Of(fmt.Sprint(*n))
}

func safeModeCell(node *survey.Node) terminal.Text {
	switch {
	case node.SafeMode == nil:
		return blank
	case *node.SafeMode:
		return terminal.Warn.Of("ON")
	}
	return terminal.Plain.Of("off")
}

func guardCell(node *survey.Node) terminal.Text {
	switch {
	case node.Status == nil || node.Role == failover.Gone:
		return blank
	case !node.Status.Lease.Needed:
		return terminal.Plain.Of("not needed")
	case unguarded(node):
		return terminal.Bad.Of("UNGUARDED")
	case node.Status.Lease.Guarded:
		return terminal.Plain.Of("armed")
	}
	return terminal.Plain.Of("ready")
}
