package main

import (
	"errors"
	"math/rand/v2"
	"os"
	"syscall"

	"zkfc/lab"
)

// fault is one way to hurt a cluster. Links are mended, and dead processes
// restarted, after every fault; undo is for whatever else it needs.
type fault struct {
	name     string
	weight   int  // Lower for faults that cost a JVM's start.
	oursOnly bool // It makes no sense for Apache's controller.
	inject   action
	undo     action
}

type action func(c *lab.Cluster, target *lab.Node) error

var faults = []fault{
	{name: "kill-namenode", weight: 3, inject: killNameNode},
	{name: "freeze-namenode", weight: 2, inject: freezeNameNode, undo: continueNameNode},
	{name: "lose-host", weight: 3, inject: func(_ *lab.Cluster, n *lab.Node) error { return n.LoseHost() }},
	{name: "cut-zookeeper", weight: 4, inject: cut(lab.ZooKeeper)},
	{name: "cut-peers", weight: 2, inject: cut(lab.Peers)},
	{name: "cut-zookeeper-and-peers", weight: 8, inject: cut(lab.ZooKeeper | lab.Peers)},
	{name: "cut-all-but-clients", weight: 3, inject: cut(lab.Everything &^ lab.Clients)},
	{name: "cut-everything", weight: 2, inject: cut(lab.Everything)},
	{name: "cut-dns-and-ntp", weight: 1, inject: cut(lab.Services)},
	{name: "cut-zookeeper-from-all", weight: 3, inject: onAll(cut(lab.ZooKeeper))},
	{name: "hang-shared", weight: 3, inject: cut(lab.SharedEdits)},
	{name: "hang-shared-for-all", weight: 3, inject: onAll(cut(lab.SharedEdits))},
	{name: "planned-failover", weight: 4, inject: plannedFailover},
	{name: "stop-controller", weight: 3, inject: func(_ *lab.Cluster, n *lab.Node) error { return n.StopController() }},
	{name: "kill-controller", weight: 3, inject: signalAll(syscall.SIGKILL)},
	{name: "freeze-controller", weight: 2, inject: signalAll(syscall.SIGSTOP), undo: signalAll(syscall.SIGCONT)},
	{name: "kill-controller-and-cut", weight: 2, inject: both(cut(lab.ZooKeeper|lab.Peers), signalAll(syscall.SIGKILL))},
	{name: "freeze-controller-and-cut", weight: 2, inject: both(cut(lab.ZooKeeper|lab.Peers), signalAll(syscall.SIGSTOP)), undo: signalAll(syscall.SIGCONT)},
	{name: "kill-daemon", weight: 3, oursOnly: true, inject: signalOne((*lab.Node).DaemonPid, syscall.SIGKILL)},
	{name: "freeze-daemon", weight: 2, oursOnly: true, inject: signalOne((*lab.Node).DaemonPid, syscall.SIGSTOP), undo: signalAll(syscall.SIGCONT)},
	{name: "kill-guard", weight: 3, oursOnly: true, inject: signalOne((*lab.Node).GuardPid, syscall.SIGKILL)},
	{name: "freeze-zookeeper-leader", weight: 2, inject: freezeLeader, undo: thawZooKeeper},
	{name: "kill-zookeeper-leader", weight: 2, inject: killLeader},
	{name: "wipe-zookeeper", weight: 1, oursOnly: true, inject: func(c *lab.Cluster, _ *lab.Node) error { return c.ZooKeeper.Wipe() }},
}

func pick(random *rand.Rand, from []fault) fault {
	var urn []int
	for i, f := range from {
		for range f.weight {
			urn = append(urn, i)
		}
	}
	return from[urn[random.IntN(len(urn))]]
}

func both(first, second action) action {
	return func(c *lab.Cluster, n *lab.Node) error { return errors.Join(first(c, n), second(c, n)) }
}

func onAll(each action) action {
	return func(c *lab.Cluster, _ *lab.Node) (err error) {
		for _, n := range c.Nodes {
			err = errors.Join(err, each(c, n))
		}
		return err
	}
}

func cut(links lab.Links) action {
	return func(_ *lab.Cluster, n *lab.Node) error { return n.Cut(links) }
}

func killNameNode(_ *lab.Cluster, n *lab.Node) error {
	n.KillNameNode()
	return nil
}

func freezeNameNode(_ *lab.Cluster, n *lab.Node) error { return n.FreezeNameNode() }

func signalAll(sig syscall.Signal) action {
	return func(_ *lab.Cluster, n *lab.Node) error {
		if err := n.SignalController(sig); !errors.Is(err, os.ErrProcessDone) {
			return err
		}
		return nil
	}
}

func signalOne(pidOf func(*lab.Node) int, sig syscall.Signal) action {
	return func(_ *lab.Cluster, n *lab.Node) error {
		pid := pidOf(n)
		if pid == 0 {
			return errors.New("the process is not running")
		}
		return syscall.Kill(pid, sig)
	}
}

// plannedFailover goes from the target. It may be refused; it may lose nothing.
func plannedFailover(c *lab.Cluster, n *lab.Node) error {
	if r := c.HAAdmin(c.Options.Controller, "", "-failover", n.ID, n.Peer().ID); r.ExitCode < 0 {
		return r.Err
	}
	return nil
}

func freezeLeader(c *lab.Cluster, _ *lab.Node) error {
	leader, err := c.ZooKeeper.Leader()
	if err != nil {
		return err
	}
	return leader.Freeze()
}

func thawZooKeeper(c *lab.Cluster, _ *lab.Node) (err error) {
	for _, s := range c.ZooKeeper.Servers {
		err = errors.Join(err, s.Thaw())
	}
	return err
}

func killLeader(c *lab.Cluster, _ *lab.Node) error {
	leader, err := c.ZooKeeper.Leader()
	if err == nil {
		leader.Stop()
	}
	return err
}
