package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/resolve"
)

const keyServerPrincipal = "dfs.namenode.kerberos.principal"

// ClientOptions says which servers an RPC client trusts.
type ClientOptions struct {
	// ServerPrincipal is the name that servers must have. _HOST in it stands
	// for the host that was dialled, or for that host's name in reverse DNS.
	ServerPrincipal string
	// ServerPattern, a glob, replaces ServerPrincipal when it is set.
	ServerPattern string
	Protection    []Protection
	// Resolver does the reverse lookup. The zero value is the system's.
	Resolver resolve.Resolver
}

// ClientAuth returns the value for ipc.ClientOptions.Auth.
func (l *Login) ClientAuth(options ClientOptions) ipc.ClientAuth { return clientAuth{l, options} }

type clientAuth struct {
	*Login
	options ClientOptions
}

func (c clientAuth) Initiate(ctx context.Context, server ipc.ServerName) (ipc.Session, error) {
	service, err := c.trusted(ctx, server)
	if err != nil {
		return nil, err
	}
	session, err := c.NewSASLClient(ctx, service.String(), c.options.Protection...)
	if err != nil {
		return nil, err
	}
	return session, nil
}

// trusted returns the principal that the server must go on to prove.
func (c clientAuth) trusted(ctx context.Context, server ipc.ServerName) (principal, error) {
	claimed, err := c.service(server.Service + "/" + server.Host)
	if err != nil {
		return claimed, fmt.Errorf("the server's name: %w", err)
	}
	if pattern := c.options.ServerPattern; pattern != "" {
		if matches, err := matchGlob(pattern, claimed.String()); err != nil || !matches {
			return claimed, errors.Join(fmt.Errorf("the server is %s, but %s.pattern is %s", claimed, keyServerPrincipal, pattern), err)
		}
		return claimed, nil
	}
	wanted, err := parsePrincipal(c.options.ServerPrincipal)
	if err != nil {
		return claimed, fmt.Errorf("%s: %w", keyServerPrincipal, err)
	}
	claimed.realm = cmp.Or(wanted.realm, claimed.realm) // A server does not state its realm.
	dialled, _, _ := net.SplitHostPort(server.Address)
	if claimed.name == wanted.name &&
		(claimed.host == wanted.host || wanted.host == hostPlaceholder && c.isNameOf(ctx, claimed.host, dialled)) {
		return claimed, nil
	}
	return claimed, fmt.Errorf("the server is %s, but %s asks for %s", claimed, keyServerPrincipal, ExpandHost(wanted.String(), dialled))
}

// isNameOf asks DNS only when the names differ, and only until it has said yes,
// so that a DNS outage locks nobody out.
func (c clientAuth) isNameOf(ctx context.Context, name, host string) bool {
	same := func(other string) bool { return strings.EqualFold(name, strings.TrimSuffix(other, ".")) }
	pair := name + " " + host
	if confirmed, _ := c.hostNames.Get(pair); confirmed || same(host) {
		return true
	}
	addresses, _ := c.options.Resolver.LookupAll(ctx, host)
	for _, address := range addresses {
		if canonical, err := c.options.Resolver.LookupAddr(ctx, address); err == nil && same(canonical) {
			c.hostNames.Put(pair, true)
			return true
		}
	}
	return false
}

// matchGlob follows Hadoop's globs: * crosses slashes, [!x] negates, and
// {a,b} gives alternatives.
func matchGlob(pattern, name string) (bool, error) {
	if before, after, found := strings.Cut(pattern, "}"); found && strings.Contains(before, "{") {
		open := strings.LastIndexByte(before, '{')
		for choice := range strings.SplitSeq(before[open+1:], ",") {
			if matches, err := matchGlob(before[:open]+choice+after, name); matches || err != nil {
				return matches, err
			}
		}
		return false, nil
	}
	return path.Match(strings.NewReplacer("/", "\x00", "[!", "[^").Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
}

// ServerAuth returns the value for ipc.ServerOptions.Auth.
func (l *Login) ServerAuth(protection []Protection) (ipc.ServerAuth, error) {
	if l.keytabPath == "" || l.self.host == "" {
		return nil, fmt.Errorf("a server needs a keytab and a principal of the form service/host, not %s", l.self)
	}
	return serverAuth{l, orAuthentication(protection)}, nil
}

type serverAuth struct {
	login   *Login
	allowed []Protection
}

func (s serverAuth) Name() (service, host string) { return s.login.self.name, s.login.self.host }

func (s serverAuth) Accept() ipc.ServerSession { return &acceptor{login: s.login, allowed: s.allowed} }
