// Package lab runs real, unmodified Hadoop clusters on one machine for tests,
// the demo and the benchmarks. Product code never imports it.
//
// A Cluster's methods that start or stop things are for one goroutine at a time.
package lab

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/ensemble"
	"zkfc/lab/hadoop"
	"zkfc/lab/kdc"
	"zkfc/lab/netsvc"
	"zkfc/lab/sandbox"
)

// Cluster is a running HDFS with everything around it.
type Cluster struct {
	Options Options // With the defaults filled in.
	Dir     string
	ConfDir string // For clients: it names no local NameNode.
	Dist    *hadoop.Dist

	Nodes        []*Node // Nameservice by nameservice.
	JournalNodes []*Daemon
	DataNodes    []*Daemon
	ZooKeeper    *ensemble.Ensemble
	DNS          []*netsvc.DNS
	NTP          []*netsvc.NTP

	// With Options.Kerberos:
	KDC         *kdc.KDC
	Keytab      string // Holds Superuser and every daemon's principals.
	TicketCache string // Superuser's.

	network   *sandbox.Network // Nil unless isolated.
	base      Conf             // The lab's own properties.
	overrides Conf
	formatted map[string]bool // Nameservices whose znode exists.
	cleanups  []func()
}

// Start builds a cluster. If any controller runs, it returns once each
// nameservice has an active; otherwise once every NameNode is standby.
func Start(o Options) (*Cluster, error) {
	if err := o.complete(); err != nil {
		return nil, err
	}
	c := &Cluster{Options: o, base: Conf{}, overrides: Conf{}, formatted: map[string]bool{}}
	maps.Copy(c.overrides, o.Conf)
	for _, step := range []func() error{
		c.makeDir, c.fetch, c.makeNetwork, c.plan, c.startNameAndTime, c.writeStorage, c.makeHosts,
		c.launchZooKeeper, c.startKerberos, c.describe, c.prepare, c.startHadoop, c.startControllers,
	} {
		if err := step(); err != nil {
			err = fmt.Errorf("%w\n%s", err, c.LogTails())
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Close ends every process of the cluster.
func (c *Cluster) Close() {
	for _, n := range c.Nodes {
		_ = n.Unpause() // Or the kills would wait for ever.
		n.KillController()
		n.KillNameNode()
	}
	for _, d := range slices.Concat(c.DataNodes, c.JournalNodes) {
		d.Kill()
	}
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
	c.cleanups = nil
}

func (c *Cluster) onClose(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

func (c *Cluster) makeDir() (err error) {
	if c.Options.Dir != "" {
		c.Dir, err = filepath.Abs(c.Options.Dir)
	} else if c.Dir, err = os.MkdirTemp("", "zkfc-lab-"); err == nil {
		c.onClose(func() { _ = os.RemoveAll(c.Dir) })
	}
	if err != nil {
		return err
	}
	c.ConfDir = filepath.Join(c.Dir, "conf")
	return os.MkdirAll(c.ConfDir, 0o755)
}

func (c *Cluster) fetch() error {
	dist, err := hadoop.Fetch(c.Options.Version)
	if err != nil {
		return err
	}
	c.Dist = dist.WithFlags(c.Options.JVMFlags...)
	c.Dist.StockJVM = c.Options.StockJVMs
	return nil
}

func (c *Cluster) launchZooKeeper() (err error) {
	o := c.Options.ZooKeeper
	o.Dir, o.Host = c.Dir, c.ip(zooKeeperHost)
	if o.Dist, err = hadoop.Fetch(c.Options.Version); err != nil {
		return err
	}
	if c.ZooKeeper, err = ensemble.Launch(o); err == nil {
		c.onClose(c.ZooKeeper.Close)
	}
	return err
}

func (c *Cluster) prepare() error {
	if c.Options.Prepare == nil {
		return nil
	}
	return c.Options.Prepare(c)
}

// startHadoop launches everything before it waits for anything.
func (c *Cluster) startHadoop() error {
	for _, d := range c.JournalNodes {
		if err := d.launch(); err != nil {
			return err
		}
	}
	nodes := c.Nodes
	if c.Options.NoNameNodes {
		nodes = nil
	}
	for _, n := range nodes {
		if err := n.LaunchNameNode(); err != nil {
			return err
		}
	}
	if err := c.ZooKeeper.WaitServing(); err != nil {
		return err
	}
	for _, n := range c.Nodes {
		if err := n.formatZK(c.firstController(n)); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		if err := n.WaitNameNode(); err != nil {
			return err
		}
		if n.Observer {
			observe := n.HAAdmin(Apache, "y\n", "-ns", n.Nameservice, "-transitionToObserver", "--forcemanual", n.ID)
			if observe.Err != nil {
				return observe.Err
			}
		}
	}
	for _, d := range slices.Concat(c.JournalNodes, c.DataNodes) {
		if err := d.Start(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) firstController(n *Node) Controller {
	return cmp.Or(c.Options.Controllers[n.Name], c.Options.Controller)
}

func (c *Cluster) startControllers() error {
	for _, n := range c.Nodes {
		if err := n.launchController(c.firstController(n)); err != nil {
			return err
		}
	}
	if c.Options.NoWait {
		return nil
	}
	for _, n := range c.Nodes {
		if err := n.waitController(); err != nil {
			return err
		}
	}
	for nameservice := range c.formatted {
		if _, err := c.WaitActiveIn(nameservice); err != nil {
			return err
		}
	}
	return nil
}

// Node returns the node of that Name, or nil.
func (c *Cluster) Node(name string) *Node {
	for _, n := range c.Nodes {
		if n.Name == name {
			return n
		}
	}
	return nil
}

// NodesIn lists one nameservice's nodes.
func (c *Cluster) NodesIn(nameservice string) []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n.Nameservice != nameservice })
}

// Nameservice is the first nameservice.
func (c *Cluster) Nameservice() string { return c.Options.Nameservices[0] }

// SharedDir is a nameservice's shared edits directory, as the lab sees it: this
// path never hangs for the caller.
func (c *Cluster) SharedDir(nameservice string) string {
	return filepath.Join(c.Dir, "shared", nameservice)
}

// WaitActive is WaitActiveIn the first nameservice.
func (c *Cluster) WaitActive() (*Node, error) { return c.WaitActiveIn(c.Nameservice()) }

// WaitActiveIn waits until exactly one NameNode answers that it is active.
// Those that are dead, suspended or cut off from clients are not counted.
func (c *Cluster) WaitActiveIn(nameservice string) (*Node, error) {
	var actives []*Node
	err := proc.WaitFor("exactly one active in "+nameservice, proc.Patience, func() error {
		actives = nil
		var seen []string
		for _, n := range c.NodesIn(nameservice) {
			state, err := n.State()
			switch {
			case err != nil && n.reachable():
				return err
			case err != nil:
				state = err.Error()
			case state == Active:
				actives = append(actives, n)
			}
			seen = append(seen, n.Name+": "+state)
		}
		if len(actives) != 1 {
			return fmt.Errorf("%s", strings.Join(seen, "; "))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return actives[0], nil
}

// LogTails returns the end of each controller's and NameNode's log.
func (c *Cluster) LogTails() string {
	var text strings.Builder
	for _, n := range c.Nodes {
		fmt.Fprintf(&text, "--- %s controller\n%s\n--- %s NameNode\n%s\n",
			n.Name, proc.Tail(n.ControllerLogPath(), 40), n.Name, proc.Tail(n.NameNodeLogPath(), 15))
	}
	return text.String()
}
