// Package resolve reads host:port addresses, and turns names into addresses and
// back, for the controller and haadmin alike.
package resolve

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"zkfc/internal/kept"
)

const (
	dnsPort = 53
	// nameTimeout bounds lookups whose failure only makes a name less pretty.
	nameTimeout = time.Second
)

// ErrNoSuchName is a definite denial, as opposed to servers that do not answer.
var ErrNoSuchName = kept.ErrNoSuchName

// Config describes a Resolver.
type Config struct {
	Servers []string // ha.dns.servers, each host[:port]. They replace those of resolv.conf.
	Root    string   // The directory that holds etc/hosts, etc/resolv.conf and etc/nsswitch.conf. Default "/".
}

// Resolver finds addresses where a JVM would: in the hosts file, then in DNS,
// then in any other source that nsswitch.conf names. It reads those files afresh
// each time, remembers nothing, and does not wait out a dead server before asking
// the next. The zero Resolver follows this host's own configuration.
type Resolver struct {
	servers []string
	root    string
}

// New checks cfg. It reads and sends nothing.
func New(cfg Config) (Resolver, error) {
	servers, err := ParseServers("ha.dns.servers", cfg.Servers, dnsPort)
	return Resolver{servers: servers, root: cfg.Root}, err
}

// HasOwnServers reports whether its DNS servers replace the host's, so that it may know names which a JVM does not.
func (r Resolver) HasOwnServers() bool { return len(r.servers) > 0 }

// LookupHost returns the addresses of a name or IP literal, IPv4 first. There is
// at least one. DNS is asked for IPv6 addresses only if the name has no others.
func (r Resolver) LookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
	return r.lookup(ctx, host, r.wire)
}

// LookupAll is LookupHost with the IPv6 addresses too: all from which host may call.
func (r Resolver) LookupAll(ctx context.Context, host string) ([]netip.Addr, error) {
	return r.lookup(ctx, host, func() wire {
		w := r.wire()
		w.bothFamilies = true
		return w
	})
}

func (r Resolver) lookup(ctx context.Context, host string, servers func() wire) ([]netip.Addr, error) {
	if addrs := r.lookupLocally(host); len(addrs) > 0 {
		return addrs, nil
	}
	addrs, err := servers().lookupHost(ctx, host)
	if err == nil {
		return addrs, nil
	}
	if addrs := r.askOtherSources(ctx, "ahosts", host).addrs(); len(addrs) > 0 {
		return addrs, nil
	}
	return nil, fmt.Errorf("looking up %s: %w", host, err)
}

// lookupLocally answers for the names that need no DNS.
func (r Resolver) lookupLocally(host string) []netip.Addr {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip.Unmap()}
	}
	return r.hostsFile().named(host).addrs()
}

// LookupAddr returns the name that an address maps back to, without a final dot.
func (r Resolver) LookupAddr(ctx context.Context, ip netip.Addr) (string, error) {
	if name := r.hostsFile().nameOf(ip); name != "" {
		return name, nil
	}
	name, err := r.wire().lookupAddr(ctx, ip)
	if err == nil {
		return name, nil
	}
	if name := r.askOtherSources(ctx, "hosts", ip.String()).nameOf(ip); name != "" {
		return name, nil
	}
	return "", fmt.Errorf("looking up the name of %v: %w", ip, err)
}

// HostName returns host as Java names it: unchanged, unless it is an IP
// address that resolves to a name.
func (r Resolver) HostName(ctx context.Context, host string) string {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return host
	}
	if ip.IsLoopback() && !r.HasOwnServers() { // None of the host's DNS servers can know it.
		return cmp.Or(r.hostsFile().nameOf(ip), host)
	}
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	name, _ := r.LookupAddr(ctx, ip)
	return cmp.Or(name, host)
}

// HostAddress returns the address that Java would use for host.
func (r Resolver) HostAddress(ctx context.Context, host string) (netip.Addr, bool) {
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	addrs, err := r.LookupHost(ctx, host)
	if err != nil {
		return netip.Addr{}, false
	}
	return addrs[0], true
}

// DialContext is net.Dialer's, through this resolver.
func (r Resolver) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return dial(ctx, network, address, r.LookupHost)
}

// dial tries each address that lookup gives, in turn.
func dial(ctx context.Context, network, address string, lookup func(context.Context, string) ([]netip.Addr, error)) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := lookup(ctx, host)
	for i, ip := range addrs {
		var dialer net.Dialer
		if deadline, ok := ctx.Deadline(); ok { // A silent address must leave time for the rest.
			dialer.Timeout = time.Until(deadline) / time.Duration(len(addrs)-i)
		}
		var conn net.Conn
		conn, err = dialer.DialContext(ctx, network, net.JoinHostPort(ip.String(), port))
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}
