package connect

import (
	"log/slog"

	"zkfc/internal/resolve"
	"zkfc/internal/settings"
)

// OnOwnNetwork is ForController with the configured DNS servers. Only RPC and ZooKeeper get the
// network's memory: a fencing method must not succeed against an address that its target no longer has.
func OnOwnNetwork(local *settings.Local, log *slog.Logger) (*Connector, *resolve.Network, error) {
	resolver, err := resolve.New(resolve.Config{Servers: local.Gates.DNSServers})
	if err != nil {
		return nil, nil, err
	}
	network := resolve.NewNetwork(resolver, local.Self.Service.Host, local.Self.HealthAddress().Host)
	connector, err := ForController(local, Options{Logger: log, Resolver: network.Resolver, Dial: network.DialContext})
	return connector, network, err
}
