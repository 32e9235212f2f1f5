package writer

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"zkfc/internal/hadoop/ipc"
	"zkfc/lab"
)

const (
	floodCallers = 32 // Enough for one sync to cover many calls.
	// One call makes a whole path, and logs an edit for each directory in it.
	floodDepth = 25
	// pathsPerTree is how many paths are made before they are deleted again.
	pathsPerTree = 40
)

// Flood logs at least that many edits on the active, as fast as it takes them.
// It deletes what it makes, so the namespace does not grow.
func (w *Writer) Flood(active *lab.Node, edits int) error {
	rpc := ipc.NewClient(active.RPCAddr, clientProtocol, w.options)
	defer rpc.Close()
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(floodCallers)
	for left := (edits + floodDepth - 1) / floodDepth; left > 0; left -= pathsPerTree {
		tree, paths := fmt.Sprint("/flood", left), min(left, pathsPerTree)
		group.Go(func() error { return growAndDelete(ctx, rpc, tree, paths) })
	}
	return group.Wait()
}

func growAndDelete(ctx context.Context, rpc ipc.Invoker, tree string, paths int) error {
	for i := range paths {
		if err := mkdirs(ctx, rpc, fmt.Sprint(tree, "/", i, strings.Repeat("/d", floodDepth-1))); err != nil {
			return err
		}
	}
	return deleteTree(ctx, rpc, tree)
}
