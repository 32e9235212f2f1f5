package lab

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
	"zkfc/lab/netsvc"
)

// The last bytes of the cluster's addresses.
const (
	zooKeeperHost = 2
	servicesHost  = 3 // The first DNS server, NTP, the KDC, JournalNodes and DataNodes.
	secondDNSHost = 4
	firstNodeHost = 11
)

// Domain holds the nodes' host names.
const Domain = "lab.test"

func (c *Cluster) ip(last int) string {
	switch {
	case c.network != nil:
		return c.network.IP(last)
	case last < firstNodeHost:
		return "127.0.0.1"
	default:
		return fmt.Sprint("127.0.0.", last)
	}
}

// ServicesIP is an address of the lab's own that every node can reach, for
// further servers.
func (c *Cluster) ServicesIP() string { return c.ip(servicesHost) }

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// plan gives every Hadoop process its addresses and directory.
func (c *Cluster) plan() error {
	o := c.Options
	for i, nameservice := range o.Nameservices {
		for j := range o.NameNodes {
			n := &Node{
				Nameservice: nameservice, ID: fmt.Sprint("nn", j+1), Observer: j >= o.NameNodes-o.Observers,
				IP: c.ip(firstNodeHost + len(c.Nodes)), cluster: c, controllerKind: None, overrides: Conf{},
			}
			if n.Name = n.ID; i > 0 {
				n.Name = nameservice + "-" + n.ID
			}
			if err := n.plan(); err != nil {
				return err
			}
			c.Nodes = append(c.Nodes, n)
		}
	}
	for i := range o.JournalNodes {
		d, err := c.planJournalNode(fmt.Sprint("jn", i+1))
		if err != nil {
			return err
		}
		c.JournalNodes = append(c.JournalNodes, d)
	}
	for i := range o.DataNodes {
		d, err := c.planDataNode(fmt.Sprint("dn", i+1))
		if err != nil {
			return err
		}
		c.DataNodes = append(c.DataNodes, d)
	}
	return nil
}

func (n *Node) plan() error {
	o := n.cluster.Options
	ports, err := proc.FreePorts(6)
	if err != nil {
		return err
	}
	maps.Copy(n.overrides, o.NodeConf[n.Name])
	n.HostName = n.Name + "." + Domain
	if n.Host = n.IP; o.HostNames {
		n.Host = n.HostName
	}
	n.RPCAddr, n.HTTPAddr = hostPort(n.IP, ports[0]), hostPort(n.IP, ports[1])
	n.ZKFCAddr, n.StatusAddr = hostPort(n.IP, ports[2]), hostPort(n.IP, ports[3])
	if n.ServiceAddr = n.RPCAddr; o.ServicePort {
		n.ServiceAddr = hostPort(n.IP, ports[4])
	}
	if o.LifelinePort {
		n.LifelineAddr = hostPort(n.IP, ports[5])
	}
	n.Dir = filepath.Join(n.cluster.Dir, n.Name)
	n.ConfDir, n.NameDir = filepath.Join(n.Dir, "conf"), filepath.Join(n.Dir, "name")
	if o.JournalNodes == 0 {
		n.SharedDir = n.cluster.SharedDir(n.Nameservice)
	}
	return os.MkdirAll(n.ConfDir, 0o755)
}

// startNameAndTime starts two DNS and two NTP servers. Each node asks the NTP
// servers through relays of its own, so that it alone can be skewed.
func (c *Cluster) startNameAndTime() error {
	records := map[string]string{}
	for _, n := range c.Nodes {
		// Otherwise our programs would find a name for an address that has none for the JVMs.
		if c.Options.HostNames {
			records[n.HostName] = n.IP
		}
	}
	place := func(name string, host, port int) netsvc.Options {
		return netsvc.Options{Dir: filepath.Join(c.Dir, name), Addr: netip.MustParseAddrPort(hostPort(c.ip(host), port))}
	}
	for i, dnsHost := range []int{servicesHost, secondDNSHost} {
		ports, err := proc.FreePorts(2)
		if err != nil {
			return err
		}
		if c.network != nil {
			ports[0] = 53 // The only one that resolv.conf can name.
		}
		dns, err := netsvc.StartDNS(context.Background(), place(fmt.Sprint("dns", i+1), dnsHost, ports[0]), records)
		if err != nil {
			return err
		}
		c.onClose(dns.Stop)
		ntp, err := netsvc.StartNTP(context.Background(), place(fmt.Sprint("ntp", i+1), servicesHost, ports[1]))
		if err != nil {
			return err
		}
		c.onClose(ntp.Stop)
		c.DNS, c.NTP = append(c.DNS, dns), append(c.NTP, ntp)
		for _, n := range c.Nodes {
			relay, err := netsvc.StartRelay(netip.MustParseAddrPort(hostPort(c.ServicesIP(), 0)), ntp.Addr())
			if err != nil {
				return err
			}
			c.onClose(relay.Stop)
			n.relays = append(n.relays, relay)
		}
	}
	return nil
}

func (c *Cluster) writeStorage() error {
	for i, nameservice := range c.Options.Nameservices {
		empty, err := c.Dist.Format(i)
		if err != nil {
			return err
		}
		if err := c.writeNameservice(nameservice, empty); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) writeNameservice(nameservice string, empty hadoop.Formatted) error {
	for _, n := range c.NodesIn(nameservice) {
		if err := empty.WriteNameDir(n.NameDir); err != nil {
			return err
		}
	}
	if len(c.JournalNodes) == 0 {
		return empty.WriteSharedDir(c.SharedDir(nameservice))
	}
	for _, d := range c.JournalNodes {
		if err := empty.WriteJournalDir(filepath.Join(d.DataDir, nameservice)); err != nil {
			return err
		}
	}
	return nil
}
