package acl

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"zkfc/internal/resolve"
)

// ResolveFunc gives a host's addresses. It fails with resolve.ErrNoSuchName if there is no such host.
type ResolveFunc func(ctx context.Context, host string) ([]netip.Addr, error)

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
func (l hostList) contains(ctx context.Context, address netip.Addr, lookup ResolveFunc) (bool, error) {
	if l.everywhere || slices.ContainsFunc(l.ranges, func(r netip.Prefix) bool { return r.Contains(address) }) {
		return true, nil
	}
	var failure error
	for _, name := range l.names {
		addresses, err := lookup(ctx, name)
		if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == address }) {
			return true, nil
		}
		if !errors.Is(err, resolve.ErrNoSuchName) {
			failure = errors.Join(failure, err)
		}
	}
	return false, failure
}
