// Package writer writes to every NameNode of a nameservice at once and keeps
// each acknowledgement, to measure outages and to find lost writes. Unlike an
// HDFS client it never picks one NameNode, so it sees two writers.
package writer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
)

// Interval is the time between writes to one NameNode, and so the resolution of a gap.
const Interval = 10 * time.Millisecond

const (
	callTimeout = 2 * time.Second
	perDir      = 1000
)

// Writer makes a directory on each NameNode every Interval.
type Writer struct {
	root    string
	options ipc.ClientOptions
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex // Guards the fields below.
	acks    Acks
	lastErr map[*lab.Node]error
}

// Start writes to the first nameservice until Stop.
func Start(c *lab.Cluster) (*Writer, error) { return StartIn(c, c.Nameservice()) }

// StartIn writes to one nameservice until Stop.
func StartIn(c *lab.Cluster, nameservice string) (*Writer, error) {
	options, err := ClientOptions(c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	w := &Writer{root: "/writer-" + rand.Text(), options: options, cancel: cancel, lastErr: map[*lab.Node]error{}}
	for _, n := range c.NodesIn(nameservice) {
		w.running.Go(func() { w.write(ctx, n) })
	}
	return w, nil
}

// StartTest is Start for a test, which it fails if it cannot. It returns after
// the first acknowledgement and stops when the test ends.
func StartTest(t testing.TB, c *lab.Cluster) *Writer {
	t.Helper()
	w, err := Start(c)
	if err == nil {
		t.Cleanup(w.Stop)
		_, err = w.WaitAck(nil, time.Time{})
	}
	if err != nil {
		t.Fatalf("starting the writer: %v", err)
	}
	return w
}

// Stop ends the writing. It may be called twice.
func (w *Writer) Stop() {
	w.cancel()
	w.running.Wait()
}

func (w *Writer) write(ctx context.Context, n *lab.Node) {
	rpc := ipc.NewClient(n.RPCAddr, clientProtocol, w.options)
	defer rpc.Close()
	tick := time.NewTicker(Interval)
	defer tick.Stop()
	for attempt := 0; ctx.Err() == nil; attempt++ {
		ack := Ack{Node: n, Path: fmt.Sprintf("%s/%s/%d/%d", w.root, n.Name, attempt/perDir, attempt), Attempt: attempt, Sent: time.Now()}
		call, cancel := context.WithTimeout(ctx, callTimeout)
		err := mkdirs(call, rpc, ack.Path)
		cancel()
		w.mu.Lock()
		if w.lastErr[n] = err; err == nil {
			ack.Done = time.Now() // Under the lock, which keeps acks in order.
			w.acks = append(w.acks, ack)
		}
		w.mu.Unlock()
		<-tick.C
	}
}

// Acks returns every acknowledgement so far.
func (w *Writer) Acks() Acks {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.acks) // Only ever appended to.
}

// WaitAck waits until n, or any node if n is nil, has acknowledged a write
// sent after the given time, and returns the first such.
func (w *Writer) WaitAck(n *lab.Node, after time.Time) (Ack, error) {
	var found Ack
	err := proc.WaitFor("an acknowledged write", proc.Patience, func() error {
		for _, ack := range w.Acks().Since(after) {
			if ack.Sent.After(after) && (n == nil || ack.Node == n) {
				found = ack
				return nil
			}
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		return errors.New(fmt.Sprint("the last answers were ", w.lastErr))
	})
	return found, err
}
