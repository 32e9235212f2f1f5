package resolve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"zkfc/internal/kept"
)

// Network is a Resolver with a memory, for a controller, which must outlive DNS.
// Other hosts keep their last addresses while no server answers. This node's own
// names are resolved once, so that no DNS fault can come between a controller and
// its NameNode. A replacement daemon inherits both.
type Network struct {
	Resolver
	ownHosts   []string
	remembered kept.Map[[]netip.Addr]
	pinned     kept.Map[netip.Addr]
}

// NewNetwork takes the names under which the local NameNode is dialled.
func NewNetwork(resolver Resolver, ownHosts ...string) *Network {
	return &Network{
		Resolver: resolver, ownHosts: ownHosts,
		remembered: kept.Map[[]netip.Addr]{Topic: "address"},
		pinned:     kept.Map[netip.Addr]{Topic: "own address"},
	}
}

// LookupHost always asks afresh, and remembers the answer for DialContext.
func (n *Network) LookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs, err := n.Resolver.LookupHost(ctx, host)
	if _, notLiteral := netip.ParseAddr(host); err == nil && notLiteral != nil {
		n.remembered.Put(host, slices.Clone(addrs))
	}
	return addrs, err
}

// OwnAddress returns the address that one of this node's names first had.
func (n *Network) OwnAddress(ctx context.Context, host string) (netip.Addr, error) {
	if address, ok := n.pinned.Get(host); ok {
		return address, nil
	}
	addrs, err := n.LookupHost(ctx, host)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("resolving this node's name %s: %w", host, err)
	}
	n.pinned.Put(host, addrs[0])
	return addrs[0], nil
}

// Listen listens on one of this node's names.
func (n *Network) Listen(ctx context.Context, address Address) (net.Listener, error) {
	ip, err := n.OwnAddress(ctx, address.Host)
	if err != nil {
		return nil, err
	}
	return net.Listen("tcp", netip.AddrPortFrom(ip, uint16(address.Port)).String())
}

// DialContext is net.Dialer's, through this network's memory.
func (n *Network) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return dial(ctx, network, address, n.lookupOrRecall)
}

func (n *Network) lookupOrRecall(ctx context.Context, host string) ([]netip.Addr, error) {
	if slices.Contains(n.ownHosts, host) {
		own, err := n.OwnAddress(ctx, host)
		if err != nil {
			return nil, err
		}
		return []netip.Addr{own}, nil
	}
	addrs, err := n.remembered.Lookup(ctx, host, n.Resolver.LookupHost)
	// A name that has left the hosts file did not end the last daemon's connections, which this one must make anew.
	if inherited, ok := n.remembered.Inherited(host); ok && errors.Is(err, ErrNoSuchName) {
		return inherited, nil
	}
	return addrs, err
}
