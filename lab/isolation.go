package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
	"zkfc/lab/hangfs"
	"zkfc/lab/sandbox"
)

// Links is a set of things that a node can be cut off from.
type Links int

// The links.
const (
	ZooKeeper   Links = 1 << iota
	Peers             // The other nodes.
	Clients           // The lab itself, and programs not run on a node.
	Services          // DNS, NTP, the KDC, JournalNodes and DataNodes.
	SharedEdits       // The shared directory hangs. Needs Options.HangableShared.

	Network    = ZooKeeper | Peers | Clients | Services
	Everything = Network | SharedEdits
)

const resolvConf = "/etc/resolv.conf"

// EnterSandbox must come first in the TestMain or main of a program that uses
// Options.Isolated. It runs the program again with a network and mounts of its
// own, and returns only in that second run.
func EnterSandbox() {
	_, err := hadoop.Fetch("") // Maven Central cannot be reached from inside.
	if err == nil {
		err = sandbox.Enter()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func (c *Cluster) makeNetwork() (err error) {
	if !c.Options.Isolated {
		return nil
	}
	if c.network, err = sandbox.NewNetwork(zooKeeperHost, servicesHost, secondDNSHost); err != nil {
		return err
	}
	c.onClose(c.network.Close)
	path := filepath.Join(c.Dir, "resolv.conf")
	text := fmt.Sprintf("nameserver %s\nnameserver %s\noptions timeout:1\n", c.ip(servicesHost), c.ip(secondDNSHost))
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		return err
	}
	if err := syscall.Mount(path, resolvConf, "", syscall.MS_BIND, ""); err != nil {
		return fmt.Errorf("covering %s in the sandbox: %w", resolvConf, err)
	}
	c.onClose(func() { _ = syscall.Unmount(resolvConf, syscall.MNT_DETACH) })
	return nil
}

func (c *Cluster) makeHosts() error {
	if c.network == nil {
		return nil
	}
	for i, n := range c.Nodes {
		if err := n.makeHost(firstNodeHost + i); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) makeHost(last int) (err error) {
	c := n.cluster
	if !c.Options.HangableShared {
		n.host, err = c.network.AddHost(last)
		return err
	}
	point := filepath.Join(n.Dir, "mount")
	if err := os.Mkdir(point, 0o755); err != nil {
		return err
	}
	if n.shared, err = hangfs.New(n.SharedDir, point); err != nil {
		return err
	}
	c.onClose(n.shared.Close)
	if n.host, err = c.network.AddHost(last); err != nil {
		return err
	}
	return n.Run("mount", "--bind", point, n.SharedDir).Err
}

// OnHost returns cmd made to run in the node's namespaces, if it has any.
func (n *Node) OnHost(cmd *exec.Cmd) *exec.Cmd {
	if n.host == nil {
		return cmd
	}
	return n.host.Wrap(cmd)
}

// Run runs a program in an isolated node's namespaces, so that a mount, say,
// affects that node alone.
func (n *Node) Run(program string, args ...string) Result {
	if n.host == nil {
		return Result{ExitCode: -1, Err: errNotIsolated}
	}
	return proc.Run(n.host.Wrap(exec.Command(program, args...)), "")
}

var errNotIsolated = errors.New("the cluster was not started with Options.Isolated")

// Cut silently severs these links, on top of those already cut.
func (n *Node) Cut(links Links) error { return n.setCut(n.cut | links) }

// Mend restores these links.
func (n *Node) Mend(links Links) error { return n.setCut(n.cut &^ links) }

// Heal restores all the node's links.
func (n *Node) Heal() error { return n.setCut(0) }

func (n *Node) setCut(cut Links) error {
	if n.host == nil {
		return errNotIsolated
	}
	if cut&SharedEdits != 0 && n.SharedDir != "" && n.shared == nil {
		return errors.New("the shared directory cannot hang without Options.HangableShared")
	}
	if (cut^n.cut)&Network != 0 {
		if err := n.host.Block(n.addressesBehind(cut)...); err != nil {
			return err
		}
	}
	n.cut = cut
	if n.shared != nil && cut&SharedEdits != 0 {
		n.shared.Hang()
	} else if n.shared != nil {
		n.shared.Resume()
	}
	return nil
}

func (n *Node) addressesBehind(links Links) []string {
	c := n.cluster
	var ips []string
	if links&ZooKeeper != 0 {
		ips = append(ips, c.ip(zooKeeperHost))
	}
	if links&Clients != 0 {
		ips = append(ips, c.network.Gateway())
	}
	if links&Services != 0 {
		ips = append(ips, c.ip(servicesHost), c.ip(secondDNSHost))
	}
	for _, other := range c.Nodes {
		if links&Peers != 0 && other != n {
			ips = append(ips, other.IP)
		}
	}
	return ips
}

// LoseHost is a power cut: the node falls silent, then its processes die unheard.
func (n *Node) LoseHost() error {
	if err := n.Cut(Network); err != nil {
		return err
	}
	// Both stop before either dies, or the controller could report the death in
	// the shared directory.
	_ = n.SignalController(syscall.SIGSTOP)
	_ = n.FreezeNameNode()
	n.KillController()
	n.KillNameNode()
	return nil
}

// RestoreHost heals the node and starts whichever of its NameNode and a
// controller of that kind is not running.
func (n *Node) RestoreHost(kind Controller) error {
	if err := n.Heal(); err != nil {
		return err
	}
	if err := n.StartNameNode(); err != nil || n.ControllerRunning() {
		return err
	}
	return n.StartController(kind)
}
