package connect

import (
	"context"
	"log/slog"

	"zkfc/internal/settings"
	"zkfc/internal/zookeeper"
	"zkfc/internal/zookeeper/jaas"
)

// ZooKeeper returns the way to the ensemble that holds node's election. Call
// it once: in the daemon it may start the renewal of a second login.
func (c *Connector) ZooKeeper(node *settings.Node) (zookeeper.Config, error) {
	place, err := node.ZooKeeper()
	if err != nil {
		return zookeeper.Config{}, err
	}
	access, err := node.ZooKeeperAccess()
	if err != nil {
		return zookeeper.Config{}, err
	}
	config := zookeeper.Config{
		Servers:           place.Servers,
		Chroot:            place.Chroot,
		SessionTimeout:    place.SessionTimeout.Duration,
		SessionTimeoutKey: place.SessionTimeout.Key,
		Logger:            c.options.Logger,
		Dial:              c.options.Dial,
	}
	config.ACL, err = zookeeper.ParseACLs(access.ACL.Text)
	if err != nil {
		return zookeeper.Config{}, access.ACL.Errorf("%w", err)
	}
	config.Auth, err = zookeeper.ParseAuth(access.Auth.Text)
	if err != nil {
		return zookeeper.Config{}, access.Auth.Errorf("%w", err)
	}
	if access.TLS != nil {
		config.TLS, err = clientTLS(*access.TLS)
		if err != nil {
			return zookeeper.Config{}, err
		}
	}
	login, err := jaas.Load(jaas.Options{
		File:            access.JAASFile,
		Section:         access.JAASSection,
		ServiceName:     access.ServiceName,
		ServerPrincipal: access.ServerPrincipal,
		ServerRealm:     access.ServerRealm,
		Canonicalize:    access.Canonicalize,
		Krb5Conf:        c.krb5Path(),
		Property:        func(name string) string { return c.cluster.Config.Property(name).Text },
		Resolver:        c.options.Resolver,
	})
	if err != nil {
		return zookeeper.Config{}, err
	}
	if login != nil {
		config.SASL = login
		c.keepFresh(func(ctx context.Context, logger *slog.Logger) { login.Run(ctx, place.Servers, logger) })
	}
	return config, nil
}
