package connect

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/kept"
	"zkfc/internal/settings"
)

// The variables with which Hadoop's own clients log in from a keytab.
const (
	keytabVariable    = "KRB5KEYTAB"
	principalVariable = "KRB5PRINCIPAL"
)

// renewals are the goroutines that keep tickets fresh.
type renewals struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// ForController returns the daemon's Connector. Under Kerberos it uses the
// NameNode's keytab, and fetches and renews tickets for the whole nameservice
// in the background until Close, so that no failover waits for the KDC.
func ForController(local *settings.Local, options Options) (*Connector, error) {
	c := newConnector(local.Cluster, options)
	c.renewals = &renewals{}
	c.renewals.ctx, c.renewals.stop = context.WithCancel(context.Background())
	if !c.cluster.Security.Kerberos {
		return c, nil
	}
	if err := c.logInAsController(local); err != nil {
		c.Close()
		return nil, fmt.Errorf("logging in to Kerberos: %w", err)
	}
	return c, nil
}

func (c *Connector) logInAsController(local *settings.Local) (err error) {
	if err := c.loadKerberos(); err != nil {
		return err
	}
	principalOf := func(n *settings.Node) string {
		host, _ := kept.AtStart("principal's host", n.RPC.Host, func() (string, error) { return c.Resolver().HostName(c.renewals.ctx, n.RPC.Host), nil })
		return kerberos.ExpandHost(n.Principal, host)
	}
	c.login, err = kerberos.FromKeytab(c.krb5, principalOf(local.Self), local.Keytab)
	if err != nil {
		return err
	}
	var services []string
	for _, n := range local.Nameservice.Nodes {
		if n.Principal != "" {
			services = append(services, principalOf(n))
		}
	}
	if web, err := url.Parse(local.Self.WebURL); err == nil && c.cluster.Security.SPNEGO {
		services = append(services, "HTTP/"+strings.ToLower(web.Hostname()))
	}
	c.keepFresh(c.login.Run)
	return c.login.Prefetch(services...)
}

// ForAdmin returns haadmin's Connector. Under Kerberos it uses the keytab in
// $KRB5KEYTAB as $KRB5PRINCIPAL, or else the ticket cache.
func ForAdmin(cluster *settings.Cluster, options Options) (*Connector, error) {
	c := newConnector(cluster, options)
	if !cluster.Security.Kerberos {
		return c, nil
	}
	if err := c.logInAsUser(); err != nil {
		return nil, fmt.Errorf("logging in to Kerberos: %w", err)
	}
	return c, nil
}

func (c *Connector) logInAsUser() (err error) {
	if err := c.loadKerberos(); err != nil {
		return err
	}
	switch keytab, principal := c.env(keytabVariable), c.env(principalVariable); {
	case keytab == "":
		c.login, err = kerberos.FromTicketCache(c.krb5, c.env("KRB5CCNAME"))
	case principal == "":
		err = fmt.Errorf("%s is set, so %s must name a principal in it", keytabVariable, principalVariable)
	default:
		c.login, err = kerberos.FromKeytab(c.krb5, principal, keytab)
	}
	return err
}

func (c *Connector) loadKerberos() (err error) {
	c.protection, err = kerberos.ParseProtection(strings.Join(c.cluster.Security.Protection, ","))
	if err != nil {
		return err
	}
	c.krb5, err = kerberos.LoadConfig(c.krb5Path())
	return err
}

func (c *Connector) krb5Path() string {
	return cmp.Or(c.cluster.Security.Krb5Conf, c.env("KRB5_CONFIG"))
}

func (c *Connector) env(name string) string {
	text, _ := c.cluster.LookupEnv(name)
	return text
}

func (c *Connector) keepFresh(renew func(context.Context, *slog.Logger)) {
	if r := c.renewals; r != nil {
		r.running.Go(func() { renew(r.ctx, c.options.Logger) })
	}
}

// Login returns the Kerberos login, or nil under simple authentication.
func (c *Connector) Login() *kerberos.Login { return c.login }

// Close ends the renewal of tickets. Clients are closed by whoever asked for them.
func (c *Connector) Close() {
	if r := c.renewals; r != nil {
		r.stop()
		r.running.Wait()
	}
}

func (c *Connector) clientAuth(node *settings.Node) ipc.ClientAuth {
	if c.login == nil {
		return nil
	}
	return c.login.ClientAuth(kerberos.ClientOptions{
		ServerPrincipal: node.Principal,
		ServerPattern:   c.cluster.Security.PrincipalPattern,
		Protection:      c.protection,
		Resolver:        c.options.Resolver,
	})
}
