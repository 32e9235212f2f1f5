package settings

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"zkfc/internal/hadoop/conf"
)

type keys = map[string]string

var pair = keys{
	"dfs.nameservices":                  "prod",
	"dfs.ha.namenodes.prod":             "nn1,nn2",
	"dfs.ha.namenode.id":                "nn1",
	"dfs.namenode.rpc-address.prod.nn1": "one.test:8020",
	"dfs.namenode.rpc-address.prod.nn2": "two.test",
	"dfs.ha.automatic-failover.enabled": "true",
	"ha.zookeeper.quorum":               "a.test:2181, b.test",
	"dfs.namenode.shared.edits.dir":     "file:///mnt/edits",
}

func writeSite(t testing.TB, path string, values keys) {
	t.Helper()
	var text strings.Builder
	for key, value := range values {
		fmt.Fprintf(&text, "<property><name>%s</name><value>%s</value></property>\n", key, value)
	}
	if err := os.WriteFile(path, []byte("<configuration>\n"+text.String()+"</configuration>"), 0o644); err != nil {
		t.Fatal(err)
	}
}

// options writes pair with changes; an empty value removes a key.
func options(t testing.TB, changes keys) conf.Options {
	dir, values := t.TempDir(), maps.Clone(pair)
	maps.Copy(values, changes)
	writeSite(t, filepath.Join(dir, "hdfs-site.xml"), values)
	return conf.Options{Dir: dir, LookupEnv: func(string) (string, bool) { return "", false }}
}

// lookUp knows here.test as this host and there.test as another.
func lookUp(_ context.Context, host string) ([]netip.Addr, error) {
	if ip, ok := (keys{"here.test": "127.0.0.1", "there.test": "203.0.113.77"})[host]; ok {
		return []netip.Addr{netip.MustParseAddr(ip)}, nil
	}
	return nil, fmt.Errorf("no such host %s", host)
}

func loadLocal(t testing.TB, opts conf.Options) (*Local, error) {
	c, err := Load(opts)
	if err != nil {
		return nil, err
	}
	return c.Local(t.Context(), lookUp)
}

func mustLoad(t *testing.T, changes keys) *Local {
	t.Helper()
	l, err := loadLocal(t, options(t, changes))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDefaults(t *testing.T) {
	l := mustLoad(t, keys{"hadoop.tmp.dir": "/data"})
	expect(t, l.Peers[0].Service, Address{Host: "two.test", Port: 8020})
	expect(t, l.Peers[0].ZKFC, Address{Host: "two.test", Port: 8019})
	expect(t, l.Peers[0].WebURL, "http://two.test:9870")
	expect(t, l.HTTPBind, Address{Host: "one.test", Port: 8018})
	expect(t, l.ZooKeeper.Servers, []string{"a.test:2181", "b.test:2181"})
	expect(t, l.ZooKeeper.ElectionZnode, "/hadoop-ha/prod")
	expect(t, l.Lease.Duration, 10*time.Second)
	expect(t, l.Journal, Journal{Kind: FileJournal, Dir: "/mnt/edits"})
	expect(t, l.Gates, Gates{DNS: true, Clock: true, MaxSkew: Timeout{Key: "ha.ntp.max-skew", Duration: 3 * time.Second}})
	expect(t, l.Edits, Edits{
		EditsDirs:  []string{"/data/dfs/name"},
		TailPeriod: time.Minute, RollBacklog: 100000,
	})
}

func TestSuffixes(t *testing.T) {
	l := mustLoad(t, keys{
		"dfs.ha.automatic-failover.enabled": "", "dfs.ha.automatic-failover.enabled.prod": "TRUE",
		"ha.zookeeper.quorum": "", "ha.zookeeper.quorum.prod": "z.test:1/apps/hdfs", "ha.zookeeper.parent-znode": "/ha/",
		"ha.lease.duration": "9s", "ha.lease.duration.prod": "8s", "ha.lease.duration.prod.nn1": "700",
		"ha.failover.never-promote.prod.nn1":         "true",
		"dfs.namenode.name.dir.prod.nn1":             "/a/${dfs.ha.namenode.id}, file:///b%20c/",
		"dfs.namenode.servicerpc-address":            "ignored.test:1",
		"dfs.namenode.servicerpc-address.prod.nn2":   "hdfs://service.test:8040/",
		"dfs.namenode.lifeline.rpc-address.prod.nn2": "[::1]:8050",
		"dfs.ha.zkfc.port.prod.nn1":                  "9019",
		"dfs.namenode.rpc-bind-host":                 "0.0.0.0",
		"ha.http.address":                            ":9100",
		"dfs.http.policy":                            "https_only",
		"dfs.namenode.shared.edits.dir.prod":         "qjournal://j1.test;j2.test:1/prod",
	})
	peer := l.Peers[0]
	expect(t, []string{l.ZooKeeper.Chroot, l.ZooKeeper.ElectionZnode}, []string{"/apps/hdfs", "/ha/prod"})
	expect(t, l.Lease, Timeout{Key: "ha.lease.duration.prod.nn1", Duration: 700 * time.Millisecond})
	expect(t, []bool{l.Self.NeverPromote, peer.NeverPromote}, []bool{true, false})
	expect(t, l.Edits.EditsDirs, []string{"/a/nn1", "/b c"})
	expect(t, []Address{l.Self.Service, l.RPCBind, l.HTTPBind}, []Address{{Host: "one.test", Port: 8020}, {Host: "0.0.0.0", Port: 9019}, {Host: "", Port: 9100}})
	expect(t, []Address{peer.ZKFC, peer.HTTP, peer.HealthAddress()}, []Address{{Host: "service.test", Port: 8019}, {Host: "service.test", Port: 9100}, {Host: "::1", Port: 8050}})
	expect(t, peer.WebURL, "https://two.test:9871")
	expect(t, l.Journal, Journal{Kind: QuorumJournal, ID: "prod", Nodes: []Address{{Host: "j1.test", Port: 8485}, {Host: "j2.test", Port: 1}}})
}

func TestPeersAreFencedWithTheirOwnMethodsOrElseOurs(t *testing.T) {
	for want, changes := range map[string]keys{
		"shell(ours ${target_host})": {},
		"shell(theirs)":              {"dfs.ha.fencing.methods.prod.nn2": "shell(theirs)"},
	} {
		changes["dfs.ha.fencing.methods.prod.nn1"] = "shell(ours ${target_host})"
		f, err := mustLoad(t, changes).Peers[0].Fencing()
		if err != nil || f.Methods.Text != want {
			t.Errorf("got %q, %v; want %q", f.Methods.Text, err, want)
		}
	}
}

func TestSlipsAreNamed(t *testing.T) {
	for _, c := range []struct{ key, value, cause string }{
		{"ha.zookeeper.quorum", "a:2181;b:2181", "not semicolons"},
		{"ha.zookeeper.quorum", "a:2181 b:2181", "commas"},
		{"ha.zookeeper.quorum", "a:2181，b:2181", "host:port"},
		{"ha.zookeeper.quorum", "a:2181/x,b:2181/x", "chroot is written once"},
		{"ha.zookeeper.quorum", "zk://a:2181", "host:port"},
		{"ha.zookeeper.quorum.prod", "${ZK_HOSTS}", "${ZK_HOSTS} was never filled in"},
		{"ha.zookeeper.parent-znode", "hadoop-ha", "start with /"},
		{"dfs.ha.namenodes.prod", "one.test:8020,two.test:8020", "short ids belong here"},
		{"dfs.ha.namenodes.prod", "nn1 nn2", "commas"},
		{"dfs.nameservices", "hdfs://prod", "short ids belong here"},
		{"dfs.ha.namenode.id", "${env.NODE}", "never filled in"},
		{"dfs.ha.namenode.id", "nn3", "no such id"},
		{"dfs.namenode.rpc-address.prod.nn2", "two.test:80200", "up to 65535"},
		{"dfs.namenode.lifeline.rpc-address.prod.nn2", "two.test", "lacks a port"},
		{"ha.zookeeper.session-timeout.ms", "10000000000", "too large"},
		{"ha.health-monitor.rpc-timeout.ms", "45s", "without a unit"},
		{"ha.lease.duration", "1", "a bare number is milliseconds"},
		{"ha.lease.duration", "9999999999999999d", "too large"},
		{"dfs.ha.automatic-failover.enabled", "yes", "true or false"},
		{"dfs.namenode.shared.edits.dir", "file://mnt/edits", "three slashes"},
		{"dfs.namenode.shared.edits.dir", "mnt/edits", "relative"},
		{"dfs.namenode.shared.edits.dir", "qjournal://a:1,b:1/x", "semicolons"},
		{"dfs.namenode.shared.edits.dir", "qjournal://a:1;b:1", "id is missing"},
		{"ha.promotion.checks", "dns,ntp", "none of dns, clock"},
		{"ha.ntp.servers", "a;b", "not semicolons"},
		{"ha.http.address", "8018", "a port follows a colon"},
		{"ha.log.format", "yaml", "none of text, json"},
	} {
		_, err := loadLocal(t, options(t, keys{c.key: c.value}))
		for _, want := range []string{c.key + " = ", c.value, "hdfs-site.xml:", c.cause} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("%s=%s: got %v, want one error with %q", c.key, c.value, err, want)
			}
		}
	}
}

func TestAutomaticFailoverSetOnlyInCoreSite(t *testing.T) {
	opts := options(t, keys{keyAutomatic.Name: ""})
	writeSite(t, filepath.Join(opts.Dir, "core-site.xml"), keys{keyAutomatic.Name: "true"})
	if _, err := loadLocal(t, opts); !errors.Is(err, ErrAutomaticFailoverOff) || !strings.Contains(err.Error(), "move that to hdfs-site.xml") {
		t.Errorf("got %v", err)
	}
}

func TestIdentity(t *testing.T) {
	federation := func(prod1, prod2, logs1, logs2, id string) keys {
		return keys{
			"dfs.nameservices": "prod,logs,plain", "dfs.ha.namenodes.logs": "nn1,nn2", "dfs.ha.namenode.id": id,
			"dfs.namenode.rpc-address.prod.nn1": prod1, "dfs.namenode.rpc-address.prod.nn2": prod2,
			"dfs.namenode.rpc-address.logs.nn1": logs1, "dfs.namenode.rpc-address.logs.nn2": logs2,
		}
	}
	for want, changes := range map[string]keys{
		"logs.nn2":               federation("there.test", "gone.test", "there.test", "here.test", ""),
		"prod.nn2":               federation("here.test", "here.test", "here.test", "there.test", "nn2"),
		"prod.nn1":               federation("here.test", "there.test", "bad:port", "there.test", ""),
		"are all on this host":   federation("here.test", "127.0.0.2", "there.test", "there.test", ""),
		"no such host gone.test": federation("there.test", "gone.test", "there.test", "there.test", ""),
	} {
		l, err := loadLocal(t, options(t, changes))
		if err == nil && l.Nameservice.ID+"."+l.Self.ID != want || err != nil && (!errors.Is(err, ErrIdentity) || !strings.Contains(err.Error(), want) || !strings.Contains(want, " ")) {
			t.Errorf("got %+v, %v; want %s", l, err, want)
		}
	}
}

func TestClientHostNeedsOnlyAddresses(t *testing.T) {
	c, err := Load(options(t, keys{"dfs.ha.namenode.id": "", "ha.zookeeper.quorum": "a;b", "dfs.namenode.shared.edits.dir": ""}))
	if err != nil {
		t.Fatal(err)
	}
	ns, err := c.Nameservice("")
	if err != nil {
		t.Fatal(err)
	}
	journal, err := ns.Nodes[0].Journal()
	if len(ns.Nodes) != 2 || journal.Kind != NoJournal || err != nil {
		t.Errorf("got %v, %v, %v", ns.Nodes, journal, err)
	}
}

func TestSharedSettingsIgnoreSpellingAndHoldNoSecrets(t *testing.T) {
	plain := mustLoad(t, nil).Self.Shared()
	expect(t, mustLoad(t, keys{
		"dfs.ha.namenode.id": "nn2", "dfs.ha.namenodes.prod": " nn1 ,\n nn2", "dfs.namenode.shared.edits.dir": "/mnt/edits/",
		"ha.zookeeper.auth": "digest:u:secret", "dfs.ha.fencing.methods": "shell(ipmi -P secret)",
	}).Self.Shared(), plain)
	expect(t, mustLoad(t, keys{"ha.lease.duration.prod.nn1": "1s"}).Self.Shared()["ha.lease.duration"], "1s")
}

func TestZooKeeperAccess(t *testing.T) {
	authFile := filepath.Join(t.TempDir(), "auth")
	if err := os.WriteFile(authFile, []byte("digest:u:p\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	opts := options(t, keys{"ha.zookeeper.auth.prod": "@" + authFile, keyZKFCTLS.Name: "true", keyZKTLS.Name: "false"})
	opts.LookupEnv = func(name string) (string, bool) {
		text, ok := keys{"HDFS_ZKFC_OPTS": "-Djava.security.auth.login.config=/etc/jaas.conf"}[name]
		return text, ok
	}
	l, err := loadLocal(t, opts)
	if err != nil {
		t.Fatal(err)
	}
	a, err := l.Self.ZooKeeperAccess()
	if err != nil || a.Auth.Text != "digest:u:p" || !a.Auth.Secret || a.JAASFile != "/etc/jaas.conf" || a.TLS != nil {
		t.Errorf("got %+v, %v", a, err)
	}
	if _, err := mustLoad(t, keys{keyZKFCTLS.Name: "true"}).Self.ZooKeeperAccess(); err == nil || !strings.Contains(err.Error(), keyZKKeyStore.Name+" is not set") {
		t.Errorf("TLS without stores: got %v", err)
	}
}

func BenchmarkFiftyNameservices(b *testing.B) {
	values, ids := keys{}, []string{}
	for i := range 50 {
		id := fmt.Sprint("ns", i)
		ids, values["dfs.ha.namenodes."+id] = append(ids, id), "nn1,nn2"
		for _, node := range []string{"nn1", "nn2"} {
			values["dfs.namenode.rpc-address."+id+"."+node] = id + node + ".test:8020"
			values["dfs.namenode.http-address."+id+"."+node] = id + node + ".test:9870"
		}
	}
	values["dfs.nameservices"] = strings.Join(ids, ",")
	opts := options(b, values)
	for b.Loop() {
		c, err := Load(opts)
		if err != nil {
			b.Fatal(err)
		}
		if all, err := c.Nameservices(); len(all) != 50 {
			b.Fatal(err)
		}
	}
}
