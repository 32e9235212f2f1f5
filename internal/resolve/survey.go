package resolve

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/miekg/dns"
)

// Survey asks each DNS server by itself about hosts, to find one that is dead or
// disagrees before the others fail. It returns a sentence for each such server.
func (r Resolver) Survey(ctx context.Context, hosts []string) (troubles []string) {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return len(r.lookupLocally(host)) > 0 })
	if len(hosts) == 0 && !r.HasOwnServers() {
		return nil // This node makes no use of the host's servers.
	}
	all := r.wire()
	answers, failures := make([][]string, len(all.servers)), make([]error, len(all.servers))
	var asking sync.WaitGroup
	for i, server := range all.servers {
		one := all
		one.servers = []string{server}
		asking.Go(func() { answers[i], failures[i] = one.describe(ctx, hosts) })
	}
	asking.Wait()

	believed := slices.Index(failures, nil) // A JVM takes the word of the first server that answers.
	for i, server := range all.servers {
		if failures[i] != nil {
			troubles = append(troubles, fmt.Sprintf("DNS server %s: %v", server, failures[i]))
			continue
		}
		for h, host := range hosts {
			if answers[i][h] != answers[believed][h] {
				troubles = append(troubles, fmt.Sprintf("DNS server %s: it gives %s for %s, but %s gives %s",
					server, answers[i][h], host, all.servers[believed], answers[believed][h]))
				break
			}
		}
	}
	return troubles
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
