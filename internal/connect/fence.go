package connect

import (
	"context"

	"zkfc/internal/fence"
	"zkfc/internal/settings"
)

// Fencer is a list of fencing methods bound to the node that they fence.
type Fencer struct {
	*fence.Fencer
	Target  fence.Target
	Options fence.Options
}

// Fencer returns the way to fence target. If there is none, the error matches
// fence.ErrNoMethods.
func (c *Connector) Fencer(target *settings.Node) (*Fencer, error) {
	fencing, err := target.Fencing()
	if err != nil {
		return nil, err
	}
	methods, err := fence.Parse(fencing.Methods.Text)
	if err != nil {
		return nil, fencing.Methods.Errorf("%w", err)
	}
	return &Fencer{
		Fencer: methods,
		Target: FenceTarget(target),
		Options: fence.Options{
			Timeout:           fencing.Timeout.Duration,
			SSHKeyFiles:       fencing.SSHKeyFiles,
			SSHConnectTimeout: fencing.SSHConnectTimeout.Duration,
			Logger:            c.options.Logger,
			Resolver:          c.options.Resolver,
		},
	}, nil
}

// FenceTarget describes node to a fencing method.
func FenceTarget(node *settings.Node) fence.Target {
	return fence.Target{
		Nameservice: node.Nameservice.ID,
		NameNodeID:  node.ID,
		Host:        node.Service.Host,
		Port:        node.Service.Port,
		Config:      node.Config.Raw(),
	}
}

// Fence runs the methods against the target.
func (f *Fencer) Fence(ctx context.Context) (fence.Result, error) {
	return f.Fencer.Fence(ctx, f.Target, f.Options)
}

// Rehearse checks the methods against the target without fencing it.
func (f *Fencer) Rehearse(ctx context.Context) []fence.Rehearsal {
	return f.Fencer.Rehearse(ctx, f.Target, f.Options)
}
