package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync/atomic"

	"zkfc/healthcheck"
	"zkfc/internal/connect"
	"zkfc/internal/kept"
	"zkfc/internal/settings"
)

// network resolves names for the daemon. This node's own names are resolved once,
// so that no DNS fault can come between a controller and its NameNode.
type network struct {
	*healthcheck.Resolver
	servers []string
	self    *settings.Node
	pinned  kept.Map[netip.Addr] // By host.
}

func newNetwork(local *settings.Local) (*network, error) {
	resolver, err := healthcheck.NewResolver(healthcheck.ResolverConfig{Servers: local.Gates.DNSServers})
	return &network{
		Resolver: resolver, servers: local.Gates.DNSServers, self: local.Self, pinned: kept.Map[netip.Addr]{Topic: "own address"},
	}, err
}

func (n *network) options(log *slog.Logger) connect.Options {
	options := connect.Options{Logger: log, Dial: n.dial}
	if len(n.servers) > 0 {
		var turn atomic.Uint32
		options.Resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, n.servers[int(turn.Add(1))%len(n.servers)])
		}}
	}
	return options
}

// ownAddress returns the address that one of this node's names first had.
func (n *network) ownAddress(ctx context.Context, host string) (netip.Addr, error) {
	if address, ok := n.pinned.Get(host); ok {
		return address, nil
	}
	addresses, err := n.LookupHost(ctx, host)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("resolving this node's name %s: %w", host, err)
	}
	n.pinned.Put(host, addresses[0])
	return addresses[0], nil
}

func (n *network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || (host != n.self.Service.Host && host != n.self.HealthAddress().Host) {
		return n.DialContext(ctx, network, address)
	}
	own, err := n.ownAddress(ctx, host)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(own.String(), port))
}

func (n *network) listen(ctx context.Context, address settings.Address) (net.Listener, error) {
	ip, err := n.ownAddress(ctx, address.Host)
	if err != nil {
		return nil, err
	}
	return net.Listen("tcp", netip.AddrPortFrom(ip, uint16(address.Port)).String())
}
