package connect

import (
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/fence"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/settings"
)

type keys = map[string]string

func loadLocal(t *testing.T, dir string, changes, env keys) *settings.Local {
	t.Helper()
	values := keys{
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

func controller(t *testing.T, local *settings.Local) *Connector {
	t.Helper()
	c, err := ForController(local, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

var protocols = []string{ha.ZKFCProtocol, "second.Protocol"}

// serve runs a controller's port, and returns options that lead every name there.
func serve(t *testing.T, local *settings.Local) Options {
	t.Helper()
	options, err := controller(t, local).ServerOptions()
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
	return Options{Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	}}
}

// expectAccess calls both protocols as haadmin would; refusal is an exception class, or "".
func expectAccess(t *testing.T, who string, local *settings.Local, options Options, refusal string) {
	t.Helper()
	c, err := ForAdmin(local.Cluster, options)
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

func TestAdministratorsAndPolicyGuardEveryProtocol(t *testing.T) {
	dir := t.TempDir()
	policy := `<configuration><property name="security.zkfc.protocol.acl.blocked" value="mallory"/></configuration>`
	if err := os.WriteFile(filepath.Join(dir, "hadoop-policy.xml"), []byte(policy), 0o644); err != nil {
		t.Fatal(err)
	}
	options := serve(t, loadLocal(t, dir, keys{
		"hadoop.security.authorization":              "true",
		"dfs.cluster.administrators":                 " operators",
		"hadoop.user.group.static.mapping.overrides": "alice=operators;mallory=operators;bob=;hdfs=",
	}, keys{userVariable: "hdfs"}))
	for user, refusal := range (keys{"hdfs": "", "alice": "", "bob": ipc.ClassAccessControl, "mallory": ipc.ClassAuthorization}) {
		expectAccess(t, user, loadLocal(t, dir, nil, keys{userVariable: user}), options, refusal)
	}
}

func TestZooKeeper(t *testing.T) {
	jaasFile := filepath.Join(t.TempDir(), "jaas.conf")
	section := `Client { org.apache.zookeeper.server.auth.DigestLoginModule required username="u" password="p"; };`
	if err := os.WriteFile(jaasFile, []byte(section), 0o600); err != nil {
		t.Fatal(err)
	}
	local := loadLocal(t, "", keys{"ha.zookeeper.auth.ns": "digest:u:p", "java.security.auth.login.config": jaasFile}, nil)
	config, err := controller(t, local).ZooKeeper(local.Self)
	if err != nil || config.Chroot != "/chroot" || len(config.Auth) != 1 || len(config.ACL) != 1 || config.SASL == nil {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestErrorsNameTheKeyAndHideSecrets(t *testing.T) {
	for key, value := range (keys{"ha.zookeeper.auth": "hunter2", "ha.zookeeper.acl": "digest:u:hunter2", "dfs.ha.fencing.methods": "shell(ipmi -P hunter2"}) {
		local := loadLocal(t, "", keys{"dfs.ha.fencing.methods": "sshfence", key: value}, nil)
		c := controller(t, local)
		_, zkErr := c.ZooKeeper(local.Self)
		_, fenceErr := c.Fencer(local.Peers[0])
		if err := errors.Join(zkErr, fenceErr); err == nil || !strings.HasPrefix(err.Error(), key) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestMissingFencingIsRecognisable(t *testing.T) {
	local := loadLocal(t, "", nil, nil)
	if _, err := controller(t, local).Fencer(local.Peers[0]); !errors.Is(err, fence.ErrNoMethods) {
		t.Errorf("got %v", err)
	}
}
