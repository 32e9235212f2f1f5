package jaas

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/zookeeper"
)

// lookupLimit bounds the search for a server's canonical name, which delays a reconnect.
const lookupLimit = 500 * time.Millisecond

type kerberosLogin struct {
	login     *kerberos.Login
	options   Options
	canonical sync.Map // The last canonical name found for each host.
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
	return &kerberosLogin{login: login, options: o}, nil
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
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	if addresses, err := k.options.Resolver.LookupHost(ctx, host); err == nil {
		if names, _ := k.options.Resolver.LookupAddr(ctx, addresses[0]); len(names) > 0 {
			k.canonical.Store(host, strings.TrimSuffix(names[0], "."))
		}
	}
	name, _ := k.canonical.LoadOrStore(host, host)
	return name.(string)
}
