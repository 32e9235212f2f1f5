package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"zkfc/internal/admin/survey"
	"zkfc/internal/connect"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/settings"
	"zkfc/internal/terminal"
	"zkfc/internal/wait"
)

// pollInterval paces a command that waits for something to happen.
const pollInterval = 200 * time.Millisecond

// app is the state that all commands share.
type app struct {
	Env
	out     terminal.Printer
	json    bool
	timeout time.Duration

	cluster   *settings.Cluster
	connector *connect.Connector
}

// online completes a command that talks to the cluster.
func (a *app) online(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if a.timeout <= 0 {
			return usagef("--timeout must be positive, not %s", a.timeout)
		}
		a.cluster, err = settings.Load(a.Config)
		if err != nil {
			return exit{ExitUsage, err}
		}
		a.connector, err = connect.ForAdmin(a.cluster, a.Connect)
		if err != nil {
			return exit{ExitUsage, err}
		}
		defer a.connector.Close()
		err = run(cmd.Context(), args)
		if _, coded := errors.AsType[exit](err); err != nil && !coded {
			return exit{ExitFailed, err}
		}
		return err
	}
	return cmd
}

func (a *app) limit() wait.Timeout { return wait.Timeout{Key: "--timeout", Duration: a.timeout} }

// nameservices returns those to report on. Some may come with an error that names the misconfigured others.
func (a *app) nameservices() ([]*settings.Nameservice, error) {
	if a.Nameservice != "" || len(a.cluster.NameserviceIDs) <= 1 {
		ns, err := a.nameservice()
		if err != nil {
			return nil, err
		}
		return []*settings.Nameservice{ns}, nil
	}
	all, err := a.cluster.Nameservices()
	switch {
	case err != nil:
		return all, exit{ExitUsage, err}
	case len(all) == 0:
		return nil, usagef("no nameservice lists NameNodes in dfs.ha.namenodes.<nameservice>")
	}
	return all, nil
}

// nameservice returns the one to change.
func (a *app) nameservice() (*settings.Nameservice, error) {
	if ids := a.cluster.NameserviceIDs; a.Nameservice == "" && len(ids) > 1 {
		return nil, usagef("there are several nameservices; choose one with --ns: %s", strings.Join(ids, ", "))
	}
	ns, err := a.cluster.Nameservice(a.Nameservice)
	if err != nil {
		return nil, exit{ExitUsage, err}
	}
	return ns, nil
}

// look surveys the nameservice to be changed, having checked that it has the named nodes.
func (a *app) look(ctx context.Context, depth survey.Depth, nodes ...string) (*survey.Nameservice, error) {
	ns, err := a.nameservice()
	if err != nil {
		return nil, err
	}
	for _, id := range nodes {
		if _, err := ns.Node(id); err != nil {
			return nil, exit{ExitUsage, err}
		}
	}
	return a.survey(ctx, depth, ns)[0], nil
}

func (a *app) survey(ctx context.Context, depth survey.Depth, nameservices ...*settings.Nameservice) []*survey.Nameservice {
	return survey.Take(ctx, a.connector, a.limit(), depth, nameservices...)
}

// controller returns a client for node's controller, and the way to close it.
func (a *app) controller(node *settings.Node) (control.Client, func()) {
	rpc := a.connector.Controller(node, control.Protocol)
	return control.NewClient(rpc), func() { rpc.Close() }
}

// informant picks a controller that can change ZooKeeper, or says why there is none.
func informant(ns *survey.Nameservice) (*survey.Node, error) {
	if node := ns.Informant(); node != nil {
		return node, nil
	}
	if !ns.Automatic {
		return nil, fmt.Errorf("%s has no controllers, since automatic failover is off (dfs.ha.automatic-failover.enabled)", ns.ID)
	}
	lines := []string{"nothing was changed: this needs a zkfc controller of " + ns.ID + " that is connected to ZooKeeper"}
	for _, node := range ns.Nodes {
		why := node.ControllerProblem
		switch node.Controller {
		case survey.Apache:
			why = "is Apache's"
		case survey.Ours:
			why = "has lost ZooKeeper"
		}
		lines = append(lines, node.ID+": its controller "+why)
	}
	return nil, errors.New(strings.Join(lines, "\n"))
}

// plain strips a controller's own refusal of the RPC wrapping around it.
func plain(err error) error {
	if remote, ok := errors.AsType[*ipc.RemoteError](err); ok {
		return errors.New(remote.Summary())
	}
	return err
}

// narrator prints progress: beside JSON it goes to stderr.
func (a *app) narrator() terminal.Printer {
	if a.json {
		return terminal.New(a.Stderr)
	}
	return a.out
}

// invocation spells a command for the reader to paste, with --ns where that is needed.
func (a *app) invocation(ns, command string) string {
	if len(a.cluster.NameserviceIDs) > 1 {
		command += " --ns " + ns
	}
	return "`haadmin " + command + "`"
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // Only a misspelt flag name fails.
	}
}

func (a *app) completeNameservices(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	cluster, err := settings.Load(a.Config)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return cluster.NameserviceIDs, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeNodes(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var err error
	a.cluster, err = settings.Load(a.Config)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	nameservices, _ := a.nameservices() // The sound ones will do.
	var ids []string
	for _, ns := range nameservices {
		for _, node := range ns.Nodes {
			ids = append(ids, node.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), cobra.ShellCompDirectiveNoFileComp
}
