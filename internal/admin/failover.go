package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"zkfc/failover"
	"zkfc/internal/admin/survey"
	"zkfc/internal/prompt"
	"zkfc/internal/status"
	"zkfc/internal/terminal"
)

// Outcome is how a failover ended.
type Outcome string

// The outcomes.
const (
	Done          Outcome = "done"
	AlreadyActive Outcome = "already-active"
	DryRun        Outcome = "dry-run"
	Refused       Outcome = "refused"     // Nothing was asked of any node.
	RolledBack    Outcome = "rolled-back" // It failed, and another node serves.
	Failed        Outcome = "failed"      // It failed, and no node is known to serve.
)

// FailoverReport is what `failover --json` prints.
type FailoverReport struct {
	Nameservice string        `json:"nameservice"`
	Outcome     Outcome       `json:"outcome"`
	From        string        `json:"from,omitempty"`
	To          string        `json:"to,omitempty"`
	Active      string        `json:"active,omitempty"` // Afterwards.
	Problem     string        `json:"problem,omitempty"`
	Takeover    *status.Entry `json:"takeover,omitempty"`
}

type failoverOptions struct {
	to                 string
	assumeFenced       []string
	dryRun, force, yes bool
}

func (a *app) failoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "failover",
		Short: "Move the active role to the best standby, or to a chosen one",
		Long: `Move the active role to the best standby, or to the one named by --to.

An unready standby is refused. One that is far behind first catches up while the
active goes on serving. If the promotion fails, the former active serves again.
This works while automatic failover is paused.

--assume-fenced is the way out when a takeover is blocked because nothing proves
that the old active has stopped. If it has not, acknowledged writes can be lost.`,
		Example: `  haadmin failover --dry-run
  haadmin failover --to nn2
  haadmin failover --assume-fenced nn1    # after powering off nn1's host`,
	}
	var o failoverOptions
	flags := cmd.Flags()
	flags.StringVar(&o.to, "to", "", "the `node` to make active (default: the best standby)")
	flags.BoolVar(&o.dryRun, "dry-run", false, "check and show the plan, but change nothing")
	flags.BoolVar(&o.force, "force", false, "accept a standby in safe mode, or with far fewer DataNodes or blocks")
	flags.StringSliceVar(&o.assumeFenced, "assume-fenced", nil, "take your word that this `node`'s NameNode is stopped; asks first")
	flags.BoolVarP(&o.yes, "yes", "y", false, "do not ask about --assume-fenced")
	completeFlag(cmd, "to", a.completeNodes)
	completeFlag(cmd, "assume-fenced", a.completeNodes)
	a.online(cmd, func(ctx context.Context, _ []string) error {
		named := slices.Clone(o.assumeFenced)
		if flags.Changed("to") {
			named = append(named, o.to)
		}
		ns, err := a.look(ctx, survey.FirstHand, named...)
		if err != nil {
			return err
		}
		report, err := a.failover(ctx, ns, o)
		if a.json {
			err = errors.Join(err, a.out.JSON(report))
		}
		return err
	})
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usagef("name the target with a flag: haadmin failover --to %s", args[len(args)-1])
		}
		return nil
	}
	return cmd
}

func (a *app) failover(ctx context.Context, ns *survey.Nameservice, o failoverOptions) (report FailoverReport, err error) {
	defer func() {
		if err != nil {
			report.Problem = err.Error()
		}
	}()
	out := a.narrator()
	report = FailoverReport{Nameservice: ns.ID, Outcome: Refused, To: o.to}
	if active := ns.Active(); active != nil {
		report.From, report.Active = active.ID, active.ID
		if active.ID == o.to {
			report.Outcome = AlreadyActive
			out.Line("%s is active already; nothing was changed.", o.to)
			return report, nil
		}
	}
	target, err := a.chooseTarget(ns, o)
	if err != nil {
		return report, err
	}
	report.To = target.ID
	if len(o.assumeFenced) > 0 && !a.acceptRisk(o, target) {
		return report, errors.New("not confirmed; nothing was changed")
	}
	printPlan(out, ns, target, o.dryRun)
	if o.dryRun {
		report.Outcome = DryRun
		out.Line("Dry run: nothing was changed.")
		return report, nil
	}
	report.Takeover, err = a.takeOver(ctx, target, o.assumeFenced)
	if err != nil {
		err = a.recoverFrom(ctx, err, ns, &report)
		return report, err
	}
	report.Outcome, report.Active = Done, target.ID
	out.Line("%s", terminal.Good.Of(target.ID+" is active."))
	if report.Takeover != nil {
		printDetails(out, *report.Takeover)
	}
	return report, nil
}

func (a *app) chooseTarget(ns *survey.Nameservice, o failoverOptions) (*survey.Node, error) {
	if !ns.Automatic {
		return nil, a.manualOnly(ns, o.to)
	}
	for _, id := range o.assumeFenced {
		switch node := ns.Node(id); {
		case id == o.to:
			return nil, usagef("%s cannot be both the target and assumed fenced", id)
		case node.Role == failover.Active && node.Problem == "":
			return nil, fmt.Errorf("%s is not fenced: it answers as active. Stop it first, or leave out --assume-fenced", id)
		}
	}
	lines := []string{"no standby can take over; nothing was changed"}
	if o.to != "" {
		lines[0] = o.to + " cannot take over; nothing was changed"
	}
	// Successors come first and in order of merit; the others are there to be explained.
	others := ns.With(func(n *survey.Node) bool { return n.Takeover != nil && !n.Takeover.Possible() })
	for _, node := range append(ns.Successors(), others...) {
		if (o.to != "" && node.ID != o.to) || slices.Contains(o.assumeFenced, node.ID) {
			continue
		}
		why := objection(ns, node, o)
		if why == "" {
			return node, nil
		}
		lines = append(lines, node.ID+": "+why)
	}
	if len(ns.Actives) > 1 {
		lines = append(lines, strings.Join(ns.Actives, " and ")+" all answer as active; see "+a.invocation(ns.ID, "doctor"))
	}
	return nil, errors.New(strings.Join(lines, "\n"))
}

func objection(ns *survey.Nameservice, node *survey.Node, o failoverOptions) string {
	switch prospect := node.Takeover; {
	case !prospect.Possible():
		return prospect.Reason.Sentence
	case prospect.Verdict == survey.Poor && !o.force && len(ns.Actives) > 0: // With no active, a poor one is a gain.
		return prospect.Reason.Sentence + " (--force accepts that)"
	case node.Controller == survey.Apache && len(o.assumeFenced) > 0:
		return "its controller is Apache's, which knows no --assume-fenced"
	}
	return ""
}

func (a *app) manualOnly(ns *survey.Nameservice, to string) error {
	from, option := "ACTIVE", ""
	if active := ns.Active(); active != nil {
		from = active.ID
	}
	if successors := ns.Successors(); to == "" && len(successors) > 0 {
		to = successors[0].ID
	} else if to == "" {
		to = "STANDBY"
	}
	if len(a.cluster.NameserviceIDs) > 1 {
		option = " -ns " + ns.ID
	}
	return fmt.Errorf("automatic failover is off for %s, so there is no controller to ask; use `haadmin%s -failover %s %s`", ns.ID, option, from, to)
}

func printPlan(out terminal.Printer, ns *survey.Nameservice, target *survey.Node, dryRun bool) {
	verb, from := "Failing over", "with no active"
	if dryRun {
		verb = "Would fail over"
	}
	if len(ns.Actives) > 0 {
		from = "from " + strings.Join(ns.Actives, " and ")
	}
	out.Line("%s %s %s to %s.", verb, ns.ID, from, terminal.Bold.Of(target.ID))
	if target.Takeover.Verdict == survey.Poor {
		out.Line("  %s: %s", target.ID, terminal.Warn.Of(target.Takeover.Reason.Sentence))
	}
	if target.Controller == survey.Apache {
		out.Line("  %s runs Apache's controller: its edits are not verified, and it does not catch up first.", target.ID)
	} else if target.Backlog != nil {
		out.Line("  %s has %s to replay; the handover should take about %s.", target.ID,
			terminal.Count(*target.Backlog, "edit"), terminal.Duration(target.Takeover.Estimate))
	}
}

func (a *app) acceptRisk(o failoverOptions, target *survey.Node) bool {
	nodes := strings.Join(o.assumeFenced, " and ")
	out := terminal.New(a.Stderr)
	out.Line("%s --assume-fenced replaces the proof that %s has stopped with your word.", terminal.Bad.Of("RISK:"), nodes)
	out.Line("If that NameNode still runs, or is only cut off or paused, two NameNodes will write the edit log")
	out.Line("and acknowledged writes will be lost. Go on only if its host is powered off or its process is dead.")
	return o.dryRun || o.yes || prompt.Confirm(a.Stdin, a.Stderr, terminal.Clean("Promote "+target.ID+", with "+nodes+" certainly stopped?"))
}
