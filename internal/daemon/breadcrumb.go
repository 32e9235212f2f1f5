package daemon

import (
	"context"
	"errors"
	"fmt"

	"zkfc/internal/codes"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
)

// RepairBreadcrumb removes a breadcrumb that names no usable node. What it stood
// for is checked directly instead: that no NameNode, at any address, is active.
func (d *Daemon) RepairBreadcrumb(ctx context.Context, by string) (string, error) {
	ctx, cancel := d.timeouts().CLICheck.Context(ctx)
	defer cancel()
	znode, address, err := d.election.ReadBreadcrumb(ctx)
	if err != nil {
		return "", err
	}
	if znode == nil {
		return "There is no breadcrumb, and none is needed.", nil
	}
	crumb := znode.Value
	if crumb.Problem == "" {
		return fmt.Sprintf("The breadcrumb is sound and names %s; nothing was changed.", crumb.Node), nil
	}
	for _, node := range d.local.Nameservice.Nodes {
		if err := d.mustNotBeActive(ctx, d.connector.Service(node, ha.ServiceProtocol), true); err != nil {
			return "", fmt.Errorf("the breadcrumb was left alone, because %s %w", node.ID, err)
		}
	}
	if address != "" {
		// An old address is expected to be dead; only an answer can speak against the repair.
		old := ipc.NewClient(address, ha.ServiceProtocol, d.connector.ClientOptions(d.local.Self))
		if err := d.mustNotBeActive(ctx, old, false); err != nil {
			return "", fmt.Errorf("the breadcrumb was left alone, because the NameNode at its old address %q %w", address, err)
		}
	}
	if err := d.election.DeleteBreadcrumb(ctx, znode.Version); err != nil {
		return "", err
	}
	codes.BreadcrumbRepaired.Log(d.log, "removed the breadcrumb, which "+crumb.Problem, "by", by)
	return fmt.Sprintf("Removed the breadcrumb, which %s. No NameNode is active; the election goes on.", crumb.Problem), nil
}

func (d *Daemon) mustNotBeActive(ctx context.Context, client *ipc.Client, mustAnswer bool) error {
	defer client.Close()
	ctx, cancel := d.timeouts().GracefulFence.Context(ctx)
	defer cancel()
	status, err := ha.NewService(client).GetServiceStatus(ctx)
	switch {
	case err == nil && status.State == ha.Active:
		return errors.New("is active; demote or stop it first")
	case err != nil && mustAnswer && !ipc.IsRefused(err):
		return fmt.Errorf("does not answer and so may be active: %w", err)
	}
	return nil
}
