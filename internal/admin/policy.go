package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"zkfc/failover"
	"zkfc/internal/admin/survey"
	"zkfc/internal/control"
	"zkfc/internal/status"
	"zkfc/internal/terminal"
	"zkfc/internal/wait"
)

// policyPoll paces the short wait for a change to reach every controller.
const policyPoll = 10 * time.Millisecond

// PolicyReport is what pause, resume and drain print with --json.
type PolicyReport struct {
	Nameservice string          `json:"nameservice"`
	Policy      status.Policy   `json:"policy"`
	Warnings    []string        `json:"warnings,omitempty"`
	Failover    *FailoverReport `json:"failover,omitempty"` // Of a drained active.
}

func (a *app) pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Hold off automatic failover",
		Long: `Hold off automatic failover: no standby takes over unless "haadmin failover" asks it to.
If the active dies meanwhile, the nameservice stays without one. The pause is kept
in ZooKeeper, and outlasts restarts.`,
		Example: `  haadmin pause --for 30m --reason "switch upgrade"
  haadmin resume`,
	}
	change := status.PolicyChange{Hold: true}
	cmd.Flags().DurationVar(&change.For, "for", 0, "resume after this long, such as 30m (default: when told to)")
	cmd.Flags().StringVar(&change.Reason, "reason", "", "a note that status shows to others")
	return a.online(cmd, func(ctx context.Context, _ []string) error {
		if cmd.Flags().Changed("for") && change.For <= 0 {
			return usagef("--for must be positive, not %s", change.For)
		}
		ns, err := a.lookBeforeChange(ctx, survey.Glance, change)
		if err != nil {
			return err
		}
		end := "until " + a.invocation(ns.ID, "resume")
		if change.For > 0 {
			end = "for " + terminal.Duration(change.For) + ", or " + end
		}
		return a.changePolicy(ctx, ns, change, nil,
			fmt.Sprintf("Automatic failover of %s is paused %s. If the active dies meanwhile, nothing replaces it.", ns.ID, end))
	})
}

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [NODE]",
		Short: "End a pause, or a node's drain",
		Long:  "End the pause of automatic failover. With NODE, end that node's drain instead.",
		Example: `  haadmin resume
  haadmin resume nn1`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeNodes,
	}
	return a.online(cmd, func(ctx context.Context, args []string) error {
		ns, err := a.look(ctx, survey.Glance)
		if err != nil {
			return err
		}
		var change status.PolicyChange
		news := "Automatic failover of " + ns.ID + " is on again."
		if ns.Policy.Paused == nil {
			news = "Automatic failover of " + ns.ID + " was not paused."
		}
		if len(args) == 1 {
			change.Node, news = args[0], args[0]+" is no longer drained."
			// A drain can outlive its node's place in the configuration, and must still be removable.
			if _, drained := ns.Policy.Drained[change.Node]; !drained {
				if _, err := ns.Settings.Node(change.Node); err != nil {
					return exit{ExitUsage, err}
				}
				news = change.Node + " was not drained."
			}
		}
		return a.changePolicy(ctx, ns, change, nil, news)
	})
}

func (a *app) drainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE",
		Short: "Take a node out of the election, handing over if it is active",
		Long: `Keep NODE from becoming active until "haadmin resume NODE". If it is active, the best
standby takes over first; if none can, nothing is changed.`,
		Example: `  haadmin drain nn1 --reason "kernel update"
  haadmin resume nn1`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("name one node: haadmin drain NODE")
			}
			return nil
		},
		ValidArgsFunction: a.completeNodes,
	}
	reason := cmd.Flags().String("reason", "", "a note that status shows to others")
	return a.online(cmd, func(ctx context.Context, args []string) error {
		return a.drain(ctx, status.PolicyChange{Hold: true, Node: args[0], Reason: *reason})
	})
}

func (a *app) drain(ctx context.Context, change status.PolicyChange) error {
	ns, err := a.lookBeforeChange(ctx, survey.FirstHand, change)
	if err != nil {
		return err
	}
	node := ns.Node(change.Node)
	if node == nil {
		return usagef("name one node: haadmin drain NODE")
	}
	if node.Controller == survey.Apache {
		return fmt.Errorf("%s runs Apache's controller, which knows no drains; fail over from it, then stop that controller", node.ID)
	}
	var handover *FailoverReport
	if node.Role == failover.Active {
		// The bar comes second, so that a failed handover can be rolled back.
		report, err := a.failover(ctx, ns, failoverOptions{})
		handover = &report
		if err != nil {
			err = fmt.Errorf("%s is active and was not drained: %w", node.ID, err)
			if a.json {
				err = errors.Join(err, a.out.JSON(PolicyReport{Nameservice: ns.ID, Policy: ns.Policy, Failover: handover}))
			}
			return err
		}
	}
	return a.changePolicy(ctx, ns, change, handover,
		fmt.Sprintf("%s is drained: it will not become active until %s.", node.ID, a.invocation(ns.ID, "resume "+node.ID)))
}

// lookBeforeChange fails on all that would make the change fail later, when a drain has moved the role already.
func (a *app) lookBeforeChange(ctx context.Context, depth survey.Depth, change status.PolicyChange) (*survey.Nameservice, error) {
	if len(change.Reason) > control.MaxReasonBytes {
		return nil, usagef("--reason has %d bytes; the limit is %d", len(change.Reason), control.MaxReasonBytes)
	}
	ns, err := a.look(ctx, depth, slices.DeleteFunc([]string{change.Node}, func(id string) bool { return id == "" })...)
	if err == nil {
		_, err = informant(ns)
	}
	return ns, err
}

func (a *app) changePolicy(ctx context.Context, ns *survey.Nameservice, change status.PolicyChange, handover *FailoverReport, news string) error {
	node, err := informant(ns)
	if err != nil {
		return err
	}
	client, closeClient := a.controller(node.Settings)
	defer closeClient()
	limited, cancel := a.cluster.Timeouts.CLICheck.Context(ctx)
	defer cancel()
	policy, err := client.ChangePolicy(limited, change)
	if err != nil {
		return fmt.Errorf("the controller of %s: %w", node.ID, plain(err))
	}
	report := PolicyReport{Nameservice: ns.ID, Policy: policy, Failover: handover}
	report.Warnings = append(a.awaitPolicy(ctx, ns, policy), a.policyWarnings(ns, change, policy)...)
	if a.json {
		return a.out.JSON(report)
	}
	a.out.Line("%s", news)
	for _, warning := range report.Warnings {
		a.out.Line("%s %s", terminal.Warn.Of("Note:"), warning)
	}
	return nil
}

// awaitPolicy returns once the controllers know the policy, so that the operator's next step can rely on it.
func (a *app) awaitPolicy(ctx context.Context, ns *survey.Nameservice, policy status.Policy) []string {
	ctx, cancel := a.limit().Context(ctx)
	defer cancel()
	warnings := make([]string, len(ns.Nodes))
	var all sync.WaitGroup
	for i, node := range ns.Nodes {
		if node.Controller != survey.Ours {
			continue
		}
		all.Go(func() {
			client, closeClient := a.controller(node.Settings)
			defer closeClient()
			for ok := node.Status.ZooKeeper.Online; ok; ok = wait.For(ctx, policyPoll, nil) {
				if account, err := client.Status(ctx); err == nil && samePolicy(account.Policy, policy.At(time.Now())) {
					return
				}
			}
			warnings[i] = "the controller of " + node.ID + " has not seen this yet; it will once it hears from ZooKeeper."
		})
	}
	all.Wait()
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}

func samePolicy(a, b status.Policy) bool {
	same := func(a, b status.Hold) bool { return a.Since.Equal(b.Since) }
	return (a.Paused == nil) == (b.Paused == nil) && (a.Paused == nil || same(*a.Paused, *b.Paused)) && maps.EqualFunc(a.Drained, b.Drained, same)
}

func (a *app) policyWarnings(ns *survey.Nameservice, change status.PolicyChange, policy status.Policy) (warnings []string) {
	pausing := change.Hold && change.Node == ""
	if policy.Paused != nil && !pausing {
		warnings = append(warnings, "automatic failover is still paused; "+a.invocation(ns.ID, "resume")+" ends that.")
	}
	for _, node := range ns.Nodes {
		_, drained := policy.Drained[node.ID]
		switch {
		case pausing && node.Controller == survey.Apache:
			warnings = append(warnings, node.ID+" runs Apache's controller, which ignores the pause.")
		case !change.Hold && drained:
			warnings = append(warnings, node.ID+" is still drained; "+a.invocation(ns.ID, "resume "+node.ID)+" ends that.")
		}
	}
	// One of the others must serve, so it takes two to leave a standby.
	others := slices.DeleteFunc(append(survey.IDs(ns.Successors()), ns.Actives...), func(id string) bool { return id == change.Node })
	if change.Hold && change.Node != "" && len(others) < 2 {
		warnings = append(warnings, "no standby is left to take over.")
	}
	return warnings
}
