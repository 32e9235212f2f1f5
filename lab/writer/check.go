package writer

import (
	"context"
	"fmt"
	"path"
	"testing"
	"time"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/wait"
	"zkfc/lab"
)

// Verdict compares what was acknowledged with what the active holds.
type Verdict struct {
	Acknowledged int
	Lost         Acks
	Overlap      time.Duration
}

func (v Verdict) String() string {
	text := fmt.Sprintf("%d acknowledged, %d lost", v.Acknowledged, len(v.Lost))
	if v.Overlap > 0 {
		text += fmt.Sprintf(", two writers for %s", v.Overlap.Round(time.Millisecond))
	}
	return text
}

// Err is nil if nothing was lost and there was one writer at a time.
func (v Verdict) Err() error {
	switch {
	case len(v.Lost) > 0:
		return fmt.Errorf("%s; the first lost is %s, acknowledged at %s", v, v.Lost[0].Path, v.Lost[0].Done.Format("15:04:05.000"))
	case v.Overlap > 0:
		return fmt.Errorf("%s", v)
	}
	return nil
}

// Check looks on the active for every write acknowledged so far. The writer
// may still be running.
func (w *Writer) Check(active *lab.Node) (Verdict, error) { return w.CheckSince(active, time.Time{}) }

// CheckSince is Check for the writes acknowledged after since.
func (w *Writer) CheckSince(active *lab.Node, since time.Time) (Verdict, error) {
	options := w.options
	options.ConnectTimeout = wait.Timeout{}
	rpc := ipc.NewClient(active.RPCAddr, clientProtocol, options)
	defer rpc.Close()
	ctx, cancel := context.WithTimeout(context.Background(), proc.Patience)
	defer cancel()
	acks := w.Acks().Since(since)
	verdict := Verdict{Acknowledged: len(acks), Overlap: acks.Overlap()}
	listed, exists := map[string]bool{}, map[string]bool{}
	for _, ack := range acks {
		if dir := path.Dir(ack.Path); !listed[dir] {
			names, err := list(ctx, rpc, dir)
			if err != nil {
				return Verdict{}, fmt.Errorf("listing %s on %s: %w", dir, active, err)
			}
			listed[dir] = true
			for _, name := range names {
				exists[path.Join(dir, name)] = true
			}
		}
		if !exists[ack.Path] {
			verdict.Lost = append(verdict.Lost, ack)
		}
	}
	return verdict, nil
}

// Require fails the test unless active acknowledges a new write and holds every
// earlier one, and no two nodes were ever both writers.
func (w *Writer) Require(t testing.TB, active *lab.Node) {
	t.Helper()
	if _, err := w.WaitAck(active, time.Now()); err != nil {
		t.Fatalf("%s: %v", active, err)
	}
	verdict, err := w.Check(active)
	if err == nil {
		err = verdict.Err()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Log(verdict)
}
