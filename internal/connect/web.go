package connect

import (
	"crypto/tls"
	"fmt"
	"strings"

	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/keystore"
	"zkfc/internal/settings"
)

// JMX returns a client for the NameNode's web server.
func (c *Connector) JMX(node *settings.Node) (*namenode.JMX, error) {
	options := namenode.JMXOptions{User: c.user, Dial: c.options.Dial}
	if c.login != nil {
		options.Negotiate = c.login.Negotiate
	}
	if strings.HasPrefix(node.WebURL, "https:") {
		stores, err := c.cluster.WebTLS()
		if err != nil {
			return nil, err
		}
		options.TLS, err = clientTLS(stores)
		if err != nil {
			return nil, err
		}
	}
	return namenode.NewJMX(node.WebURL, options), nil
}

func clientTLS(stores settings.TLSStores) (*tls.Config, error) {
	config, err := keystore.ClientTLS(stores.Key.Store, stores.Trust.Store)
	if err != nil {
		return nil, fmt.Errorf("reading the stores of %s and %s: %w", stores.Key.Setting.Key, stores.Trust.Setting.Key, err)
	}
	return config, nil
}
