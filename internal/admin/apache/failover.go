package apache

import (
	"context"
	"errors"
	"fmt"

	"zkfc/internal/connect"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/settings"
)

func (in *invocation) failover(ctx context.Context, nodes []*settings.Node) error {
	from, to := nodes[0], nodes[1]
	if in.nameservice.AutomaticFailover {
		return in.failoverThroughController(ctx, to)
	}
	fencer, err := in.connector.Fencer(from)
	if err != nil {
		return failf("Illegal argument: failover requires a fencer: %v", err)
	}
	plan := handover{from: from, to: to, fencer: fencer, forceFence: in.has(forceFence), forceActive: in.has(forceActive)}
	if err := in.handOver(ctx, plan); err != nil {
		return failf("Failover failed: %v", err)
	}
	fmt.Fprintf(in.Stdout, "Failover from %s to %s successful\n", from.ID, to.ID)
	return nil
}

func (in *invocation) failoverThroughController(ctx context.Context, to *settings.Node) error {
	if in.has(forceFence) || in.has(forceActive) {
		return failf("%s and %s flags not supported with auto-failover enabled.", forceFence, forceActive)
	}
	client := in.connector.Controller(to, ha.ZKFCProtocol)
	defer client.Close()
	limited, cancel := in.timeouts().NewActive.Context(ctx)
	defer cancel()
	if err := ha.NewZKFC(client).GracefulFailover(limited); err != nil {
		return err
	}
	fmt.Fprintf(in.Stdout, "Failover to %s successful\n", in.describe(ctx, to))
	return nil
}

// handover is a failover that haadmin conducts itself, with no controllers.
type handover struct {
	from, to                *settings.Node
	fencer                  *connect.Fencer // Fences from.
	forceFence, forceActive bool
}

func (in *invocation) handOver(ctx context.Context, h handover) error {
	if err := in.checkSuccessor(ctx, h); err != nil {
		return err
	}
	demotion := in.transition(ctx, h.from, in.timeouts().GracefulFence, ha.Service.TransitionToStandby)
	if demotion != nil {
		fmt.Fprintf(in.Stderr, "%s did not step down, so it will be fenced: %v\n", h.from.ID, demotion)
	}
	fenced := demotion != nil || h.forceFence
	if fenced {
		successor := connect.FenceTarget(h.to)
		h.fencer.Options.Successor = &successor
		result, err := h.fencer.Fence(ctx)
		if err != nil {
			return fmt.Errorf("%s was not promoted, since fencing %s failed: %w", h.to.ID, h.from.ID, err)
		}
		if result.NoOp && demotion != nil {
			fmt.Fprintf(in.Stderr, "Warning: %s fences nothing. Make sure that %s is not running.\n", result.Name, h.from.ID)
		}
	}
	err := in.transition(ctx, h.to, in.timeouts().NewActive, ha.Service.TransitionToActive)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("promoting %s: %w", h.to.ID, err)
	if fenced {
		return err
	}
	if backErr := in.failBack(ctx, h); backErr != nil {
		return fmt.Errorf("%w; failing back to %s failed too: %w", err, h.from.ID, backErr)
	}
	return fmt.Errorf("%w; %s is active again", err, h.from.ID)
}

// failBack fences the failed successor, whose promotion may still be running.
func (in *invocation) failBack(ctx context.Context, h handover) error {
	fencer, err := in.connector.Fencer(h.to)
	if err != nil {
		return err
	}
	return in.handOver(ctx, handover{from: h.to, to: h.from, fencer: fencer, forceFence: true, forceActive: true})
}

func (in *invocation) checkSuccessor(ctx context.Context, h handover) error {
	if h.from.Service == h.to.Service {
		return errors.New("a NameNode cannot fail over to itself")
	}
	switch status, err := in.status(ctx, h.to, in.timeouts().NewActive); {
	case err != nil:
		return fmt.Errorf("asking %s for its state: %w", h.to.ID, err)
	case status.State != ha.Standby:
		return fmt.Errorf("%s is %s, and only a standby can take over", h.to.ID, status.State)
	case !status.ReadyToBecomeActive && !h.forceActive:
		return fmt.Errorf("%s is not ready to become active (--%s overrides this): %s", h.to.ID, forceActive, status.NotReadyReason)
	}
	if err := in.monitorHealth(ctx, h.to, in.timeouts().NewActive); err != nil {
		return fmt.Errorf("%s is not healthy: %w", h.to.ID, err)
	}
	return nil
}
