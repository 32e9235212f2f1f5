package jaas

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"time"

	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/kept"
	"zkfc/internal/zookeeper"
)

// lookupLimit bounds the search for a server's canonical name, which delays a reconnect.
const lookupLimit = 500 * time.Millisecond

type kerberosLogin struct {
	login     *kerberos.Login
	options   Options
	canonical kept.Map[string] // The last canonical name found for each host.
}

func newKerberosLogin(module map[string]string, o Options) (Login, error) {
	config, err := kerberos.LoadConfig(o.Krb5Conf)
	if err != nil {
		return nil, err
	}
	isSet := func(option string) bool { return strings.EqualFold(module[option], "true") }
	var login *kerberos.Login
	switch {
	// Given both, Java tries the cache first. But only a keytab lasts as long as a daemon.
	case isSet("useKeyTab") && module["keyTab"] != "" && module["principal"] != "":
		login, err = kerberos.FromKeytab(config, module["principal"], strings.TrimPrefix(module["keyTab"], "file:"))
		if err != nil && isSet("useTicketCache") {
			if cached, cacheErr := kerberos.FromTicketCache(config, module["ticketCache"]); cacheErr == nil {
				login, err = cached, nil
			}
		}
	case isSet("useTicketCache"):
		login, err = kerberos.FromTicketCache(config, module["ticketCache"])
	default:
		err = errors.New("Krb5LoginModule needs useKeyTab=true with keyTab and principal, or useTicketCache=true")
	}
	if err != nil {
		return nil, err
	}
	_, clientRealm, _ := strings.Cut(login.Principal(), "@")
	o.ServerRealm, o.ServiceName = cmp.Or(o.ServerRealm, clientRealm), cmp.Or(o.ServiceName, "zookeeper")
	return &kerberosLogin{login: login, options: o, canonical: kept.Map[string]{Topic: "canonical name"}}, nil
}

func (k *kerberosLogin) Start(ctx context.Context, host string) (zookeeper.SASLExchange, error) {
	client, err := k.login.NewSASLClient(ctx, k.serverPrincipal(ctx, host))
	if err != nil {
		return nil, err
	}
	return client, nil
}

func (k *kerberosLogin) Run(ctx context.Context, servers []string, logger *slog.Logger) {
	for _, server := range servers {
		host, _, err := net.SplitHostPort(server)
		if err == nil {
			err = k.login.Prefetch(k.serverPrincipal(ctx, host))
		}
		if err != nil {
			logger.Warn("cannot keep a ticket ready for a ZooKeeper server", "server", server, "error", err)
		}
	}
	k.login.Run(ctx, logger)
}

func (k *kerberosLogin) serverPrincipal(ctx context.Context, host string) string {
	name := k.options.ServerPrincipal
	if name == "" {
		name = k.options.ServiceName + "/" + k.canonicalName(ctx, host)
	}
	if !strings.Contains(name, "@") {
		name += "@" + k.options.ServerRealm
	}
	return name
}

// canonicalName is what host's address is called in reverse DNS, or was when that last worked.
func (k *kerberosLogin) canonicalName(ctx context.Context, host string) string {
	if !k.options.Canonicalize {
		return host
	}
	_, _ = k.canonical.Lookup(ctx, host, k.lookUpCanonical) // Even after a denial, the last name is the best guess.
	name, _ := k.canonical.Get(host)
	return cmp.Or(name, host)
}

func (k *kerberosLogin) lookUpCanonical(ctx context.Context, host string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	addresses, err := k.options.Resolver.LookupHost(ctx, host)
	if err != nil {
		return "", err
	}
	return k.options.Resolver.LookupAddr(ctx, addresses[0])
}
