package healthcheck

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/miekg/dns"
)

// survey asks each server by itself, to find one that is dead or disagrees
// before the others fail. It reports whether all are well.
func (c *dnsCheck) survey(ctx context.Context) bool {
	all := c.resolver.wire()
	hosts := slices.DeleteFunc(c.hosts(), func(host string) bool { return len(c.resolver.lookupLocally(host)) > 0 })
	if len(hosts) == 0 && len(c.resolver.servers) == 0 {
		all.servers = nil // This node makes no use of the host's servers.
	}
	servers := make([]Server, len(all.servers))
	answers := make([][]string, len(all.servers))
	var asking sync.WaitGroup
	for i, address := range all.servers {
		asking.Go(func() {
			one := all
			one.servers = []string{address}
			var err error
			servers[i] = Server{Address: address, OK: true, Detail: "it answers"}
			if answers[i], err = one.describe(ctx, hosts); err != nil {
				servers[i] = Server{Address: address, Detail: err.Error()}
			}
		})
	}
	asking.Wait()
	markDisagreement(servers, answers, hosts)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servers = servers
	return !slices.ContainsFunc(servers, func(s Server) bool { return !s.OK })
}

// describe returns what the servers say of each host, in a form that can be compared.
func (w wire) describe(ctx context.Context, hosts []string) (answers []string, err error) {
	if len(hosts) == 0 { // Any reply shows that it lives.
		_, err := w.ask(ctx, ".", dns.TypeNS)
		if _, replied := errors.AsType[rcodeError](err); replied || errors.Is(err, ErrNoSuchName) {
			err = nil
		}
		return nil, err
	}
	for _, host := range hosts {
		addrs, err := w.lookupHost(ctx, host)
		switch {
		case err == nil:
			slices.SortFunc(addrs, netip.Addr.Compare)
			answers = append(answers, fmt.Sprint(addrs))
		case errors.Is(err, ErrNoSuchName):
			answers = append(answers, "no address")
		default:
			return nil, err
		}
	}
	return answers, nil
}

// markDisagreement compares each server with the first that answers, which is the one that a JVM believes.
func markDisagreement(servers []Server, answers [][]string, hosts []string) {
	first := slices.IndexFunc(servers, func(s Server) bool { return s.OK })
	for i := range servers {
		for h, answer := range answers[i] {
			if believed := answers[first][h]; answer != believed {
				servers[i].OK = false
				servers[i].Detail = fmt.Sprintf("it gives %s for %s, but %s gives %s", answer, hosts[h], servers[first].Address, believed)
				break
			}
		}
	}
}
