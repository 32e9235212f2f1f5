package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"zkfc/internal/testkit/freezer"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/testkit/sysfault"
	"zkfc/lab/hadoop"
	"zkfc/lab/hangfs"
	"zkfc/lab/netsvc"
	"zkfc/lab/sandbox"
)

// The HA states that Node.State returns.
const (
	Active   = "active"
	Standby  = "standby"
	Observer = "observer"
)

// Node is one NameNode's host: the NameNode and its controller.
type Node struct {
	Name        string // ID in the first nameservice, else nameservice-ID.
	Nameservice string
	ID          string
	Observer    bool // Start made it one; a restarted NameNode is standby.

	IP       string
	HostName string // Its record in the lab's DNS, with Options.HostNames.
	Host     string // What the configuration calls it: IP, or HostName with Options.HostNames.

	// The addresses are IP:port.
	RPCAddr      string
	ServiceAddr  string // RPCAddr unless Options.ServicePort.
	LifelineAddr string // Empty unless Options.LifelinePort.
	HTTPAddr     string // The NameNode's.
	ZKFCAddr     string
	StatusAddr   string // Our controller's ha.http.address.

	Dir       string
	ConfDir   string
	NameDir   string
	SharedDir string // Empty with JournalNodes.

	cluster   *Cluster
	overrides Conf
	relays    []*netsvc.Relay
	host      *sandbox.Host // Nil unless isolated.
	shared    *hangfs.Mount // Nil unless Options.HangableShared.
	cut       Links

	nameNode       *proc.Process
	nameNodeStarts int
	controller     *proc.Process
	controllerKind Controller
	callPolicy     atomic.Pointer[sysfault.Policy]
	paused         *freezer.Group
	nameNodePaused bool
}

func (n *Node) String() string { return n.Name }

// Peers lists the other nodes of the nameservice.
func (n *Node) Peers() []*Node {
	var peers []*Node
	for _, other := range n.cluster.NodesIn(n.Nameservice) {
		if other != n {
			peers = append(peers, other)
		}
	}
	return peers
}

// Peer is the first of Peers: in a pair, the other node.
func (n *Node) Peer() *Node { return n.Peers()[0] }

// StartNameNode starts the NameNode unless it is running, and waits until it serves.
func (n *Node) StartNameNode() error {
	if err := n.LaunchNameNode(); err != nil {
		return err
	}
	return n.WaitNameNode()
}

// LaunchNameNode is StartNameNode without the wait.
func (n *Node) LaunchNameNode() (err error) {
	if n.NameNodeRunning() {
		return nil
	}
	c := n.cluster
	n.nameNodeStarts++
	n.nameNode, err = proc.Start(n.OnHost(c.Java(c.Dist.WithFlags(c.Options.NameNodeFlags...), n.ConfDir, hadoop.NameNode)), n.NameNodeLogPath())
	return err
}

// WaitNameNode waits until a launched NameNode has left its start-up.
func (n *Node) WaitNameNode() error {
	return n.nameNode.WaitReady("the NameNode "+n.Name, func() error {
		if err := proc.Listening(n.RPCAddr)(); err != nil {
			return err // Cheaper to ask than JMX, while the JVM is busy starting.
		}
		state, err := n.State()
		if err == nil && state == "initializing" {
			return errors.New("it is initializing")
		}
		return err
	})
}

// KillNameNode sends SIGKILL and waits for the exit.
func (n *Node) KillNameNode() { n.nameNode.Kill() }

// SignalNameNode sends a signal and does not wait.
func (n *Node) SignalNameNode(sig syscall.Signal) error {
	if !n.NameNodeRunning() {
		return fmt.Errorf("the NameNode %s is not running", n.Name)
	}
	return n.nameNode.Signal(sig)
}

// FreezeNameNode sends SIGSTOP.
func (n *Node) FreezeNameNode() error { return n.SignalNameNode(syscall.SIGSTOP) }

// ThawNameNode sends SIGCONT, whoever stopped the NameNode.
func (n *Node) ThawNameNode() error { return n.SignalNameNode(syscall.SIGCONT) }

// NameNodeRunning reports whether the process exists, suspended or not.
func (n *Node) NameNodeRunning() bool { return n.nameNode.Running() }

// NameNodeSuspended reports whether the process is stopped by a signal.
func (n *Node) NameNodeSuspended() bool {
	stat, err := proc.ReadStat(n.NameNodePid())
	return err == nil && stat.State == 'T'
}

// NameNodePid is 0 unless the NameNode is running.
func (n *Node) NameNodePid() int {
	if !n.NameNodeRunning() {
		return 0
	}
	return n.nameNode.Pid()
}

// Restarts counts the NameNode's starts after the first.
func (n *Node) Restarts() int { return n.nameNodeStarts - 1 }

// reachable reports whether the NameNode should answer the lab.
func (n *Node) reachable() bool {
	return n.NameNodeRunning() && !n.NameNodeSuspended() && !n.nameNodePaused && n.cut&Clients == 0
}

// State asks the NameNode itself for its HA state. The answer waits for a
// transition to end.
func (n *Node) State() (string, error) {
	if !n.reachable() {
		return "", fmt.Errorf("the NameNode %s is dead, suspended or cut off", n.Name)
	}
	var state string
	err := n.JMX("NameNodeStatus", "State", &state)
	return state, err
}

// WaitState waits until State gives want.
func (n *Node) WaitState(want string) error {
	return proc.WaitFor(n.Name+" to be "+want, proc.Patience, func() error {
		state, err := n.State()
		if err == nil && state != want {
			return errors.New("it is " + state)
		}
		return err
	})
}

// SkewClock makes the node's clock look ahead of its NTP servers by d.
func (n *Node) SkewClock(d time.Duration) {
	for _, relay := range n.relays {
		relay.SetOffset(-d)
	}
}

// NameNodeLogPath is the log of all the NameNode's runs.
func (n *Node) NameNodeLogPath() string { return filepath.Join(n.Dir, "namenode.log") }

// ControllerLogPath is the log of all the node's controllers.
func (n *Node) ControllerLogPath() string { return filepath.Join(n.Dir, "controller.log") }

// NameNodeLog returns the whole of NameNodeLogPath.
func (n *Node) NameNodeLog() string { return readLog(n.NameNodeLogPath()) }

// ControllerLog returns the whole of ControllerLogPath.
func (n *Node) ControllerLog() string { return readLog(n.ControllerLogPath()) }

func readLog(path string) string {
	data, _ := os.ReadFile(path) // What never ran has logged nothing.
	return string(data)
}
