package healthcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"zkfc/internal/hostport"
)

const (
	dnsPort = "53"
	// redialLookup is how long a dial waits for DNS when it has earlier addresses to fall back on.
	redialLookup = 100 * time.Millisecond
	// maxRemembered is how many names' addresses are kept for that.
	maxRemembered = 1024
)

// ErrNoSuchName is a definite denial, as opposed to servers that do not answer.
var ErrNoSuchName = errors.New("no such name")

// ResolverConfig describes a Resolver.
type ResolverConfig struct {
	Servers []string // ha.dns.servers, each host[:port]. They replace those of resolv.conf.
	Root    string   // The directory that holds etc/hosts, etc/resolv.conf and etc/nsswitch.conf. Default "/".
}

// Resolver finds addresses where a JVM would: in the hosts file, then in DNS,
// then in any other source that nsswitch.conf names. It reads those files afresh
// each time, and does not wait out a dead server before asking the next.
type Resolver struct {
	servers []string
	root    string

	mu         sync.Mutex
	remembered map[string][]netip.Addr // Guarded by mu.
}

// NewResolver checks cfg. It reads and sends nothing.
func NewResolver(cfg ResolverConfig) (*Resolver, error) {
	servers, err := hostport.ParseList("ha.dns.servers", cfg.Servers, dnsPort)
	if err != nil {
		return nil, err
	}
	return &Resolver{servers: servers, root: cmp.Or(cfg.Root, "/"), remembered: map[string][]netip.Addr{}}, nil
}

// LookupHost returns the addresses of a name or IP literal, IPv4 first.
func (r *Resolver) LookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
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
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.remembered[host] != nil || len(r.remembered) < maxRemembered {
		r.remembered[host] = addrs
	}
	return append([]netip.Addr(nil), addrs...), nil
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
	r.mu.Lock()
	earlier := r.remembered[host]
	r.mu.Unlock()
	if earlier == nil {
		return r.LookupHost(ctx, host)
	}
	// The lookup outlives the wait, so that a slow server's answer serves the next dial.
	type answer struct {
		addrs []netip.Addr
		err   error
	}
	answers := make(chan answer, 1)
	go func() {
		addrs, err := r.LookupHost(context.WithoutCancel(ctx), host)
		answers <- answer{addrs, err}
	}()
	select {
	case a := <-answers:
		if a.err == nil || errors.Is(a.err, ErrNoSuchName) {
			return a.addrs, a.err
		}
	case <-time.After(redialLookup):
	case <-ctx.Done():
	}
	return earlier, nil
}
