package healthcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"zkfc/internal/hostport"
	"zkfc/internal/kept"
)

const dnsPort = "53"

// ErrNoSuchName is a definite denial, as opposed to servers that do not answer.
var ErrNoSuchName = kept.ErrNoSuchName

// ResolverConfig describes a Resolver.
type ResolverConfig struct {
	Servers []string // ha.dns.servers, each host[:port]. They replace those of resolv.conf.
	Root    string   // The directory that holds etc/hosts, etc/resolv.conf and etc/nsswitch.conf. Default "/".
}

// Resolver finds addresses where a JVM would: in the hosts file, then in DNS,
// then in any other source that nsswitch.conf names. It reads those files afresh
// each time, and does not wait out a dead server before asking the next.
type Resolver struct {
	servers    []string
	root       string
	remembered kept.Map[[]netip.Addr]
}

// NewResolver checks cfg. It reads and sends nothing.
func NewResolver(cfg ResolverConfig) (*Resolver, error) {
	servers, err := hostport.ParseList("ha.dns.servers", cfg.Servers, dnsPort)
	if err != nil {
		return nil, err
	}
	return &Resolver{servers: servers, root: cmp.Or(cfg.Root, "/"), remembered: kept.Map[[]netip.Addr]{Topic: "address"}}, nil
}

// LookupHost returns the addresses of a name or IP literal, IPv4 first.
func (r *Resolver) LookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs, err := r.find(ctx, host)
	if _, notLiteral := netip.ParseAddr(host); err == nil && notLiteral != nil {
		r.remembered.Put(host, slices.Clone(addrs))
	}
	return addrs, err
}

func (r *Resolver) find(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs := r.lookupLocally(host)
	if len(addrs) > 0 {
		return addrs, nil
	}
	addrs, err := r.wire().lookupHost(ctx, host)
	if err != nil {
		if addrs = r.askOtherSources(ctx, "ahosts", host).addrs(); len(addrs) == 0 {
			return nil, fmt.Errorf("looking up %s: %w", host, err)
		}
	}
	return addrs, nil
}

// lookupLocally answers for the names that need no DNS.
func (r *Resolver) lookupLocally(host string) []netip.Addr {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip.Unmap()}
	}
	return r.hostsFile().named(host).addrs()
}

// LookupAddr returns the name that an address maps back to, without a final dot.
func (r *Resolver) LookupAddr(ctx context.Context, ip netip.Addr) (string, error) {
	if name := r.hostsFile().nameOf(ip); name != "" {
		return name, nil
	}
	name, err := r.wire().lookupAddr(ctx, ip)
	if err != nil {
		if name = r.askOtherSources(ctx, "hosts", ip.String()).nameOf(ip); name == "" {
			return "", fmt.Errorf("looking up the name of %v: %w", ip, err)
		}
	}
	return name, nil
}

// DialContext is net.Dialer's, through this resolver. While no DNS server
// answers, it uses the addresses that the name last had.
func (r *Resolver) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := r.lookupOrRecall(ctx, host)
	for i, ip := range addrs {
		var dialer net.Dialer
		if deadline, ok := ctx.Deadline(); ok { // A silent address must leave time for the rest.
			dialer.Timeout = time.Until(deadline) / time.Duration(len(addrs)-i)
		}
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, network, net.JoinHostPort(ip.String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func (r *Resolver) lookupOrRecall(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs, err := r.remembered.Lookup(ctx, host, r.find)
	// A name that has left the hosts file did not end the last daemon's connections, which this one must make anew.
	if inherited, ok := r.remembered.Inherited(host); ok && errors.Is(err, ErrNoSuchName) {
		return inherited, nil
	}
	return addrs, err
}
