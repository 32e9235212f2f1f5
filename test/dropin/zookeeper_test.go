//go:build integration

package dropin

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/history"
	"zkfc/internal/keystore"
	"zkfc/internal/status"
	"zkfc/internal/zookeeper"
	"zkfc/internal/zookeeper/jaas"
	"zkfc/lab"
	"zkfc/lab/ensemble"
	"zkfc/lab/hadoop"
	"zkfc/lab/scenario"
)

const storePassword = "secret-of-the-stores"

// election is a protected place in ZooKeeper, as seen from outside the controllers.
type election struct {
	owner     zookeeper.Config // Has the credentials, and no chroot.
	anonymous string           // A server's plain port.
	parent    string
	acl       string // One entry, with all rights.
	secrets   []string
}

func reach(server string) zookeeper.Config {
	return zookeeper.Config{Servers: []string{server}, SessionTimeout: 30 * time.Second}
}

func dial(t *testing.T, config zookeeper.Config) *zookeeper.Session {
	t.Helper()
	session, err := zookeeper.Dial(patient(t), config)
	must(t, err)
	t.Cleanup(session.Close)
	return session
}

// require has the controllers write every kind of znode, then looks at each ACL and for each secret.
func (e election) require(t *testing.T, s *scenario.Scenario, active, standby *lab.Node) {
	t.Helper()
	handOver(t, s, lab.Ours, active, standby)
	controller := asSuperuser(t, s.Cluster, standby)
	for _, hold := range []bool{true, false} {
		_, err := controller.ChangePolicy(patient(t), status.PolicyChange{Hold: hold})
		must(t, err)
	}

	owner, stranger := dial(t, e.owner), dial(t, reach(e.anonymous))
	dir := e.parent + "/" + s.Nameservice()
	want := []string{
		failover.LockZnode, failover.CrumbZnode, failover.TermZnode, "zkfc-policy", history.Znode,
		failover.MemberPrefix + active.ID, failover.MemberPrefix + standby.ID,
	}
	waitUntil(t, fmt.Sprint(dir, " to hold ", want), func() bool {
		children, err := owner.Children(patient(t), dir)
		must(t, err)
		return !slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(children, name) })
	})
	configured, err := zookeeper.ParseACLs(e.acl)
	must(t, err)
	for paths := []string{e.parent}; len(paths) > 0; paths = paths[1:] {
		if acl, err := owner.GetACL(patient(t), paths[0]); err != nil || !slices.Equal(acl, configured) {
			t.Errorf("the ACL of %s is %v, %v; want %s", paths[0], acl, err, e.acl)
		}
		if _, _, err := stranger.Get(patient(t), paths[0]); !errors.Is(err, zookeeper.ErrNoAuth) {
			t.Errorf("a stranger who read %s got %v", paths[0], err)
		}
		children, err := owner.Children(patient(t), paths[0])
		must(t, err)
		for _, child := range children {
			paths = append(paths, paths[0]+"/"+child)
		}
	}
	for _, n := range s.Nodes {
		for where, text := range everythingSaidBy(t, s, n) {
			requireNoSecret(t, where+" of "+n.Name, text, e.secrets...)
		}
	}
}

func everythingSaidBy(t *testing.T, s *scenario.Scenario, n *lab.Node) map[string]string {
	t.Helper()
	said := map[string]string{}
	for _, path := range []string{"/", "/status", "/metrics", "/active", "/healthz"} {
		_, body, err := n.Get(path)
		must(t, err)
		said[path] = body
	}
	controller := asSuperuser(t, s.Cluster, n)
	history, err := controller.History(patient(t))
	must(t, err)
	rehearsal, err := controller.Rehearse(patient(t))
	must(t, err)
	answers, err := json.Marshal([]any{history, rehearsal})
	must(t, err)
	check := n.ZKFC(lab.Ours, "", "check")
	said["the answers over RPC"], said["zkfc check"], said["the log"] = string(answers), check.Stdout+check.Stderr, n.ControllerLog()
	return said
}

func requireNoSecret(t *testing.T, where, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%s gives away %q", where, secret)
		}
	}
}

// byDigest returns the election of a user with a password, and the value for ha.zookeeper.auth.
func byDigest(t *testing.T, server, parent, password string) (election, string) {
	t.Helper()
	digest := sha1.Sum([]byte("hdfs:" + password))
	e := election{
		owner: reach(server), anonymous: server, parent: parent, secrets: []string{password, storePassword},
		acl: "digest:hdfs:" + base64.StdEncoding.EncodeToString(digest[:]) + ":rwcda",
	}
	auth := "digest:hdfs:" + password
	var err error
	e.owner.Auth, err = zookeeper.ParseAuth(auth)
	must(t, err)
	return e, auth
}

// makeStores makes one self-signed certificate, which serves both sides.
func makeStores(t *testing.T) (keys, trust keystore.Store) {
	t.Helper()
	dir := t.TempDir()
	for _, args := range []string{
		"-genkeypair -keystore keys.jks -keyalg RSA -keysize 2048 -dname CN=hdfs -ext san=ip:127.0.0.1 -keypass " + storePassword,
		"-exportcert -keystore keys.jks -file certificate",
		"-importcert -keystore trust.jks -file certificate -noprompt",
	} {
		keytool := exec.Command(filepath.Join(release(t).JavaHome, "bin", "keytool"),
			strings.Fields(args+" -J-XX:TieredStopAtLevel=1 -storetype JKS -storepass "+storePassword)...)
		keytool.Dir = dir
		must(t, hadoop.Run(keytool))
	}
	return keystore.Store{Path: filepath.Join(dir, "keys.jks"), Password: storePassword},
		keystore.Store{Path: filepath.Join(dir, "trust.jks"), Password: storePassword}
}

func TestProtectedZooKeeper(t *testing.T) {
	dir := t.TempDir()
	options := lab.Options{Conf: lab.Conf{"ha.log.level": "debug"}, Env: []string{"HADOOP_CREDSTORE_PASSWORD=" + storePassword}}
	hasTLS := !hadoop.IsVersion2() // Hadoop 2 comes with ZooKeeper 3.4.
	var keys, trust keystore.Store
	if hasTLS {
		keys, trust = makeStores(t)
		options.ZooKeeper = ensemble.Options{SecurePort: true, Config: []string{
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
			"ssl.keyStore.location=" + keys.Path, "ssl.keyStore.password=" + keys.Password,
			"ssl.trustStore.location=" + trust.Path, "ssl.trustStore.password=" + trust.Password,
		}}
	}
	var chrooted election
	options.Prepare = func(c *lab.Cluster) error {
		const chroot = "/tenant"
		server := c.ZooKeeper.Servers[0].Addr
		must(t, c.ZooKeeper.WaitServing())
		open := reach(server)
		var err error
		open.ACL, err = zookeeper.ParseACLs("world:anyone:rwcda")
		must(t, err)
		must(t, dial(t, open).EnsurePath(patient(t), chroot, false))
		var auth string
		chrooted, auth = byDigest(t, server, chroot+"/hadoop-ha", "secret-in-a-file")
		return c.SetConf(lab.Conf{
			"ha.zookeeper.quorum": server + chroot,
			"ha.zookeeper.auth":   "@" + writeFile(t, dir, "auth.txt", auth+"\n"),
			"ha.zookeeper.acl":    "@" + writeFile(t, dir, "acl.txt", chrooted.acl+"\n"),
		})
	}
	s := scenario.Start(t, options)
	server := s.ZooKeeper.Servers[0]

	s.Step("digest from files, under a chroot", func(t *testing.T, active, standby *lab.Node) {
		chrooted.require(t, s, active, standby)
		if outside, err := dial(t, chrooted.owner).Exists(patient(t), "/hadoop-ha"); outside || err != nil {
			t.Errorf("/hadoop-ha outside the chroot: %v, %v", outside, err)
		}
	})

	s.Step("Apache's controller shares those znodes", func(t *testing.T, active, standby *lab.Node) {
		must(t, standby.SwapController(lab.Apache))
		handOver(t, s, lab.Ours, active, standby)
		handOver(t, s, lab.Ours, standby, active)
		must(t, standby.SwapController(lab.Ours))
	})

	s.Step("a wrong password wipes nothing and is not repeated", func(t *testing.T, active, standby *lab.Node) {
		s.Undisturbed(active, func() {
			result := standby.ZKFC(lab.Ours, "", "-D", "ha.zookeeper.auth=digest:hdfs:secret-mistyped", "-formatZK", "-force")
			requireRefusal(t, result, 1, "ACL")
			requireNoSecret(t, "-formatZK", result.Stdout+result.Stderr, "secret-mistyped")
		})
	})

	moveTo := func(t *testing.T, e election, active, standby *lab.Node, conf lab.Conf) {
		conf["ha.zookeeper.parent-znode"], conf["ha.zookeeper.acl"], conf["ha.zookeeper.auth"] = e.parent, e.acl, lab.Unset
		restartControllers(t, active, standby, func() {
			must(t, s.SetConf(conf))
			must(t, active.ZKFC(lab.Ours, "", "-formatZK", "-nonInteractive").Err)
		})
		active = s.Active()
		e.require(t, s, active, active.Peer())
	}

	s.Step("digest from a credential store", func(t *testing.T, active, standby *lab.Node) {
		e, auth := byDigest(t, server.Addr, "/by-store", "secret-in-a-store")
		provider := "jceks://file" + filepath.Join(dir, "zk.jceks")
		must(t, hadoop.Run(s.Java(s.Dist, s.ConfDir, "org.apache.hadoop.security.alias.CredentialShell",
			"create", "ha.zookeeper.auth", "-value", auth, "-provider", provider)))
		moveTo(t, e, active, standby, lab.Conf{"ha.zookeeper.quorum": server.Addr, "hadoop.security.credential.provider.path": provider})
	})

	if !hasTLS {
		return
	}
	s.Step("TLS from key stores", func(t *testing.T, active, standby *lab.Node) {
		e := election{owner: reach(server.SecureAddr), anonymous: server.Addr, parent: "/by-tls", acl: "x509:CN=hdfs:rwcda", secrets: []string{storePassword}}
		var err error
		e.owner.TLS, err = keystore.ClientTLS(keys, trust)
		must(t, err)
		moveTo(t, e, active, standby, lab.Conf{
			"ha.zookeeper.quorum": server.SecureAddr, "dfs.ha.zkfc.client.ssl.enabled": "true",
			"hadoop.zk.ssl.keystore.location": keys.Path, "hadoop.zk.ssl.keystore.password": keys.Password,
			"hadoop.zk.ssl.truststore.location": trust.Path, "hadoop.zk.ssl.truststore.password": trust.Password,
			"hadoop.security.credential.provider.path": lab.Unset,
		})
	})
}

// kerberizeZooKeeper puts a server that knows the cluster's KDC in the place of the lab's,
// and gives both kinds of controller one JAAS file, as hadoop-env.sh would.
func kerberizeZooKeeper(t *testing.T, c *lab.Cluster) election {
	const property = "-Djava.security.auth.login.config="
	dir := t.TempDir()
	jaasFile := func(section, principal string) string {
		keytab, err := c.KDC.Keytab(section+".keytab", principal)
		must(t, err)
		return writeFile(t, dir, section+".conf", fmt.Sprintf(`%s {
  com.sun.security.auth.module.Krb5LoginModule required
  useKeyTab=true storeKey=true useTicketCache=false keyTab=%q principal=%q;
};
`, section, keytab, c.KDC.Principal(principal)))
	}
	c.ZooKeeper.Stop()
	servers, err := ensemble.Start(ensemble.Options{
		Dir: dir, JVMFlags: []string{c.KDC.JavaOption(), property + jaasFile("Server", "zookeeper/localhost")},
		Config: []string{
			"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
			"kerberos.removeHostFromPrincipal=true", "kerberos.removeRealmFromPrincipal=true",
		},
	})
	must(t, err)
	t.Cleanup(servers.Close)
	server, client := servers.Servers[0].Addr, jaasFile("Client", lab.Superuser+"/localhost")
	e := election{owner: reach(server), anonymous: server, parent: "/hadoop-ha", acl: "sasl:" + lab.Superuser + ":rwcda"}
	e.owner.SASL, err = jaas.Load(jaas.Options{File: client, Krb5Conf: c.KDC.ConfPath, ServerPrincipal: "zookeeper/localhost"})
	must(t, err)
	c.Dist = c.Dist.WithFlags(property + client)
	c.Options.Env = append(c.Options.Env, "HDFS_ZKFC_OPTS=-Xmx1g "+property+client)
	must(t, c.SetConf(lab.Conf{"ha.zookeeper.quorum": net.JoinHostPort("localhost", portOf(server)), "ha.zookeeper.acl": e.acl}))
	return e
}
