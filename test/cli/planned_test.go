//go:build integration

package cli

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"zkfc/failover"
	"zkfc/internal/admin"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/writer"
)

func planned(o operator) {
	o.activate("nn1")
	w := writer.StartTest(o.t, o.Cluster)
	o.run("failover --dry-run", 0, "Would fail over lab from nn1 to nn3", "nothing was changed") // nn3 has priority.
	o.requireActive("nn1")
	o.run("failover --assume-fenced nn1 --yes", 1, "nn1 is not fenced")
	o.run("failover --to nn9", 2, "nn9")
	o.run("failover", 0, "nn3 is active", "cause: planned", "asked by: ", "promote ")
	o.requireActive("nn3")
	_, err := w.WaitAck(o.Node("nn3"), time.Now())
	o.must(err)
	w.Require(o.t, o.Node("nn3"))
}

func safeMode(o operator) {
	const leave, enter = 1, 2
	o.activate("nn1")
	set := func(action uint64) {
		o.must(o.call(o.t.Context(), o.Node("nn3"), "setSafeMode", wire.Message(nil).Uint(1, action).Bool(2, false)))
	}
	set(enter)
	o.run("failover --to nn3", 1, "safe mode", "nothing was changed")
	o.requireActive("nn1")
	o.run("failover --dry-run", 0, "to nn2") // Readiness outranks priority.
	o.await("status", 0, "nn3: is not fit to take over: it is in safe mode")
	set(leave)
}

func drain(o operator) {
	o.activate("nn3")
	o.run("drain nn3 --reason kernel", 0, "Failing over lab from nn3", "nn3 is drained")
	o.must(o.Node("nn3").WaitState(lab.Standby))
	o.run("failover --to nn3", 1, "nn3 is drained")
	o.run("status", 0, "nn3: drained by", "kernel")
	o.run("resume", 0, "was not paused", "nn3 is still drained")
	o.run("resume nn3", 0, "no longer drained")
	o.waitWhole()
	o.activate("nn3")
}

func catchUp(o operator) {
	const edits, worthCatchingUp = 40_000, 25_000
	active := o.activate("nn1")
	w := writer.StartTest(o.t, o.Cluster)
	o.must(w.Flood(active, edits))
	o.run("failover --to nn2", 0, "nn2 is active")
	var last failover.Transition
	for _, entry := range decode[admin.HistoryReport](o, "history").Nameservices[0].Entries {
		if entry.Result == failover.Promoted {
			last = entry.Transition
		}
	}
	if last.To != "nn2" || last.LastTxid-last.FirstTxid >= worthCatchingUp {
		o.t.Errorf("the backlog was replayed during the outage: %+v", last)
	}
	w.Require(o.t, o.Node("nn2"))
}

func apacheTarget(o operator) {
	o.activate("nn1")
	node := o.Node("nn2")
	o.must(node.SwapController(lab.Apache))
	o.await("status", 0, "apache", "nn2: could take over, under Apache's controller")
	o.run("drain nn2", 1, "Apache's controller")
	o.await("failover --to nn2", 0, "nn2 is active") // Apache's refuses until its first health check.
	o.requireActive("nn2")
	o.activate("nn1")
	o.must(node.SwapController(lab.Ours))
}

// rollback is paused, so that only haadmin can bring the former active back.
func rollback(o operator) {
	former, target := o.activate("nn1"), o.Node("nn2")
	w := writer.StartTest(o.t, o.Cluster)
	o.run("pause", 0)
	// Without its own directory a NameNode cannot begin a segment, and exits during its promotion.
	current := filepath.Join(target.NameDir, "current")
	o.must(os.Rename(current, current+".away"))
	o.run("failover --to nn2", 1, "nn2 did not take over", "nn1 is serving, as before")
	o.requireActive("nn1")
	_, err := w.WaitAck(former, time.Now())
	o.must(err)
	w.Require(o.t, former)
	entries := decode[admin.HistoryReport](o, "history").Nameservices[0].Entries
	if last := entries[len(entries)-1]; last.Result != failover.Promoted || last.To != "nn1" || last.By == "" ||
		!slices.ContainsFunc(entries, func(e status.Entry) bool { return e.Node == "nn2" && e.Result == failover.Blocked }) {
		o.t.Errorf("the history shows no failed promotion and return:\n%s", o.try("", "history").Stdout)
	}

	target.KillNameNode()
	o.must(os.RemoveAll(current))
	o.must(os.Rename(current+".away", current))
	o.must(target.StartNameNode())
	o.run("resume", 0, "is on again")
}
