package settings

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"zkfc/internal/kept"
	"zkfc/internal/resolve"
)

// ErrIdentity marks a failure to tell which NameNode is the local one.
var ErrIdentity = errors.New("cannot tell which NameNode is the local one")

// maxParallelLookups keeps a large federation from flooding the resolver.
const maxParallelLookups = 32

// Resolver looks up a host's addresses. Nil stands for the system's.
type Resolver func(ctx context.Context, host string) ([]netip.Addr, error)

// Lookup resolves host, unless it is an IP address already.
func (lookup Resolver) Lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	if lookup == nil {
		return resolve.Resolver{}.LookupAll(ctx, host)
	}
	return lookup(ctx, host)
}

// Identify finds this host's NameNode: by the id keys, else as the only one
// whose RPC address is local. Names are resolved only if the keys leave a choice.
func (c *Cluster) Identify(ctx context.Context, lookup Resolver) (*Node, error) {
	n, err := c.identify(ctx, lookup)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrIdentity, err)
	}
	return n, nil
}

func (c *Cluster) identify(ctx context.Context, lookup Resolver) (*Node, error) {
	r := &reader{config: c.Config}
	nameserviceID, nodeID := r.text(keyNameserviceID), r.text(keyNodeID)
	if err := r.err(); err != nil {
		return nil, err
	}
	// Another nameservice's slip matters only if ours is not found.
	var nameservices []*Nameservice
	var slips error
	if nameserviceID == "" {
		nameservices, slips = c.Nameservices()
	} else if ns, err := c.Nameservice(nameserviceID); err != nil {
		slips = err
	} else {
		nameservices = []*Nameservice{ns}
	}
	var candidates []*Node
	for _, ns := range nameservices {
		for _, n := range ns.Nodes {
			if nodeID == "" || n.ID == nodeID {
				candidates = append(candidates, n)
			}
		}
	}
	switch {
	case len(candidates) == 0 && slips != nil:
		return nil, slips
	case len(candidates) == 0:
		return nil, r.value(keyNodeID).Errorf("%s lists no such id", keyNodes.Name+".<nameservice>")
	case nodeID != "" && (nameserviceID != "" || len(c.NameserviceIDs) == 1):
		return candidates[0], nil
	}
	// The candidates are in the name, so that the answer is never used for other settings.
	i, err := kept.AtStart("local NameNode", describe(candidates), func() (int, error) {
		n, err := c.onlyLocal(ctx, lookup, candidates, slips)
		return slices.Index(candidates, n), err
	})
	if err != nil {
		return nil, err
	}
	return candidates[i], nil
}

func (c *Cluster) onlyLocal(ctx context.Context, lookup Resolver, candidates []*Node, slips error) (*Node, error) {
	local, lookups := localNodes(ctx, lookup, candidates)
	remedy := "set " + keyNodeID.Name
	if len(c.NameserviceIDs) > 1 {
		remedy += " and " + keyNameserviceID.Name
	}
	switch len(local) {
	case 0:
		return nil, errors.Join(fmt.Errorf("none of %s is an address of this host; %s", describe(candidates), remedy), lookups, slips)
	case 1:
		return local[0], nil
	}
	return nil, fmt.Errorf("%s are all on this host; %s", describe(local), remedy)
}

// localNodes also returns the lookups that failed. A peer's name may have
// vanished with the peer, so those alone are no reason to stop.
func localNodes(ctx context.Context, lookup Resolver, nodes []*Node) ([]*Node, error) {
	own, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	isLocal := func(ip netip.Addr) bool {
		ip = ip.Unmap()
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip.AsSlice())
		})
	}
	addresses, errs := make([][]netip.Addr, len(nodes)), make([]error, len(nodes))
	var lookups errgroup.Group
	lookups.SetLimit(maxParallelLookups)
	for i, n := range nodes {
		lookups.Go(func() error {
			addresses[i], errs[i] = lookup.Lookup(ctx, n.RPC.Host)
			return nil
		})
	}
	_ = lookups.Wait() // Each error is in errs.
	var local []*Node
	for i, n := range nodes {
		if slices.ContainsFunc(addresses[i], isLocal) {
			local = append(local, n)
		}
	}
	return local, errors.Join(errs...)
}

func describe(nodes []*Node) string {
	var parts []string
	for _, n := range nodes {
		parts = append(parts, fmt.Sprintf("%s.%s (%s)", n.Nameservice.ID, n.ID, n.RPC))
	}
	return strings.Join(parts, ", ")
}
