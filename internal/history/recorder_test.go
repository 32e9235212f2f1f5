package history

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"zkfc/failover"
	"zkfc/internal/zookeeper"
)

func TestTheHistoryOutlastsAnOutageAndAWipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stored atomic.Pointer[[]byte] // Nil during the outage.
		r := NewRecorder(Config{
			Node: "nn1", Log: slog.New(slog.DiscardHandler),
			Rewrite: func(_ context.Context, _ string, change func([]byte) ([]byte, error)) error {
				old := stored.Load()
				if old == nil {
					return errors.New("no session")
				}
				data, err := change(*old)
				stored.Store(&data)
				return err
			},
		})
		go r.Run(t.Context())
		expectSaved := func(when string) {
			t.Helper()
			time.Sleep(2 * saveRetry)
			entries, err := Decode(*stored.Load())
			if err != nil || len(entries) != 1 || entries[0].Epoch != 7 {
				t.Fatalf("%s: %+v, %v", when, entries, err)
			}
		}

		r.Record(failover.Transition{Result: failover.Promoted, Epoch: 7})
		time.Sleep(time.Minute)
		if last, counts := r.Totals(); len(r.Entries()) != 1 || last == nil || counts[0].Count != 1 {
			t.Fatalf("during the outage: %+v, %+v", r.Entries(), counts)
		}
		stored.Store(new([]byte))
		expectSaved("after the outage")

		r.Seen(zookeeper.Node{Data: *stored.Load(), Stat: zookeeper.Stat{Mzxid: 1}})
		stored.Store(new([]byte))
		r.Seen(zookeeper.Node{})
		expectSaved("after the wipe")
	})
}
