//go:build integration

package zookeeper_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/keystore"
	"zkfc/internal/zookeeper"
	"zkfc/internal/zookeeper/jaas"
	"zkfc/lab/ensemble"
	"zkfc/lab/hadoop"
	"zkfc/lab/kdc"
)

const saslProvider = "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider"

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// wantIdentity checks whom the server takes the client for, after a reconnect too.
func wantIdentity(t *testing.T, cfg zookeeper.Config, want string, beforeReconnect func()) {
	t.Helper()
	cfg.ACL = nil
	s := dial(t, cfg)
	path := fmt.Sprint("/", s.ID())
	commit(t, s, zookeeper.CreateEphemeral(path, nil))
	beforeReconnect()
	s.Kick()
	commit(t, s, zookeeper.Set(path, nil, 0))
	if acl, err := s.GetACL(t.Context(), path); err != nil || fmt.Sprint(acl) != "["+want+":rwcda]" {
		t.Errorf("the ACL is %v, %v; want %s", acl, err, want)
	}
}

// wantRejected allows for ZooKeeper 3.4, which comes with Hadoop 2 and hangs up without saying why.
func wantRejected(t *testing.T, cfg zookeeper.Config) {
	t.Helper()
	cfg.FailFast = true
	_, err := zookeeper.Dial(t.Context(), cfg)
	if !hadoop.IsVersion2() {
		wantError(t, err, zookeeper.ErrAuthFailed)
	} else if err == nil || !strings.Contains(err.Error(), "SASL") {
		t.Errorf("got %v, want a failure of SASL", err)
	}
}

func withJAAS(t *testing.T, server string, o jaas.Options, module string) zookeeper.Config {
	t.Helper()
	o.File = writeFile(t, "Client { "+module+"; };")
	login, err := jaas.Load(o)
	must(t, err)
	cfg := config(server)
	cfg.SASL = login
	return cfg
}

func TestKerberos(t *testing.T) {
	realm, err := kdc.New(t.TempDir(), kdc.Options{})
	must(t, err)
	t.Cleanup(realm.Stop)
	serverKeytab, err := realm.Keytab("zk.keytab", "zookeeper/localhost")
	must(t, err)
	clientKeytab, err := realm.Keytab("nn.keytab", "nn/localhost", "impostor/127.0.0.1")
	must(t, err)
	cache, err := realm.Kinit("alice")
	must(t, err)
	const module = "com.sun.security.auth.module.Krb5LoginModule required "
	fromKeytab := func(keytab, name string) string {
		return fmt.Sprintf(module+"useKeyTab=true storeKey=true keyTab=%q principal=%q", keytab, realm.Principal(name))
	}
	server := startEnsemble(t, ensemble.Options{Config: []string{saslProvider}, JVMFlags: []string{
		realm.JavaOption(), "-Djava.security.auth.login.config=" + writeFile(t, "Server { "+fromKeytab(serverKeytab, "zookeeper/localhost")+"; };"),
	}}).Servers[0].Addr

	wantRejected(t, withJAAS(t, server, jaas.Options{Krb5Conf: realm.ConfPath, ServiceName: "impostor"}, fromKeytab(clientKeytab, "nn/localhost")))

	fixed := jaas.Options{Krb5Conf: realm.ConfPath, ServerPrincipal: "zookeeper/localhost"}
	wantIdentity(t, withJAAS(t, server, fixed, fmt.Sprintf(module+"useTicketCache=true ticketCache=%q", cache)), "sasl:"+realm.Principal("alice"), func() {})

	// The hosts file turns 127.0.0.1 into localhost; no DNS server is asked.
	canonical := jaas.Options{Krb5Conf: realm.ConfPath, Canonicalize: true}
	wantIdentity(t, withJAAS(t, server, canonical, fromKeytab(clientKeytab, "nn/localhost")), "sasl:"+realm.Principal("nn/localhost"), realm.Stop)
}

func TestSASLDigest(t *testing.T) {
	const module = "org.apache.zookeeper.server.auth.DigestLoginModule required "
	server := startEnsemble(t, ensemble.Options{Config: []string{saslProvider}, JVMFlags: []string{
		"-Djava.security.auth.login.config=" + writeFile(t, "Server { "+module+`user_hdfs="hünter2"; };`), "-Dzookeeper.fips-mode=false",
	}}).Servers[0].Addr
	wantIdentity(t, withJAAS(t, server, jaas.Options{}, module+`username="hdfs" password="hünter2"`), "sasl:hdfs", func() {})
	wantRejected(t, withJAAS(t, server, jaas.Options{}, module+`username="hdfs" password="wrong"`))
}

func TestTLS(t *testing.T) {
	dir := t.TempDir()
	store := func(name string) keystore.Store {
		return keystore.Store{Path: filepath.Join(dir, name), Password: "hunter2"}
	}
	keytool := func(args string) {
		cmd := exec.Command("keytool", strings.Fields(args+" -noprompt -storepass hunter2 -J-XX:TieredStopAtLevel=1")...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("keytool %s: %v\n%s", args, err, output)
		}
	}
	// One certificate serves both sides. As keytool makes it, its only name is the common name.
	keytool("-genkeypair -keyalg RSA -keysize 2048 -dname CN=zk -keystore key.jks -storetype JKS -keypass hunter2")
	keytool("-importkeystore -srckeystore key.jks -srcstorepass hunter2 -destkeystore key.p12 -deststoretype PKCS12")
	identities, err := store("key.jks").Identities()
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(identities[0].PrivateKey)
	must(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: identities[0].Certificate[0]})
	must(t, os.WriteFile(store("trust.pem").Path, certificate, 0o600))
	must(t, os.WriteFile(store("key.pem").Path, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), certificate...), 0o600))
	keytool("-importcert -file trust.pem -keystore trust.jks -storetype JKS")
	keytool("-importcert -file trust.pem -keystore trust.p12 -storetype PKCS12")

	var dist *hadoop.Dist
	if hadoop.IsVersion2() { // Its own ZooKeeper has no TLS, so such a cluster would use a newer one.
		dist, err = hadoop.Fetch(hadoop.DefaultVersion)
		must(t, err)
	}
	server := startEnsemble(t, ensemble.Options{Dist: dist, SecurePort: true, Config: []string{
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
		"ssl.keyStore.location=" + store("key.jks").Path, "ssl.keyStore.password=hunter2",
		"ssl.trustStore.location=" + store("trust.jks").Path, "ssl.trustStore.password=hunter2",
		"ssl.hostnameVerification=false",
	}}).Servers[0]
	secured := func(name string, keys, trust keystore.Store) zookeeper.Config {
		cfg := config(name + ":2281")
		cfg.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.SecureAddr)
		}
		cfg.TLS, err = keystore.ClientTLS(keys, trust)
		must(t, err)
		return cfg
	}
	for _, format := range []string{"jks", "p12", "pem"} {
		wantIdentity(t, secured("zk", store("key."+format), store("trust."+format)), "x509:CN=zk", func() {})
	}
	for want, cfg := range map[string]zookeeper.Config{
		"valid for zk, not other": secured("other", store("key.jks"), store("trust.jks")),
		"unknown authority":       secured("zk", store("key.jks"), keystore.Store{}),
	} {
		cfg.FailFast = true
		if _, err := zookeeper.Dial(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
