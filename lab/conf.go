package lab

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"zkfc/lab/hadoop"
)

// coreSitePrefixes begin the keys that belong in core-site.xml: parts of Hadoop
// read them before hdfs-site.xml is loaded.
var coreSitePrefixes = []string{"fs.", "hadoop.", "ipc.", "ha."}

// describe works out the lab's own properties and writes the files. Whatever
// bears on failover keeps Hadoop's default.
func (c *Cluster) describe() error {
	maps.Copy(c.base, Conf{
		"fs.defaultFS":                      "hdfs://" + c.Nameservice(),
		"hadoop.tmp.dir":                    filepath.Join(c.Dir, "tmp"),
		"ha.zookeeper.quorum":               c.ZooKeeper.Quorum(),
		"ha.dns.servers":                    joinAddrs(c.DNS),
		"ha.ntp.servers":                    joinAddrs(c.NTP),
		"dfs.nameservices":                  strings.Join(c.Options.Nameservices, ","),
		"dfs.ha.automatic-failover.enabled": strconv.FormatBool(!c.Options.Manual),
		"dfs.ha.fencing.methods":            "shell(/bin/true)",
		"dfs.replication":                   "1",
		"dfs.namenode.safemode.extension":   "0",
		"dfs.namenode.datanode.registration.ip-hostname-check": "false",
	})
	for _, nameservice := range c.Options.Nameservices {
		var ids []string
		for _, n := range c.NodesIn(nameservice) {
			ids = append(ids, n.ID)
			maps.Copy(c.base, n.addresses())
		}
		c.base["dfs.ha.namenodes."+nameservice] = strings.Join(ids, ",")
		c.base["dfs.client.failover.proxy.provider."+nameservice] = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
		key := "dfs.namenode.shared.edits.dir"
		if len(c.Options.Nameservices) > 1 {
			key += "." + nameservice
		}
		c.base[key] = c.journalURI(nameservice)
	}
	if c.Options.BindHosts {
		for _, kind := range []string{"rpc", "servicerpc", "lifeline.rpc", "http"} {
			c.base["dfs.namenode."+kind+"-bind-host"] = "0.0.0.0"
		}
	}
	return c.writeConf()
}

func joinAddrs[S interface{ Addr() string }](servers []S) string {
	var addrs []string
	for _, s := range servers {
		addrs = append(addrs, s.Addr())
	}
	return strings.Join(addrs, ",")
}

func (c *Cluster) journalURI(nameservice string) string {
	if len(c.JournalNodes) == 0 {
		return "file://" + c.SharedDir(nameservice)
	}
	var addrs []string
	for _, d := range c.JournalNodes {
		addrs = append(addrs, d.Addr)
	}
	return fmt.Sprintf("qjournal://%s/%s", strings.Join(addrs, ";"), nameservice)
}

// Key returns key with the node's suffix, such as ".lab.nn1".
func (n *Node) Key(key string) string { return key + "." + n.Nameservice + "." + n.ID }

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// addresses is what everyone knows of the node.
func (n *Node) addresses() Conf {
	named := func(addr string) string { return net.JoinHostPort(n.Host, portOf(addr)) }
	conf := Conf{
		n.Key("dfs.namenode.rpc-address"):  named(n.RPCAddr),
		n.Key("dfs.namenode.http-address"): named(n.HTTPAddr),
		n.Key("dfs.ha.zkfc.port"):          portOf(n.ZKFCAddr),
		n.Key("ha.http.address"):           n.StatusAddr,
	}
	if n.ServiceAddr != n.RPCAddr {
		conf[n.Key("dfs.namenode.servicerpc-address")] = named(n.ServiceAddr)
	}
	if n.LifelineAddr != "" {
		conf[n.Key("dfs.namenode.lifeline.rpc-address")] = named(n.LifelineAddr)
	}
	return conf
}

// Conf returns the properties in the cluster's ConfDir.
func (c *Cluster) Conf() Conf { return merge(c.base, c.overrides) }

// Conf returns the properties in the node's ConfDir.
func (n *Node) Conf() Conf {
	return merge(n.cluster.base, Conf{
		"dfs.nameservice.id":    n.Nameservice,
		"dfs.ha.namenode.id":    n.ID,
		"dfs.namenode.name.dir": "file://" + n.NameDir,
		"ha.ntp.servers":        joinAddrs(n.relays),
	}, n.cluster.overrides, n.overrides)
}

// SetConf changes properties for all. Running processes keep what they read.
func (c *Cluster) SetConf(conf Conf) error {
	maps.Copy(c.overrides, conf)
	return c.writeConf()
}

// SetConf changes properties for this node alone.
func (n *Node) SetConf(conf Conf) error {
	maps.Copy(n.overrides, conf)
	return WriteConfDir(n.ConfDir, n.Conf())
}

func merge(layers ...Conf) Conf {
	merged := Conf{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	maps.DeleteFunc(merged, func(_, value string) bool { return value == Unset })
	return merged
}

func (c *Cluster) writeConf() error {
	for _, n := range c.Nodes {
		if err := WriteConfDir(n.ConfDir, n.Conf()); err != nil {
			return err
		}
	}
	for _, d := range slices.Concat(c.JournalNodes, c.DataNodes) {
		if err := WriteConfDir(d.ConfDir, merge(c.base, c.overrides, d.conf)); err != nil {
			return err
		}
	}
	return WriteConfDir(c.ConfDir, c.Conf())
}

// WriteConfDir makes dir a configuration directory that holds conf.
func WriteConfDir(dir string, conf Conf) error {
	core, hdfs := Conf{}, Conf{}
	for key, value := range merge(conf) {
		if slices.ContainsFunc(coreSitePrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			core[key] = value
		} else {
			hdfs[key] = value
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := hadoop.WriteXML(filepath.Join(dir, "core-site.xml"), core); err != nil {
		return err
	}
	if err := hadoop.WriteXML(filepath.Join(dir, "hdfs-site.xml"), hdfs); err != nil {
		return err
	}
	return hadoop.WriteLog4j(dir, "INFO")
}
