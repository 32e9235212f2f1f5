package daemon

import (
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/kept/kepttest"
	"zkfc/internal/settings"
)

// siteWithEveryKindOfFile lacks only Kerberos's, which the tests on a real KDC cover.
func siteWithEveryKindOfFile(t *testing.T, dir string) map[string]string {
	lender := httptest.NewTLSServer(nil) // For its key and certificate.
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	store, err := os.ReadFile("../hadoop/credentials/testdata/store.jceks")
	if err != nil {
		t.Fatal(err)
	}
	xml := func(properties ...string) string {
		var text strings.Builder
		for _, property := range properties {
			name, value, _ := strings.Cut(strings.ReplaceAll(property, "$DIR", dir), "=")
			text.WriteString("<property><name>" + name + "</name><value>" + value + "</value></property>")
		}
		return "<configuration>" + text.String() + "</configuration>"
	}
	return map[string]string{
		"core-site.xml": `<configuration><include href="included.xml"/></configuration>`,
		"included.xml": xml(
			"ha.zookeeper.quorum=127.0.0.1:1", "ha.ntp.servers=127.0.0.1:1", "ha.dns.servers=127.0.0.1:1", "ha.zookeeper.acl=@$DIR/acl",
			"hadoop.security.authorization=true", "ha.http.web-config-file=$DIR/web.yml", "hadoop.zk.ssl.enabled=true",
			"hadoop.zk.ssl.keystore.location=$DIR/key.pem", "hadoop.zk.ssl.truststore.location=$DIR/key.pem",
			"hadoop.security.credential.provider.path=jceks://file$DIR/store.jceks",
			"hadoop.security.credstore.java-keystore-provider.password-file=password"),
		"hdfs-site.xml": xml(
			"dfs.nameservices=ns", "dfs.ha.namenodes.ns=nn1,nn2", "dfs.ha.automatic-failover.enabled=true", "dfs.http.policy=HTTPS_ONLY",
			"dfs.namenode.rpc-address.ns.nn1=192.0.2.1:8020", "dfs.namenode.rpc-address.ns.nn2=127.0.0.12:8020",
			"dfs.namenode.shared.edits.dir=file://"+t.TempDir(), "dfs.ha.fencing.methods=shell(/bin/true)"),
		"hadoop-policy.xml": xml("security.zkfc.protocol.acl=hdfs"),
		"ssl-client.xml":    xml("ssl.client.truststore.location=$DIR/trust.pem"),
		"acl":               "world:anyone:rwcda",
		"store.jceks":       string(store),
		"password":          "none",
		"jaas.conf":         `Client { org.apache.zookeeper.server.auth.DigestLoginModule required username="hdfs" password="secret"; };`,
		"web.yml":           "tls_server_config: {cert_file: key.pem, key_file: key.pem}",
		"trust.pem":         string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		"key.pem": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})) +
			string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
	}
}

func TestAReplacementIsBuiltWithoutAnyFile(t *testing.T) {
	dir, site := filepath.Join(t.TempDir(), "conf"), fstest.MapFS{}
	for name, text := range siteWithEveryKindOfFile(t, dir) {
		site[name] = &fstest.MapFile{Data: []byte(text)}
	}
	options := conf.Options{Dir: dir, Defines: []conf.Define{{Key: "java.security.auth.login.config", Value: dir + "/jaas.conf"}}}
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		startUp := func() {
			cluster, err := settings.Load(options)
			check(err)
			local, err := cluster.Local(t.Context(), nil)
			check(err)
			d, err := New(local, slog.New(slog.DiscardHandler))
			check(err)
			defer d.Close()
			if zk := d.zooKeeper; local.Self.ID != "nn2" || len(zk.Auth) != 1 || zk.TLS == nil || zk.SASL == nil {
				t.Errorf("it is %s, with %d credentials for ZooKeeper; TLS: %v, SASL: %v", local.Self.ID, len(zk.Auth), zk.TLS != nil, zk.SASL != nil)
			}
		}
		guard := new(kepttest.Guard)
		check(os.CopyFS(dir, site))
		guard.Start(t, startUp)
		check(os.RemoveAll(dir))
		guard.Start(t, startUp)
		for name := range site {
			if !strings.Contains(guard.Log(), filepath.Join(dir, name)) {
				t.Errorf("the log does not name %s:\n%s", name, guard.Log())
			}
		}
	})
}
