package acl

import (
	"context"
	"fmt"
	"strings"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/resolve"
)

// ZKFCKey is the key in hadoop-policy.xml that guards a controller's port.
const ZKFCKey = "security.zkfc.protocol.acl"

const defaultKey = "security.service.authorization.default.acl"

// All lets a call through only if every authorizer does. Nil ones are skipped.
func All(authorizers ...ipc.Authorizer) ipc.Authorizer {
	return func(ctx context.Context, caller ipc.Caller, protocol string) error {
		for _, authorize := range authorizers {
			if authorize == nil {
				continue
			}
			if err := authorize(ctx, caller, protocol); err != nil {
				return err
			}
		}
		return nil
	}
}

// Administrators admits the server's own user, by short name, and those in
// list, the untrimmed value of dfs.cluster.administrators.
func Administrators(list, ownUser string, groups GroupsFunc) ipc.Authorizer {
	administrators := Parse(list)
	return func(ctx context.Context, caller ipc.Caller, _ string) error {
		if caller.User == ownUser {
			return nil
		}
		listed, err := administrators.Contains(ctx, caller.User, groups)
		if listed {
			return nil
		}
		return refusal(ipc.ClassAccessControl, err, "Disallowed RPC access from %s at %s: user %s is not in dfs.cluster.administrators",
			caller.Principal, caller.Address, caller.User)
	}
}

func refusal(class string, lookupErr error, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if lookupErr != nil {
		message += fmt.Sprintf(" (as far as can be told: %v)", lookupErr)
	}
	return &ipc.RemoteError{Class: class, Message: message}
}

// PolicyOptions describes one service's entry in hadoop-policy.xml.
type PolicyOptions struct {
	// Key ends in ".acl"; its .blocked and .hosts relatives apply too.
	Key string
	// Lookup gives a key's untrimmed value, and whether it is set.
	Lookup func(key string) (string, bool)
	Groups GroupsFunc
	// Resolve serves names in host lists. Nil is the system's resolver.
	Resolve ResolveFunc
}

// setting returns the service's value, else the default's, with the key that gave it.
func (o PolicyOptions) setting(suffix, fallback string) (key, value string) {
	for _, base := range []string{o.Key, defaultKey} {
		key = strings.TrimSuffix(base, ".acl") + suffix
		if value, set := o.Lookup(key); set {
			return key, value
		}
	}
	return key, fallback
}

// condition is one of a policy's four lists.
type condition struct {
	key      string
	blocks   bool
	contains func(context.Context, ipc.Caller) (bool, error)
}

// Policy is the service-level authorization that hadoop.security.authorization
// turns on. A lookup that fails refuses the caller.
func Policy(options PolicyOptions) (ipc.Authorizer, error) {
	if options.Resolve == nil {
		options.Resolve = resolve.Resolver{}.LookupAll
	}
	var conditions []condition
	for _, kind := range []struct{ suffix, fallback string }{{"", "*"}, {".blocked", ""}} {
		usersKey, text := options.setting(".acl"+kind.suffix, kind.fallback)
		users := Parse(text)
		hostsKey, text := options.setting(".hosts"+kind.suffix, kind.fallback)
		hosts, err := parseHosts(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", hostsKey, err)
		}
		blocks := kind.suffix != ""
		conditions = append(conditions,
			condition{usersKey, blocks, func(ctx context.Context, c ipc.Caller) (bool, error) {
				return users.Contains(ctx, c.User, options.Groups)
			}},
			condition{hostsKey, blocks, func(ctx context.Context, c ipc.Caller) (bool, error) {
				return hosts.contains(ctx, c.Address, options.Resolve)
			}})
	}
	return func(ctx context.Context, caller ipc.Caller, protocol string) error {
		for _, c := range conditions {
			if listed, err := c.contains(ctx, caller); err != nil || listed == c.blocks {
				return refusal(ipc.ClassAuthorization, err, "User %s at %s is not authorized for protocol %s: denied by %s",
					caller.Principal, caller.Address, protocol, c.key)
			}
		}
		return nil
	}, nil
}
