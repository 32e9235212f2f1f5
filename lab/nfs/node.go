package nfs

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/hadoop"
)

// Paths in a node.
const (
	// SharedDir is the shared edits directory.
	SharedDir = MountPoint + "/shared"
	nameDir   = diskMount + "/name"
	tempDir   = diskMount + "/tmp"
	confDir   = hostMount + "/conf"
)

const (
	nameNodeLog   = "namenode.log"
	controllerLog = "controller.log"
	zkfcPort      = "8019"
)

// Node is a guest that mounts the export and runs a NameNode and its controller.
type Node struct {
	*Guest
	// Remote is the node as the lab's clients know it. Of its methods, only those
	// that ask over the network or read a log apply.
	Remote *lab.Node

	cut           lab.Links
	nameNodePid   int
	controllerPid int
}

func (c *Cluster) newNode(name string, last int) (*Node, error) {
	g, err := c.newGuest(name, last, "768M")
	if err != nil {
		return nil, err
	}
	at := func(port string) string { return net.JoinHostPort(g.IP, port) }
	n := &Node{Guest: g, Remote: &lab.Node{
		Name: name, ID: name, Nameservice: lab.DefaultNameservice, IP: g.IP, Dir: g.Dir, ConfDir: filepath.Join(g.Dir, "conf"),
		RPCAddr: at("8020"), HTTPAddr: at("9870"), ZKFCAddr: at(zkfcPort), StatusAddr: at("8018"),
	}}
	return n, c.empty.WriteNameDir(filepath.Join(g.Dir, "name"))
}

func (n *Node) String() string { return n.Name }

// Peer is the other node.
func (n *Node) Peer() *Node {
	if nodes := n.cluster.Nodes; nodes[0] != n {
		return nodes[0]
	}
	return n.cluster.Nodes[1]
}

// PowerOn boots the node and starts its NameNode and controller. It returns once the NameNode serves.
func (n *Node) PowerOn() error {
	if err := n.bootAndMount(); err != nil {
		return err
	}
	if err := n.StartNameNode(); err != nil {
		return err
	}
	return n.startController()
}

func (n *Node) bootAndMount() error {
	n.nameNodePid = 0
	if err := n.boot(); err != nil {
		return err
	}
	c := n.cluster
	if _, err := n.Shell(`if [ ! -d %[1]s ]; then cp -r %[2]s/name %[1]s; mkdir %[3]s; chown -R %[4]s %[1]s %[3]s; fi`,
		nameDir, hostMount, tempDir, userName); err != nil {
		return err
	}
	if err := n.expose(c.dist.Dir, c.dist.JavaHome); err != nil {
		return err
	}
	options, export := "hard,vers="+string(c.Version), "/"
	if c.Version == V3 {
		options, export = options+",nolock", diskMount
	}
	_, err := n.Shell("mount -t nfs -o %s %s:%s %s", options, c.Server.IP, export, MountPoint)
	return err
}

// expose lets the guest's user reach directories of this machine, under the same
// paths, though they lie below a private one such as root's home.
func (n *Node) expose(dirs ...string) error {
	covered := map[string]bool{}
	for _, dir := range dirs {
		private := ""
		for parent := filepath.Dir(dir); parent != "/"; parent = filepath.Dir(parent) {
			if info, err := os.Stat(parent); err == nil && info.Mode()&0o001 == 0 {
				private = parent
			}
		}
		if private == "" {
			continue
		}
		if !covered[private] {
			if _, err := n.Shell("mount -t tmpfs -o mode=755 tmpfs %q", private); err != nil {
				return err
			}
			covered[private] = true
		}
		if _, err := n.Shell("mkdir -p %[1]q; mount -t hostfs -o ro,%[1]q none %[1]q", dir); err != nil {
			return err
		}
	}
	return nil
}

// StartNameNode starts the NameNode unless it is running, and waits until it serves.
func (n *Node) StartNameNode() error {
	pid, err := n.NameNodePid()
	if err != nil || pid != 0 {
		return err
	}
	dist := n.cluster.dist.WithFlags("-Xmx256m", "-Djava.io.tmpdir="+tempDir, "-Djava.security.egd=file:/dev/./urandom")
	if n.nameNodePid, err = n.start(dist.Command(confDir, hadoop.NameNode), nameNodeLog); err != nil {
		return err
	}
	var exited error
	err = proc.WaitFor("the NameNode "+n.Name, proc.Patience, func() error {
		if proc.Listening(n.Remote.RPCAddr)() != nil {
			if pid, err := n.NameNodePid(); err == nil && pid == 0 {
				exited = fmt.Errorf("the NameNode %s exited as it started", n.Name)
				return nil
			}
			return errors.New("it does not listen")
		}
		return n.IsIn(lab.Standby, lab.Active)
	})
	return errors.Join(err, exited)
}

// IsIn returns nil if the NameNode says that it is in one of these HA states.
func (n *Node) IsIn(states ...string) error {
	var state string
	if err := n.Remote.JMX("NameNodeStatus", "State", &state); err != nil {
		return err
	}
	if !slices.Contains(states, state) {
		return fmt.Errorf("%s is %s", n.Name, state)
	}
	return nil
}

// NameNodePid is 0 unless the NameNode's process exists, suspended or not.
func (n *Node) NameNodePid() (int, error) {
	var exists bool
	if err := n.call("Exists", n.nameNodePid, &exists); err != nil || !exists {
		return 0, err
	}
	return n.nameNodePid, nil
}

// KillNameNode sends SIGKILL and does not wait.
func (n *Node) KillNameNode() error {
	if n.nameNodePid == 0 {
		return fmt.Errorf("the NameNode %s was not started", n.Name)
	}
	_, err := n.Shell("kill -KILL %d", n.nameNodePid)
	return err
}

func (n *Node) startController() (err error) {
	cmd := exec.Command(filepath.Join(hostMount, "zkfc"))
	cmd.Env = []string{"HADOOP_CONF_DIR=" + confDir, "PATH=/usr/bin:/bin", "USER=" + userName}
	n.controllerPid, err = n.start(cmd, controllerLog)
	return err
}

// Cut silently severs these links, on top of those already cut. Without
// lab.SharedEdits, the NFS server, the node's mount hangs.
func (n *Node) Cut(links lab.Links) error { return n.setCut(n.cut | links) }

// Heal restores all the node's links.
func (n *Node) Heal() error { return n.setCut(0) }

func (n *Node) setCut(cut lab.Links) error {
	c := n.cluster
	var ips []string
	for link, ip := range map[lab.Links]string{
		lab.ZooKeeper: c.network.IP(zooKeeperHost), lab.Services: c.network.IP(servicesHost),
		lab.Clients: c.network.Gateway(), lab.Peers: n.Peer().IP, lab.SharedEdits: c.Server.IP,
	} {
		if cut&link != 0 {
			ips = append(ips, ip)
		}
	}
	n.cut = cut
	return n.host.Block(ips...)
}
