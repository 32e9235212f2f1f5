// Package connecttest runs a controller's port and its callers from settings, for tests.
package connecttest

import (
	"context"
	"maps"
	"net"
	"testing"

	"zkfc/internal/connect"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/settings"
)

var protocols = []string{ha.ZKFCProtocol, "second.Protocol"}

// LoadLocal reads the settings of nn1 in a pair, with these changes and this environment.
func LoadLocal(t *testing.T, dir string, changes, env map[string]string) *settings.Local {
	t.Helper()
	values := map[string]string{
		"dfs.nameservices": "ns", "dfs.ha.namenodes.ns": "nn1,nn2", "dfs.ha.namenode.id": "nn1",
		"dfs.namenode.rpc-address.ns.nn1": "one.test", "dfs.namenode.rpc-address.ns.nn2": "two.test",
		"dfs.ha.automatic-failover.enabled": "true", "ha.zookeeper.quorum": "zk.test/chroot", "dfs.namenode.shared.edits.dir": "/edits",
	}
	maps.Copy(values, changes)
	opts := conf.Options{Dir: dir, LookupEnv: func(name string) (string, bool) { text, ok := env[name]; return text, ok }}
	for key, value := range values {
		opts.Defines = append(opts.Defines, conf.Define{Key: key, Value: value})
	}
	cluster, err := settings.Load(opts)
	if err != nil {
		t.Fatal(err)
	}
	local, err := cluster.Local(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return local
}

// Controller returns the connector of a controller, for the length of the test.
func Controller(t *testing.T, local *settings.Local) *connect.Connector {
	t.Helper()
	c, err := connect.ForController(local, connect.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Serve runs a controller's port, and returns options that lead every name there.
func Serve(t *testing.T, local *settings.Local) connect.Options {
	t.Helper()
	options, err := Controller(t, local).ServerOptions()
	if err != nil {
		t.Fatal(err)
	}
	server := ipc.NewServer(options)
	for _, protocol := range protocols {
		server.Register(protocol, ipc.Methods{"ping": func(context.Context, ipc.Caller, []byte) ([]byte, error) { return nil, nil }})
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return connect.Options{Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	}}
}

// ExpectAccess calls both protocols as haadmin would; refusal is an exception class, or "".
func ExpectAccess(t *testing.T, who string, local *settings.Local, options connect.Options, refusal string) {
	t.Helper()
	c, err := connect.ForAdmin(local.Cluster, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, protocol := range protocols {
		client := c.Controller(local.Self, protocol)
		_, err := client.Call(t.Context(), "ping", nil)
		client.Close()
		if refusal == "" && err != nil || refusal != "" && !ipc.IsRemote(err, refusal) {
			t.Errorf("%s on %s: got %v, want refusal %q", who, protocol, err, refusal)
		}
	}
}
