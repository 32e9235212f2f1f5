package daemon

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/inspect"
	"zkfc/internal/settings"
)

type idleGuard struct{ Guard }

func (idleGuard) GuardPID() int { return 0 }

// offlineDaemon is wired whole, and never run.
func offlineDaemon(t *testing.T) *Daemon {
	options := conf.Options{Dir: t.TempDir()}
	for _, define := range []string{
		"dfs.nameservices=ns", "dfs.ha.namenodes.ns=nn1,nn2", "dfs.ha.namenode.id=nn1", "dfs.ha.automatic-failover.enabled=true",
		"dfs.namenode.rpc-address.ns.nn1=127.0.0.11:8020", "dfs.namenode.rpc-address.ns.nn2=127.0.0.12:8020",
		"dfs.namenode.shared.edits.dir=file://" + t.TempDir(), "dfs.ha.fencing.methods=shell(/bin/true)",
		"ha.zookeeper.quorum=127.0.0.1:1", "ha.ntp.servers=127.0.0.1:1", "ha.dns.servers=127.0.0.1:1",
	} {
		key, value, _ := strings.Cut(define, "=")
		options.Defines = append(options.Defines, conf.Define{Key: key, Value: value})
	}
	cluster, err := settings.Load(options)
	if err != nil {
		t.Fatal(err)
	}
	local, err := cluster.Local(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	d, err := New(local, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	d.guard = idleGuard{}
	d.loop.publish(failover.New(d.config, d.loop.now()))
	return d
}

// A stuck loop is what the alert ZkfcControllerStuck is for, and that needs /metrics to answer.
func TestStatusDoesNotWaitForAStuckLoop(t *testing.T) {
	d := offlineDaemon(t)
	defer close(d.loop.done)
	for range queueLength {
		d.loop.post(failover.Tick{})
	}
	go d.inspector.NoteLog(inspect.Log{LastTxid: 42}) // Its post finds the queue full.
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		for d.Status().Edits.LastTxid != 42 && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	select {
	case <-shown:
	case <-time.After(30 * time.Second):
		t.Error("Status waits for the loop")
	}
}
