package daemon

import (
	"log/slog"

	"zkfc/internal/connect"
	"zkfc/internal/resolve"
	"zkfc/internal/settings"
)

func newNetwork(local *settings.Local) (*resolve.Network, error) {
	resolver, err := resolve.New(resolve.Config{Servers: local.Gates.DNSServers})
	return resolve.NewNetwork(resolver, local.Self.Service.Host, local.Self.HealthAddress().Host), err
}

// connectOptions gives only RPC and ZooKeeper the network's memory. A fencing
// method must not succeed against an address that its target no longer has.
func connectOptions(network *resolve.Network, log *slog.Logger) connect.Options {
	return connect.Options{Logger: log, Resolver: network.Resolver, Dial: network.DialContext}
}
