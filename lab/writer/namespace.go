package writer

import (
	"context"
	"errors"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
)

// The actions of setSafeMode.
const (
	leaveSafeMode = 1
	enterSafeMode = 2
)

// Checkpoint has the active save its namespace, so that it restarts quickly and purges old edits.
func Checkpoint(active *lab.Node, options ipc.ClientOptions) error {
	rpc := ipc.NewClient(active.RPCAddr, clientProtocol, options)
	defer rpc.Close()
	ctx, cancel := context.WithTimeout(context.Background(), proc.Patience)
	defer cancel()
	_, entered := rpc.Call(ctx, "setSafeMode", wire.Message(nil).Uint(1, enterSafeMode))
	_, saved := rpc.Call(ctx, "saveNamespace", nil)
	_, left := rpc.Call(ctx, "setSafeMode", wire.Message(nil).Uint(1, leaveSafeMode))
	return errors.Join(entered, saved, left)
}

// DeleteAll empties the active's namespace.
func DeleteAll(active *lab.Node, options ipc.ClientOptions) error {
	rpc := ipc.NewClient(active.RPCAddr, clientProtocol, options)
	defer rpc.Close()
	ctx, cancel := context.WithTimeout(context.Background(), proc.Patience)
	defer cancel()
	names, err := list(ctx, rpc, "/")
	for _, name := range names {
		err = errors.Join(err, deleteTree(ctx, rpc, "/"+name))
	}
	return err
}
