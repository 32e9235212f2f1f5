package connect

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// nameTimeout bounds lookups whose failure only makes a name less pretty.
const nameTimeout = time.Second

// hostsFile answers for loopback addresses, which no DNS server can know.
var hostsFile = &net.Resolver{
	PreferGo: true,
	Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("not in the hosts file")
	},
}

// HostName returns host as Java names it: unchanged, unless it is an IP
// address that resolves to a name.
func (c *Connector) HostName(ctx context.Context, host string) string {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return host
	}
	resolver := c.options.Resolver
	if resolver == nil && ip.IsLoopback() {
		resolver = hostsFile
	}
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	if names, _ := resolver.LookupAddr(ctx, host); len(names) > 0 {
		return strings.TrimSuffix(names[0], ".")
	}
	return host
}

// HostAddress returns the address that Java would use for host: IPv4 first.
func (c *Connector) HostAddress(ctx context.Context, host string) (netip.Addr, bool) {
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	ips, err := c.options.Resolver.LookupNetIP(ctx, "ip", host)
	if err != nil || len(ips) == 0 {
		return netip.Addr{}, false
	}
	first := slices.IndexFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() })
	return ips[max(first, 0)].Unmap(), true
}
