//go:build integration

package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"zkfc/failover"
	"zkfc/internal/admin"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/writer"
)

func healthy(o operator) {
	o.run("status", 0, "is active", "could take over in about", "armed")
	o.await("doctor", 1, "0 critical", "ipc.client.rpc-timeout.ms</name><value>4000<")
	o.await("doctor --all --skip tuning,clients", 0, "OK mount", "OK zookeeper-acl", "OK dns", "OK clock", "OK guard", "OK peers", "OK edits")
	o.run("repair-breadcrumb", 0, "nothing was changed")
	o.run("edits verify "+o.Node("nn1").NameDir, 0)
}

func plantedFaults(o operator) {
	o.activate("nn1")
	node := o.Node("nn2")
	fencing := node.Conf()["dfs.ha.fencing.methods"]
	o.must(node.SetConf(lab.Conf{
		"ha.failover.never-promote.lab.nn2": "true", "ha.ntp.max-skew": "2s", "dfs.ha.fencing.methods": "shell(/no/such/fencer)",
	}))
	node.SkewClock(time.Minute)
	o.must(node.SwapController(lab.Ours))
	o.Node("nn3").KillController()
	o.await("doctor", 2, "CRITICAL clock (nn2)", "WARNING fencing (nn2)", "/no/such/fencer", "CRITICAL controller (nn3)",
		"CRITICAL standby", `ha.ntp.max-skew is "3s" on nn1, "2s" on nn2`)
	o.run("status", 0, "no standby could take over", "clock fail", "nn3: cannot take over: its controller is not running")
	if role := o.status().Node("nn3").RoleWord; role != lab.Standby {
		o.t.Errorf("without its controller nn3 is shown as %s", role)
	}
	o.run("failover", 1, "nn2: ha.failover.never-promote", "nn3: its controller is not running")
	o.run("drain nn1", 1, "was not drained")

	o.must(node.SetConf(lab.Conf{"ha.failover.never-promote.lab.nn2": "false", "ha.ntp.max-skew": "3s", "dfs.ha.fencing.methods": fencing}))
	node.SkewClock(0)
	o.must(node.SwapController(lab.Ours))
	o.must(o.Node("nn3").StartController(lab.Ours))
}

func stuckLockAndPause(o operator) {
	active := o.activate("nn1")
	// metaSave opens its file under the namesystem lock, and nobody reads this pipe. A write then queues all others behind it.
	o.must(syscall.Mkfifo(filepath.Join(o.logDir, "pipe"), 0o600))
	ctx, cancel := context.WithCancel(o.t.Context())
	defer cancel()
	w := writer.StartTest(o.t, o.Cluster)
	_, err := w.WaitAck(active, time.Now())
	o.must(err)
	go o.call(ctx, active, "metaSave", wire.Message(nil).Text(1, "pipe")) //nolint:errcheck // It never returns.
	o.await("status", 0, "nn1: its NameNode passes health checks, but its namesystem lock is stuck")
	o.await("doctor", 2, "CRITICAL namenode (nn1)", "jstack")

	o.run("pause --reason night", 0, "is paused until")
	active.KillNameNode()
	o.waitHeldOff("nn2", "nn3")
	o.run("status", 1, "NO ACTIVE, and automatic failover is PAUSED", "night")
	o.run("pause --for 2s", 0, "for 2s")
	o.must(o.Node("nn3").WaitState(lab.Active)) // It has priority over nn2.
	w.Require(o.t, o.Node("nn3"))
	o.must(active.StartNameNode())
}

// waitHeldOff waits until nothing but the pause keeps these nodes from taking over.
func (o operator) waitHeldOff(ids ...string) {
	o.t.Helper()
	o.wait("standbys held off by the pause", func() error {
		ns := o.status()
		for _, id := range ids {
			if report := ns.Node(id).Status; report == nil || report.Reason.Code != failover.CodePaused || len(ns.Actives) > 0 {
				return fmt.Errorf("%s: %+v", id, report)
			}
		}
		return nil
	})
}

func breadcrumbs(o operator) {
	moved := ha.ActiveNodeInfo{NameserviceID: "lab", NameNodeID: "nn1", Hostname: o.Node("nn1").IP, Port: o.freePort(), ZKFCPort: 8019}
	for explanation, crumb := range map[string][]byte{"is empty": {}, "is now configured at": moved.Marshal()} {
		active := o.activate("nn1")
		o.run("pause", 0)
		o.demote(active) // A serving node would mend the breadcrumb by itself.
		o.waitHeldOff("nn1", "nn2", "nn3")
		o.plantBreadcrumb(crumb)
		o.await("doctor", 2, "CRITICAL breadcrumb", explanation, "haadmin repair-breadcrumb")
		o.run("resume", 0)
		o.await("status", 1, "NO ACTIVE", explanation, "repair-breadcrumb")
		o.run("repair-breadcrumb", 0, "Removed the breadcrumb")
		o.waitWhole()
	}
}

func historySurvives(o operator) {
	lost := o.activate("nn3")
	lost.KillController()
	lost.KillNameNode()
	successor, err := o.WaitActive()
	o.must(err)
	o.await("history", 0, successor.ID+" took over from nn3", "nn3 took over from", "BLOCKED")
	o.run("failover --assume-fenced nn3", 1, "RISK", "not confirmed")
	o.requireActive(successor.ID)

	// A controller that stops saves what it has not saved yet.
	before := decode[admin.HistoryReport](o, "history").Nameservices[0]
	o.must(successor.Peers()[0].StopController())
	o.must(successor.StopController())
	after := decode[admin.HistoryReport](o, "history").Nameservices[0]
	for _, entry := range before.Entries {
		kept := slices.ContainsFunc(after.Entries, func(e status.Entry) bool { return e.Time.Equal(entry.Time) })
		if !kept && entry.Result == failover.Promoted {
			o.t.Errorf("lost from the history: %+v", entry)
		}
	}
	o.run("history -n 3", 0, "read from ZooKeeper")
	o.run("status", 0, successor.ID+" is active", "its controller is not running")
	o.run("pause", 1, "nothing was changed")
}
