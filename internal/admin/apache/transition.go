package apache

import (
	"context"
	"slices"

	"zkfc/internal/hadoop/ha"
	"zkfc/internal/settings"
	"zkfc/internal/wait"
)

const forceManualWarning = `--forcemanual goes behind the failover controllers' backs. It can leave two
NameNodes active at once, which corrupts the namespace, perhaps beyond repair.
To manage the roles by hand, turn automatic failover off instead.

Are you sure you want to continue?`

// noLimit is for transitions by hand: giving up on one would not stop it.
var noLimit wait.Timeout

func (in *invocation) transition(ctx context.Context, node *settings.Node, limit wait.Timeout, to func(ha.Service, context.Context, ha.Source) error) error {
	source := ha.ByUser
	if in.has(forceManual) {
		source = ha.ByUserForced
	}
	return in.call(ctx, node, limit, func(ctx context.Context, s ha.Service) error { return to(s, ctx, source) })
}

func (in *invocation) checkManualAllowed(ctx context.Context, node *settings.Node) error {
	if !in.nameservice.AutomaticFailover || in.has(forceManual) {
		return nil
	}
	return failf("Automatic failover is enabled for %s\n"+
		"Changing its role by hand could leave two NameNodes active. Use -failover,\n"+
		"or add --%s if you accept that risk.", in.describe(ctx, node), forceManual)
}

func (in *invocation) transitionToActive(ctx context.Context, nodes []*settings.Node) error {
	if err := in.checkManualAllowed(ctx, nodes[0]); err != nil {
		return err
	}
	if !in.has(forceActive) {
		if err := in.checkNoOtherActive(ctx, nodes[0]); err != nil {
			return err
		}
	}
	return in.transition(ctx, nodes[0], noLimit, ha.Service.TransitionToActive)
}

func (in *invocation) checkNoOtherActive(ctx context.Context, target *settings.Node) error {
	others := slices.DeleteFunc(slices.Clone(in.nameservice.Nodes), func(n *settings.Node) bool { return n == target })
	for _, err := range inParallel(others, func(node *settings.Node) error {
		switch status, err := in.status(ctx, node, in.timeouts().GracefulFence); {
		case err != nil:
			return failf("Unexpected error occurred  %v\n%s", err, in.command.usage())
		case status.State == ha.Active:
			return in.command.misuse("Node " + node.ID + " is already active")
		}
		return nil
	}) {
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *invocation) transitionToStandby(ctx context.Context, nodes []*settings.Node) error {
	if err := in.checkManualAllowed(ctx, nodes[0]); err != nil {
		return err
	}
	return in.transition(ctx, nodes[0], noLimit, ha.Service.TransitionToStandby)
}

func (in *invocation) transitionToObserver(ctx context.Context, nodes []*settings.Node) error {
	if err := in.checkManualAllowed(ctx, nodes[0]); err != nil {
		return err
	}
	err := in.transition(ctx, nodes[0], noLimit, ha.Service.TransitionToObserver)
	return prefixRemote(err, ha.ClassServiceFailed, "transitionToObserver failed! ")
}
