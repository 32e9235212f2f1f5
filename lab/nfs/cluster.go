// Package nfs runs a pair of NameNodes, each under our controller, on kernel NFS
// clients against a kernel NFS server. The three kernels are User-Mode Linux
// guests, so it takes root but neither KVM nor NFS in this machine's kernel.
// ZooKeeper, DNS, NTP and the clients run outside the guests, in the lab's sandbox.
package nfs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"zkfc/lab"
	"zkfc/lab/ensemble"
	"zkfc/lab/hadoop"
	"zkfc/lab/netsvc"
	"zkfc/lab/sandbox"
)

// Version is a version of the NFS protocol.
type Version string

// The versions.
const (
	V3  Version = "3"
	V42 Version = "4.2"
)

// The last bytes of the cluster's addresses.
const (
	zooKeeperHost = 2
	servicesHost  = 3
	controlHost   = 4 // Where the guests' orders come from.
	serverHost    = 10
	firstNodeHost = 11
)

// Cluster is a running pair with everything around it.
type Cluster struct {
	Version Version
	Dir     string
	Server  Server
	Nodes   []*Node
	// Remote is the cluster as the lab's writer knows it: the nodes' Remote and no more.
	Remote *lab.Cluster

	conf      lab.Conf
	dist      *hadoop.Dist
	empty     hadoop.Formatted
	network   *sandbox.Network
	zooKeeper *ensemble.Ensemble
	cleanups  []func()
}

// Enter must come first in TestMain. In a guest it takes the lab's orders for
// good. Elsewhere it exits, saying why, if no guest could run, or else is lab.EnterSandbox.
func Enter() {
	var err error
	if ip := os.Getenv(agentVar); ip != "" {
		err = serveAgent(ip)
	} else {
		err = checkMachine()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab/nfs:", err)
		os.Exit(1)
	}
	lab.EnterSandbox()
}

func checkMachine() error {
	if os.Geteuid() != 0 {
		return errors.New("the NFS guests need root")
	}
	for _, program := range []string{kernel, "rpc.nfsd", "rpcbind", "mount.nfs", "modprobe", "mkfs.ext4", "ip", "nft", "gcc"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w; make test-nfs installs it", err)
		}
	}
	tun, err := os.OpenFile("/dev/net/tun", os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("the NFS guests need tap devices: %w", err)
	}
	return tun.Close()
}

// Start builds a cluster in dir, an empty directory, with conf over the lab's own
// properties. It returns once both NameNodes serve and their controllers are started.
func Start(dir string, version Version, conf lab.Conf) (*Cluster, error) {
	c := &Cluster{Version: version, Dir: dir, conf: lab.Conf{}, Remote: &lab.Cluster{}}
	c.Remote.Options.Nameservices = []string{lab.DefaultNameservice}
	configure := func() error { return c.configure(conf) }
	for _, step := range []func() error{c.fetch, c.buildStillClock, c.makeGuests, c.startServices, configure, c.startGuests} {
		if err := step(); err != nil {
			err = fmt.Errorf("%w\n%s", err, c.Remote.LogTails())
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Close ends every process of the cluster. The logs stay in Dir.
func (c *Cluster) Close() {
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
	c.cleanups = nil
}

func (c *Cluster) onClose(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

func (c *Cluster) fetch() (err error) {
	if c.dist, err = hadoop.Fetch(""); err == nil {
		c.empty, err = c.dist.Format(0)
	}
	return err
}

// ramDir holds the guests' memory and disks.
func (c *Cluster) ramDir() string { return filepath.Join(c.Dir, "ram") }

func (c *Cluster) makeGuests() (err error) {
	if c.network, err = sandbox.NewNetwork(zooKeeperHost, servicesHost, controlHost); err != nil {
		return err
	}
	if err := os.Mkdir(c.ramDir(), 0o700); err != nil {
		return err
	}
	if err := syscall.Mount("tmpfs", c.ramDir(), "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mounting a tmpfs on %s: %w", c.ramDir(), err)
	}
	c.onClose(func() { _ = syscall.Unmount(c.ramDir(), syscall.MNT_DETACH) })
	c.onClose(c.network.Close)
	if c.Server.Guest, err = c.newGuest("server", serverHost, "256M"); err != nil {
		return err
	}
	for i, name := range []string{"nn1", "nn2"} {
		n, err := c.newNode(name, firstNodeHost+i)
		if err != nil {
			return err
		}
		c.Nodes, c.Remote.Nodes = append(c.Nodes, n), append(c.Remote.Nodes, n.Remote)
	}
	return nil
}

func (c *Cluster) startServices() (err error) {
	if c.zooKeeper, err = ensemble.Launch(ensemble.Options{Dir: c.ramDir(), Dist: c.dist, Host: c.network.IP(zooKeeperHost)}); err != nil {
		return err
	}
	c.onClose(c.zooKeeper.Close)
	place := func(name string, port uint16) netsvc.Options {
		return netsvc.Options{Dir: filepath.Join(c.Dir, name), Addr: netip.AddrPortFrom(netip.MustParseAddr(c.network.IP(servicesHost)), port)}
	}
	records := map[string]string{}
	for _, n := range c.Nodes {
		records[n.Name] = n.IP
	}
	dns, err := netsvc.StartDNS(context.Background(), place("dns", 53), records)
	if err != nil {
		return err
	}
	c.onClose(dns.Stop)
	ntp, err := netsvc.StartNTP(context.Background(), place("ntp", 123))
	if err != nil {
		return err
	}
	c.onClose(ntp.Stop)
	c.conf["ha.zookeeper.quorum"], c.conf["ha.dns.servers"], c.conf["ha.ntp.servers"] = c.zooKeeper.Quorum(), dns.Addr(), ntp.Addr()
	return nil
}

// configure hands each node its XML files and the controller.
func (c *Cluster) configure(overrides lab.Conf) error {
	var ids []string
	for _, n := range c.Remote.Nodes {
		ids = append(ids, n.ID)
		c.conf[n.Key("dfs.namenode.rpc-address")] = n.RPCAddr
		c.conf[n.Key("dfs.namenode.http-address")] = n.HTTPAddr
	}
	maps.Copy(c.conf, lab.Conf{
		"fs.defaultFS":     "hdfs://" + lab.DefaultNameservice,
		"dfs.nameservices": lab.DefaultNameservice,
		"dfs.ha.namenodes." + lab.DefaultNameservice: strings.Join(ids, ","),
		"dfs.ha.automatic-failover.enabled":          "true",
		"dfs.ha.fencing.methods":                     "shell(/bin/true)",
		"dfs.namenode.shared.edits.dir":              "file://" + SharedDir,
		"dfs.namenode.name.dir":                      "file://" + nameDir,
		"hadoop.tmp.dir":                             tempDir,
		"dfs.permissions.superusergroup":             "root", // The clients'.
	})
	maps.Copy(c.conf, overrides)
	path, err := lab.Binary("zkfc")
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, n := range c.Nodes {
		c.conf["dfs.ha.namenode.id"] = n.Name
		if err := errors.Join(
			lab.WriteConfDir(n.Remote.ConfDir, c.conf),
			os.WriteFile(filepath.Join(n.Dir, "zkfc"), binary, 0o755),
		); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) startGuests() error {
	if err := c.Server.start(); err != nil {
		return err
	}
	var nodes errgroup.Group
	for _, n := range c.Nodes {
		nodes.Go(func() error {
			if err := n.bootAndMount(); err != nil {
				return err
			}
			return n.StartNameNode()
		})
	}
	if err := errors.Join(nodes.Wait(), c.zooKeeper.WaitServing()); err != nil {
		return err
	}
	if _, err := c.Nodes[0].Shell("HADOOP_CONF_DIR=%s %s/zkfc -formatZK -nonInteractive", confDir, hostMount); err != nil {
		return err
	}
	return errors.Join(c.Nodes[0].startController(), c.Nodes[1].startController())
}
