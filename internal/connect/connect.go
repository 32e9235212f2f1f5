// Package connect turns settings into clients and server options, for the
// controller and for haadmin alike. Nothing here dials until it is used.
package connect

import (
	"cmp"
	"log/slog"

	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/resolve"
	"zkfc/internal/settings"
)

// userVariable overrides the user under simple authentication.
const userVariable = "HADOOP_USER_NAME"

// Options replace parts of the outside world. The zero value is the real one.
type Options struct {
	Logger   *slog.Logger     // Nil is silent.
	Resolver resolve.Resolver // The zero value is the system's.
	Dial     ipc.DialFunc     // Is given unresolved names. Nil dials with Resolver.
}

// Connector holds one identity and makes clients that use it.
type Connector struct {
	cluster    *settings.Cluster
	options    Options
	user       string // The name given under simple authentication.
	krb5       *kerberos.Config
	login      *kerberos.Login // Nil without Kerberos.
	protection []kerberos.Protection

	// renewals is nil in haadmin, which does not outlive its tickets.
	renewals *renewals
}

func newConnector(cluster *settings.Cluster, options Options) *Connector {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	if options.Dial == nil {
		options.Dial = options.Resolver.DialContext
	}
	c := &Connector{cluster: cluster, options: options}
	c.user = cmp.Or(c.env(userVariable), cluster.Config.Property(userVariable).Text, cluster.Config.Property("user.name").Text)
	return c
}

// Resolver returns the one that the clients use.
func (c *Connector) Resolver() resolve.Resolver { return c.options.Resolver }

// ClientOptions returns the options for any protocol on any of node's ports.
func (c *Connector) ClientOptions(node *settings.Node) ipc.ClientOptions {
	return ipc.ClientOptions{
		User:                c.user,
		Auth:                c.clientAuth(node),
		AllowSimpleFallback: c.cluster.Security.FallbackToSimple,
		ConnectTimeout:      c.cluster.Timeouts.Connect,
		Dial:                c.options.Dial,
	}
}

// Service returns a client for a protocol on the NameNode's service port.
func (c *Connector) Service(node *settings.Node, protocol string) *ipc.Client {
	return ipc.NewClient(node.Service.String(), protocol, c.ClientOptions(node))
}

// Health returns a client for ha.ServiceProtocol on the NameNode's lifeline
// port, or else its service port.
func (c *Connector) Health(node *settings.Node) *ipc.Client {
	return ipc.NewClient(node.HealthAddress().String(), ha.ServiceProtocol, c.ClientOptions(node))
}

// Controller returns a client for a protocol on the port of node's controller.
func (c *Connector) Controller(node *settings.Node, protocol string) *ipc.Client {
	return ipc.NewClient(node.ZKFC.String(), protocol, c.ClientOptions(node))
}

// NameNode returns a client for questions about the edit log and safe mode.
func (c *Connector) NameNode(node *settings.Node) *namenode.Client {
	return namenode.NewClient(node.Service.String(), c.ClientOptions(node))
}
