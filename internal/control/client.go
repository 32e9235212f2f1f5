package control

import (
	"context"
	"errors"

	"zkfc/failover"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/status"
)

// Client calls one controller. Its methods are those of Handler.
type Client struct{ rpc ipc.Invoker }

// NewClient wraps a connection made for Protocol.
func NewClient(rpc ipc.Invoker) Client { return Client{rpc} }

// IsApache reports that a server answered but does not know the protocol, as Apache's controller does.
func IsApache(err error) bool {
	var remote *ipc.RemoteError
	return errors.As(err, &remote) && remote.Class == ipc.ClassNoSuchProtocol
}

func call[Response any](ctx context.Context, c Client, method string, request any) (Response, error) {
	message, err := encode(request)
	if err == nil {
		message, err = c.rpc.Call(ctx, method, message)
	}
	if err != nil {
		var none Response
		return none, err
	}
	return decode[Response](message)
}

// Ping returns the controller's heartbeat.
func (c Client) Ping(ctx context.Context) (failover.Member, error) {
	return call[failover.Member](ctx, c, "ping", nothing{})
}

// Status returns what /status shows.
func (c Client) Status(ctx context.Context) (status.Status, error) {
	return call[status.Status](ctx, c, "status", nothing{})
}

// History returns the nameservice's history, oldest first.
func (c Client) History(ctx context.Context) ([]status.Entry, error) {
	return call[[]status.Entry](ctx, c, "history", nothing{})
}

// Rehearse has the controller try, harmlessly, everything that a failover needs on its host.
func (c Client) Rehearse(ctx context.Context) (status.Rehearsal, error) {
	return call[status.Rehearsal](ctx, c, "rehearse", nothing{})
}

// TakeOver returns when the controller's NameNode serves, or will not.
func (c Client) TakeOver(ctx context.Context, request TakeOverRequest) (TakeOverResult, error) {
	return call[TakeOverResult](ctx, c, "takeOver", request)
}

// ChangePolicy returns the policy as changed.
func (c Client) ChangePolicy(ctx context.Context, change status.PolicyChange) (status.Policy, error) {
	return call[status.Policy](ctx, c, "changePolicy", change)
}

// RepairBreadcrumb removes an unusable breadcrumb, if that is safe.
func (c Client) RepairBreadcrumb(ctx context.Context) (string, error) {
	return call[string](ctx, c, "repairBreadcrumb", nothing{})
}
