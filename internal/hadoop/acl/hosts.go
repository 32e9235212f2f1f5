package acl

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// ResolveFunc gives a host's addresses, as net.Resolver.LookupNetIP does.
type ResolveFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// hostList is "*", or a comma list of addresses, CIDR ranges and names.
type hostList struct {
	everywhere bool
	ranges     []netip.Prefix
	names      []string
}

func parseHosts(text string) (hostList, error) {
	list := hostList{everywhere: strings.TrimSpace(text) == "*"}
	if list.everywhere {
		return list, nil
	}
	for _, item := range commaList(text) {
		if address, err := netip.ParseAddr(item); err == nil {
			list.ranges = append(list.ranges, netip.PrefixFrom(address, address.BitLen()))
		} else if prefix, err := netip.ParsePrefix(item); err == nil {
			list.ranges = append(list.ranges, prefix)
		} else if strings.Contains(item, "/") {
			return list, fmt.Errorf("%q is not a CIDR range", item)
		} else {
			list.names = append(list.names, item)
		}
	}
	return list, nil
}

// contains fails only if the answer rests on a name that DNS could not settle.
func (l hostList) contains(ctx context.Context, address netip.Addr, resolve ResolveFunc) (bool, error) {
	if l.everywhere || slices.ContainsFunc(l.ranges, func(r netip.Prefix) bool { return r.Contains(address) }) {
		return true, nil
	}
	var failure error
	for _, name := range l.names {
		addresses, err := resolve(ctx, "ip", name)
		if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == address }) {
			return true, nil
		}
		if dns, ok := errors.AsType[*net.DNSError](err); !ok || !dns.IsNotFound {
			failure = errors.Join(failure, err)
		}
	}
	return false, failure
}
