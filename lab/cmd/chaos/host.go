package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/internal/testkit/freezer"
	"zkfc/internal/testkit/sysfault"
	"zkfc/lab"
)

// hostFaults hit the guard and the daemon's system calls, which the simulator does not run.
// They make sense only for our controller. random chooses their details.
func hostFaults(random *rand.Rand) []fault {
	cutPeers := cut(lab.Peers)
	killDaemon := signalOne((*lab.Node).DaemonPid, syscall.SIGKILL)
	diskAnswers := new(chan struct{})
	faults := []fault{
		{name: "stop-all-and-cut", weight: 3, inject: both(cut(lab.ZooKeeper|lab.Peers), both(freezeNameNode, signalAll(syscall.SIGSTOP))),
			undo: continueInAnyOrder(random)},
		{name: "cut-off-then-sigcont", weight: 2, inject: cut(lab.Everything &^ lab.Clients), undo: both(mend(lab.SharedEdits), continueNameNode)},
		{name: "kill-controller-then-sigcont", weight: 2, inject: both(cutPeers, signalAll(syscall.SIGKILL)), undo: continueNameNode},
		{name: "slow-execve", weight: 2, inject: both(cutPeers, both(holdExecve(diskAnswers), killDaemon)),
			undo: both(continueNameNode, func(*lab.Cluster, *lab.Node) error { close(*diskAnswers); return nil })},
		{name: "kill-daemon-out-of-descriptors", weight: 2, inject: both(cutPeers, both(hideNameNode, killDaemon))},
		{name: "kill-daemon-with-broken-xml", weight: 2, inject: both(breakXML, killDaemon), undo: rewriteXML},
		{name: "kill-daemon-in-takeover", weight: 2, inject: killSuccessorsDaemon(random)},
		{name: "failing-calls", weight: 4, inject: failCalls(random)},
		{name: "failing-calls-and-cut", weight: 2, inject: both(failCalls(random), cut(lab.ZooKeeper|lab.Peers))},
		lateRename(),
	}
	for _, hierarchy := range usableFreezers() {
		suffix := fmt.Sprintf("-v%d", hierarchy.Version)
		faults = append(faults,
			fault{name: "pause-controller" + suffix, weight: 2, inject: both(cutPeers, pause(hierarchy, false)), undo: both(continueNameNode, unpause)},
			fault{name: "pause-all" + suffix, weight: 2, inject: both(cutPeers, pause(hierarchy, true)), undo: unpause})
	}
	for i := range faults {
		faults[i].oursOnly = true
	}
	return faults
}

var usableFreezers = sync.OnceValue(func() (usable []freezer.Hierarchy) {
	hierarchies, err := freezer.Mounted()
	for _, hierarchy := range hierarchies {
		group, failure := hierarchy.Freeze()
		if failure = errors.Join(failure, group.Thaw()); failure == nil {
			usable = append(usable, hierarchy)
		}
		err = errors.Join(err, failure)
	}
	if err != nil {
		fmt.Println("Some pause-* faults are left out:", err)
	}
	return usable
})

func pause(hierarchy freezer.Hierarchy, withNameNode bool) action {
	return func(_ *lab.Cluster, n *lab.Node) error { return n.PauseController(hierarchy, withNameNode) }
}

func unpause(_ *lab.Cluster, n *lab.Node) error { return n.Unpause() }

func mend(links lab.Links) action {
	return func(_ *lab.Cluster, n *lab.Node) error { return n.Mend(links) }
}

func continueNameNode(_ *lab.Cluster, n *lab.Node) error { return n.ContinueNameNode() }

func continueInAnyOrder(random *rand.Rand) action {
	return func(_ *lab.Cluster, n *lab.Node) error {
		pids := []int{n.NameNodePid(), n.GuardPid(), n.DaemonPid()}
		for _, i := range random.Perm(len(pids)) {
			if pids[i] != 0 {
				_ = syscall.Kill(pids[i], syscall.SIGCONT) // It may just have ended.
			}
			time.Sleep(50 * time.Millisecond)
		}
		return nil
	}
}

func holdExecve(diskAnswers *chan struct{}) action {
	return func(_ *lab.Cluster, n *lab.Node) error {
		answers := make(chan struct{})
		*diskAnswers = answers
		n.SetCallPolicy(func(call sysfault.Call) sysfault.Fault {
			if call.Number == unix.SYS_EXECVE {
				return sysfault.Fault{Until: answers}
			}
			return sysfault.Fault{}
		})
		return nil
	}
}

// hideNameNode leaves daemons no descriptor for the NameNode's process.
func hideNameNode(_ *lab.Cluster, n *lab.Node) error {
	n.SetCallPolicy(lab.NoDescriptorFor(n.NameNodePid()))
	return nil
}

func failCalls(random *rand.Rand) action {
	return func(_ *lab.Cluster, n *lab.Node) error {
		odds := []float64{0.01, 0.1, 0.5}[random.IntN(3)]
		n.SetCallPolicy(sysfault.Random(random.Uint64(), odds, 20*time.Millisecond, unix.EMFILE, unix.ENOMEM, unix.EIO))
		return nil
	}
}

// killSuccessorsDaemon kills a NameNode, and then its peer's daemon at one of that controller's next system calls.
func killSuccessorsDaemon(random *rand.Rand) action {
	return func(_ *lab.Cluster, n *lab.Node) error {
		peer, callsLeft := n.Peer(), 1+random.IntN(200)
		daemon := peer.DaemonPid()
		peer.SetCallPolicy(func(sysfault.Call) sysfault.Fault {
			if callsLeft--; callsLeft == 0 && daemon != 0 {
				_ = syscall.Kill(daemon, syscall.SIGKILL)
			}
			return sysfault.Fault{}
		})
		n.KillNameNode()
		return nil
	}
}

func breakXML(_ *lab.Cluster, n *lab.Node) error {
	return os.WriteFile(filepath.Join(n.ConfDir, "hdfs-site.xml"), []byte("<configuration><property>"), 0o644)
}

func rewriteXML(_ *lab.Cluster, n *lab.Node) error { return n.SetConf(nil) }
