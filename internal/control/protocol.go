// Package control is the protocol that haadmin and peers speak to a controller:
// Hadoop IPC on the zkfc port, beside ZKFCProtocol and under the same
// authentication and ACL. Each message is one protobuf field that holds JSON.
package control

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"zkfc/failover"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/status"
)

// Protocol is the name under which it is registered.
const Protocol = "zkfc.ControlProtocol"

// MaxReasonBytes bounds an operator's note on a pause or a drain.
const MaxReasonBytes = 1000

// TakeOverRequest asks the controller that gets it to make its NameNode the active.
type TakeOverRequest struct {
	// AssumeFenced names nodes that the operator declares stopped.
	AssumeFenced []string `json:"assume_fenced,omitempty"`
	// CatchUp is how long the standby may take to load a large backlog before the active stops.
	CatchUp time.Duration `json:"catch_up_ns"`
}

// TakeOverResult holds a Refusal, or else the Takeover; neither if the node was active already.
type TakeOverResult struct {
	Refusal  failover.Reason `json:"refusal,omitzero"`
	Takeover *status.Entry   `json:"takeover,omitempty"`
}

// Handler is the serving side. by is the caller, as user@address.
type Handler interface {
	// Ping is answered by the control loop itself, so a stuck controller is silent.
	Ping(ctx context.Context) (failover.Member, error)
	Status() status.Status
	History() []status.Entry // Oldest first.
	Rehearse(ctx context.Context) status.Rehearsal
	TakeOver(ctx context.Context, by string, request TakeOverRequest) (TakeOverResult, error)
	ChangePolicy(ctx context.Context, by string, change status.PolicyChange) (status.Policy, error)
	// RepairBreadcrumb returns a sentence on what it did.
	RepairBreadcrumb(ctx context.Context, by string) (string, error)
}

type nothing struct{}

// CallerName is how a caller appears in logs and the history.
func CallerName(caller ipc.Caller) string { return fmt.Sprintf("%s@%s", caller.User, caller.Address) }

// Register serves the protocol.
func Register(server *ipc.Server, h Handler) {
	server.Register(Protocol, ipc.Methods{
		"ping":         serve(func(ctx context.Context, _ string, _ nothing) (failover.Member, error) { return h.Ping(ctx) }),
		"status":       serve(func(context.Context, string, nothing) (status.Status, error) { return h.Status(), nil }),
		"history":      serve(func(context.Context, string, nothing) ([]status.Entry, error) { return h.History(), nil }),
		"rehearse":     serve(func(ctx context.Context, _ string, _ nothing) (status.Rehearsal, error) { return h.Rehearse(ctx), nil }),
		"takeOver":     serve(h.TakeOver),
		"changePolicy": serve(h.ChangePolicy),
		"repairBreadcrumb": serve(func(ctx context.Context, by string, _ nothing) (string, error) {
			return h.RepairBreadcrumb(ctx, by)
		}),
	})
}

func serve[Request, Response any](handle func(context.Context, string, Request) (Response, error)) ipc.Handler {
	return func(ctx context.Context, caller ipc.Caller, message []byte) ([]byte, error) {
		request, err := decode[Request](message)
		if err != nil {
			return nil, err
		}
		response, err := handle(ctx, CallerName(caller), request)
		if err != nil {
			return nil, err
		}
		return encode(response)
	}
}

func encode(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), text), err
}

func decode[T any](message []byte) (T, error) {
	var value T
	number, kind, tagSize := protowire.ConsumeTag(message)
	if number != 1 || kind != protowire.BytesType {
		return value, fmt.Errorf("a %s message must begin with field 1", Protocol)
	}
	text, _ := protowire.ConsumeBytes(message[tagSize:]) // A cut field gives no text, which is no JSON.
	if err := json.Unmarshal(text, &value); err != nil {
		return value, fmt.Errorf("reading a %s message: %w", Protocol, err)
	}
	return value, nil
}
