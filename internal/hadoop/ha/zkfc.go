package ha

import (
	"context"
	"fmt"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/wire"
)

// ZKFCProtocol is served on a failover controller's port.
const ZKFCProtocol = "org.apache.hadoop.ha.ZKFCProtocol"

const (
	methodCedeActive       = "cedeActive"
	methodGracefulFailover = "gracefulFailover"
)

// ZKFC calls a failover controller, Apache's or ours.
type ZKFC struct{ rpc ipc.Invoker }

// NewZKFC wraps an *ipc.Client or *ipc.Conn made for ZKFCProtocol.
func NewZKFC(rpc ipc.Invoker) ZKFC { return ZKFC{rpc} }

// CedeActive has the controller demote its NameNode and stay out of the
// election for millis. Zero or less has it rejoin now.
func (z ZKFC) CedeActive(ctx context.Context, millis int32) error {
	// Java keeps a signed int in this unsigned field.
	_, err := z.rpc.Call(ctx, methodCedeActive, wire.Message{}.Uint(1, uint64(uint32(millis))))
	return err
}

// GracefulFailover has the controller make its own NameNode the active one.
func (z ZKFC) GracefulFailover(ctx context.Context) error {
	_, err := z.rpc.Call(ctx, methodGracefulFailover, nil)
	return err
}

// ZKFCHandler is the serving side of ZKFCProtocol. An error that is not an
// *ipc.RemoteError reaches the client as a ServiceFailedException.
type ZKFCHandler interface {
	CedeActive(ctx context.Context, caller ipc.Caller, millis int32) error
	GracefulFailover(ctx context.Context, caller ipc.Caller) error
}

// RegisterZKFC serves ZKFCProtocol.
func RegisterZKFC(server *ipc.Server, handler ZKFCHandler) {
	server.Register(ZKFCProtocol, ipc.Methods{
		methodCedeActive: func(ctx context.Context, caller ipc.Caller, request []byte) ([]byte, error) {
			fields, err := wire.Parse(request, wire.Varint(1))
			if err != nil {
				return nil, fmt.Errorf("%s request: %w", methodCedeActive, err)
			}
			return nil, asServiceFailed(handler.CedeActive(ctx, caller, int32(fields.Uint(1))))
		},
		methodGracefulFailover: func(ctx context.Context, caller ipc.Caller, _ []byte) ([]byte, error) {
			return nil, asServiceFailed(handler.GracefulFailover(ctx, caller))
		},
	})
}

func asServiceFailed(err error) error {
	if _, chosen := err.(*ipc.RemoteError); chosen || err == nil { //nolint:errorlint // A wrapped one is another server's answer.
		return err
	}
	return &ipc.RemoteError{Class: ClassServiceFailed, Message: err.Error()}
}
