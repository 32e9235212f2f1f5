package election

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"zkfc/failover"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/kept"
	"zkfc/internal/settings"
)

const (
	nameLookupTimeout = time.Second
	// mismatchLifetime is how long a breadcrumb's address counts as wrong before DNS is asked again.
	mismatchLifetime = 5 * time.Second
)

// Names resolves the hosts that the lock and the breadcrumb name.
type Names interface {
	LookupHost(ctx context.Context, host string) ([]netip.Addr, error)
	LookupAddr(ctx context.Context, address netip.Addr) (string, error)
}

// nodeInfos writes and reads the content of the lock and the breadcrumb.
type nodeInfos struct {
	self       *settings.Node
	names      Names
	privateDNS bool

	ownHosts  kept.Map[string]
	sameHosts kept.Map[bool]

	once     sync.Once
	ownBytes []byte

	// The last breadcrumb examined; only the watch's goroutine uses these.
	examined   string
	examinedAt time.Time
	verdict    failover.NodeInfo
}

func newNodeInfos(config Config) *nodeInfos {
	return &nodeInfos{
		self: config.Self, names: config.Names, privateDNS: config.PrivateDNS,
		ownHosts: kept.Map[string]{Topic: "host in the lock"}, sameHosts: kept.Map[bool]{Topic: "same host"},
	}
}

// own returns the very bytes that Apache's controller would write on this node.
func (n *nodeInfos) own(ctx context.Context) []byte {
	n.once.Do(func() {
		self := n.self
		host, known := n.ownHosts.Get(self.Service.Host)
		if !known {
			host = n.javaName(ctx, self.Service.Host)
			n.ownHosts.Put(self.Service.Host, host)
		}
		n.ownBytes = ha.ActiveNodeInfo{
			NameserviceID: self.Nameservice.ID, NameNodeID: self.ID, Hostname: host, Port: self.Service.Port, ZKFCPort: self.ZKFC.Port,
		}.Marshal()
	})
	return n.ownBytes
}

// javaName names a literal address by reverse lookup. A name that only ha.dns.servers knows would mean nothing to Java.
func (n *nodeInfos) javaName(ctx context.Context, host string) string {
	ip, err := netip.ParseAddr(host)
	if err != nil || n.privateDNS {
		return host
	}
	ctx, cancel := context.WithTimeout(ctx, nameLookupTimeout)
	defer cancel()
	if name, err := n.names.LookupAddr(ctx, ip); err == nil && n.sameHost(ctx, name, host) {
		return name
	}
	return host
}

func (n *nodeInfos) parse(data []byte) (ha.ActiveNodeInfo, *settings.Node, string) {
	info, err := ha.UnmarshalActiveNodeInfo(data)
	switch {
	case len(data) == 0:
		return info, nil, "is empty, so it does not say which NameNode was active last"
	case err != nil:
		return info, nil, fmt.Sprintf("cannot be read (%v)", err)
	}
	node, err := n.self.Nameservice.Node(info.NameNodeID)
	if err != nil || info.NameserviceID != n.self.Nameservice.ID {
		return info, nil, fmt.Sprintf("names %q of %q at %q, which is not in this configuration", info.NameNodeID, info.NameserviceID, addressOf(info))
	}
	return info, node, ""
}

func addressOf(info ha.ActiveNodeInfo) settings.Address {
	return settings.Address{Host: info.Hostname, Port: info.Port}
}

// identify says which node the bytes name.
func (n *nodeInfos) identify(data []byte) failover.NodeInfo {
	_, node, problem := n.parse(data)
	if node == nil {
		return failover.NodeInfo{Problem: problem}
	}
	return failover.NodeInfo{Node: node.ID}
}

// examine also checks the address, since a proof against a node's new host says nothing of its old one.
func (n *nodeInfos) examine(ctx context.Context, data []byte) failover.NodeInfo {
	if string(data) == n.examined && !n.examinedAt.IsZero() && (n.verdict.Problem == "" || time.Since(n.examinedAt) < mismatchLifetime) {
		return n.verdict
	}
	n.verdict = n.identify(data)
	if info, node, _ := n.parse(data); node != nil {
		ctx, cancel := context.WithTimeout(ctx, nameLookupTimeout)
		defer cancel()
		if info.Port != node.Service.Port || !n.sameHost(ctx, info.Hostname, node.Service.Host) {
			n.verdict.Problem = fmt.Sprintf("names %s at %q, but %[1]s is now configured at %[3]s", node.ID, addressOf(info), node.Service)
		}
	}
	n.examined, n.examinedAt = string(data), time.Now()
	return n.verdict
}

// sameHost needs no DNS for equal names: a dead peer's may have vanished with it.
func (n *nodeInfos) sameHost(ctx context.Context, a, b string) bool {
	if strings.EqualFold(a, b) {
		return true
	}
	same, _ := n.sameHosts.Lookup(ctx, a+" "+b, func(ctx context.Context, _ string) (bool, error) {
		first, err := n.names.LookupHost(ctx, a)
		if err != nil {
			return false, err // A name that does not resolve matches nothing.
		}
		second, err := n.names.LookupHost(ctx, b)
		return slices.ContainsFunc(first, func(ip netip.Addr) bool { return slices.Contains(second, ip) }), err
	})
	return same
}
