package connect

import (
	"zkfc/internal/settings"
	"zkfc/internal/zookeeper"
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
	if config.ACL, err = zookeeper.ParseACLs(access.ACL.Text); err != nil {
		return zookeeper.Config{}, access.ACL.Errorf("%w", err)
	}
	if config.Auth, err = zookeeper.ParseAuth(access.Auth.Text); err != nil {
		return zookeeper.Config{}, access.Auth.Errorf("%w", err)
	}
	if access.TLS != nil {
		if config.TLS, err = clientTLS(*access.TLS); err != nil {
			return zookeeper.Config{}, err
		}
	}
	return config, nil
}
