package resolve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	exchangeTimeout = 2 * time.Second
	// headStart is how long a server has to itself before the next is asked too.
	headStart = 30 * time.Millisecond
)

// errNoRecord means that the name exists, but not with the type asked for.
var errNoRecord = fmt.Errorf("%w of that type", ErrNoSuchName)

// wire asks DNS servers, and knows nothing of the hosts file.
type wire struct {
	resolver Resolver
	servers  []string
	source   string // Where the servers are set.
	search   *dns.ClientConfig

	bothFamilies bool // Ask for IPv6 addresses even if the name has others.
}

func (r Resolver) wire() wire {
	conf, err := dns.ClientConfigFromFile(r.etc("resolv.conf"))
	if err != nil {
		conf = &dns.ClientConfig{Ndots: 1}
	}
	w := wire{resolver: r, servers: r.servers, source: "ha.dns.servers", search: conf}
	if len(w.servers) == 0 {
		w.source = r.etc("resolv.conf")
		for _, server := range conf.Servers {
			w.servers = append(w.servers, Address{server, dnsPort}.String())
		}
	}
	if len(w.servers) == 0 && r.root == "" {
		w.servers = []string{Address{"127.0.0.1", dnsPort}.String()} // As libc does.
	}
	return w
}

func (w wire) lookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
	if _, ok := dns.IsDomainName(host); !ok {
		return nil, ErrNoSuchName
	}
	failure := ErrNoSuchName
	for _, name := range w.search.NameList(host) {
		records, err := w.askAddresses(ctx, name)
		if err == nil {
			return addresses(records), nil
		}
		if !errors.Is(err, ErrNoSuchName) {
			failure = err
			// One search domain may be broken, but silent servers would be silent for all.
			if _, answered := errors.AsType[rcodeError](err); !answered {
				break
			}
		}
	}
	return nil, failure
}

func (w wire) askAddresses(ctx context.Context, name string) ([]dns.RR, error) {
	records, err := w.ask(ctx, name, dns.TypeA)
	if errors.Is(err, errNoRecord) {
		return w.ask(ctx, name, dns.TypeAAAA)
	}
	if err == nil && w.bothFamilies {
		more, _ := w.ask(ctx, name, dns.TypeAAAA) // As with libc, one family's answer stands if the other's fails.
		records = append(records, more...)
	}
	return records, err
}

func addresses(records []dns.RR) (addrs []netip.Addr) {
	for _, record := range records {
		if ip, err := netip.ParseAddr(dns.Field(record, 1)); err == nil {
			addrs = append(addrs, ip.Unmap())
		}
	}
	return addrs
}

func (w wire) lookupAddr(ctx context.Context, ip netip.Addr) (string, error) {
	name, err := dns.ReverseAddr(ip.WithZone("").String())
	if err != nil {
		return "", err
	}
	records, err := w.ask(ctx, name, dns.TypePTR)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(dns.Field(records[0], 1), "."), nil
}

// ask returns the first definite answer, which has at least one record or is a denial.
func (w wire) ask(ctx context.Context, name string, recordType uint16) ([]dns.RR, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	type answer struct {
		records []dns.RR
		err     error
	}
	answers := make(chan answer, len(w.servers))
	failure := errors.New("none is listed")
	for asked, failed := 0, 0; failed < len(w.servers); {
		var next <-chan time.Time
		if asked < len(w.servers) {
			server := w.servers[asked]
			go func() {
				records, err := w.exchange(ctx, server, name, recordType)
				answers <- answer{records, err}
			}()
			asked, next = asked+1, time.After(headStart)
		}
		select {
		case <-next:
		case a := <-answers:
			if a.err == nil || errors.Is(a.err, ErrNoSuchName) {
				return a.records, a.err
			}
			failed, failure = failed+1, a.err
		}
	}
	return nil, fmt.Errorf("no usable answer from the DNS servers of %s: %w", w.source, failure)
}

// rcodeError is a reply that neither gives nor denies the name, such as SERVFAIL.
type rcodeError struct {
	server string
	rcode  int
}

func (e rcodeError) Error() string { return e.server + " replied " + dns.RcodeToString[e.rcode] }

func (w wire) exchange(ctx context.Context, server, name string, recordType uint16) (records []dns.RR, err error) {
	question := new(dns.Msg).SetQuestion(name, recordType)
	reply, err := w.roundTrip(ctx, "udp", server, question)
	if err == nil && reply.Truncated {
		reply, err = w.roundTrip(ctx, "tcp", server, question)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("%s did not answer in time", server)
	case err != nil:
		return nil, err
	case reply.Rcode == dns.RcodeNameError:
		return nil, ErrNoSuchName
	case reply.Rcode != dns.RcodeSuccess:
		return nil, rcodeError{server, reply.Rcode}
	}
	for _, record := range reply.Answer {
		if header := record.Header(); header.Rrtype == recordType && header.Rdlength > 0 {
			records = append(records, record)
		}
	}
	if len(records) == 0 {
		return nil, errNoRecord
	}
	return records, nil
}

func (w wire) roundTrip(ctx context.Context, network, server string, question *dns.Msg) (*dns.Msg, error) {
	host, port, _ := net.SplitHostPort(server)
	addrs := w.resolver.lookupLocally(host)
	if len(addrs) == 0 {
		return nil, fmt.Errorf("DNS server %q is neither an IP address nor in the hosts file", host)
	}
	client := dns.Client{Net: network, Timeout: exchangeTimeout}
	conn, err := client.DialContext(ctx, net.JoinHostPort(addrs[0].String(), port))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })() // The library ignores cancellation.
	reply, _, err := client.ExchangeWithConnContext(ctx, question, conn)
	return reply, err
}
