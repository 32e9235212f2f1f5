package admin

import (
	"context"

	"github.com/spf13/cobra"

	"zkfc/internal/admin/survey"
)

func (a *app) repairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair-breadcrumb",
		Short: "Remove a breadcrumb that is empty or names an old address",
		Long: `The breadcrumb in ZooKeeper names the last active, which a successor must prove stopped.
One that is empty, or names an address that is no longer configured, blocks every
takeover. This removes it, after checking that no NameNode is active at any configured
address or at the old one. A sound breadcrumb is left alone.`,
		Example: "  haadmin repair-breadcrumb",
	}
	return a.online(cmd, func(ctx context.Context, _ []string) error {
		ns, err := a.look(ctx, survey.Glance)
		if err != nil {
			return err
		}
		node, err := informant(ns)
		if err != nil {
			return err
		}
		client, closeClient := a.controller(node.Settings)
		defer closeClient()
		limit := a.cluster.Timeouts.CLICheck
		limit.Duration += a.timeout // The controller has the same limit, and its own error says more.
		ctx, cancel := limit.Context(ctx)
		defer cancel()
		result, err := client.RepairBreadcrumb(ctx)
		switch {
		case err != nil:
			return plain(err)
		case a.json:
			return a.out.JSON(map[string]string{"nameservice": ns.ID, "result": result})
		}
		a.out.Line("%s", result)
		return nil
	})
}
