package settings

import (
	"strings"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/hadoop/credentials"
	"zkfc/internal/zookeeper"
)

// ZooKeeper says where a nameservice's election is held. Reading it needs no secrets.
type ZooKeeper struct {
	Servers        []string // host:port each.
	Chroot         string   // "" or /path.
	ParentZnode    string
	ElectionZnode  string // ParentZnode/<nameservice>, below Chroot.
	SessionTimeout Timeout
}

// ZooKeeperAccess is what it takes to be let in.
type ZooKeeperAccess struct {
	ACL, Auth conf.Value // Unparsed, with credential stores and @file resolved.
	TLS       *TLSStores // Nil for plain connections.

	JAASFile        string // "" unless SASL is wanted.
	JAASSection     string
	ServiceName     string // The first part of the servers' principal.
	ServerPrincipal string // The whole of it, if fixed.
	ServerRealm     string
	Canonicalize    bool // Whether a server's name is canonicalized for its principal.
}

// ZooKeeper returns the election's place as n sees it.
func (n *Node) ZooKeeper() (ZooKeeper, error) {
	r := &reader{config: n.Config}
	return r.zooKeeper(n.Nameservice.ID), r.err()
}

func (r *reader) zooKeeper(nameservice string) ZooKeeper {
	z := ZooKeeper{
		SessionTimeout: r.millis(keySessionTimeout, 1),
		ParentZnode:    strings.TrimSuffix(r.text(keyParentZnode), "/"),
	}
	z.ElectionZnode = z.ParentZnode + "/" + nameservice
	if err := zookeeper.ValidatePath(z.ElectionZnode); err != nil {
		r.note(r.value(keyParentZnode).Errorf("%w", err))
	}
	quorum := r.value(keyQuorum)
	text := r.trimmed(quorum)
	servers, chroot, err := zookeeper.ParseQuorum(text)
	switch {
	case text == "" || strings.Contains(text, "://"):
		r.note(quorum.Errorf("list the ZooKeeper servers as host:port,host:port"))
	case strings.Contains(text, ";"):
		r.note(quorum.Errorf("%w", errSemicolon))
	case strings.Contains(chroot, ","):
		r.note(quorum.Errorf("a chroot is written once, after the last server"))
	case err != nil:
		r.note(quorum.Errorf("%w", err))
	}
	z.Servers, z.Chroot = servers, chroot
	return z
}

// ZooKeeperAccess reads the files and credential stores that n's keys name.
func (n *Node) ZooKeeperAccess() (ZooKeeperAccess, error) {
	r := &reader{config: n.Config}
	providers := r.providers(n.Nameservice.Cluster)
	a := ZooKeeperAccess{
		ACL:             r.indirect(r.value(keyZKACL)),
		Auth:            r.indirect(r.secret(providers, keyZKAuth.Name)),
		JAASSection:     r.property("zookeeper.sasl.clientconfig", "Client"),
		ServiceName:     r.property("zookeeper.sasl.client.username", "zookeeper"),
		ServerPrincipal: r.property("zookeeper.server.principal", ""),
		ServerRealm:     r.property("zookeeper.server.realm", ""),
		Canonicalize:    r.propertyFlag("zookeeper.sasl.client.canonicalize.hostname"),
	}
	if r.propertyFlag("zookeeper.sasl.client") {
		// A second = tells a JVM to read no other file.
		a.JAASFile = strings.TrimPrefix(r.property("java.security.auth.login.config", ""), "=")
	}
	tlsKey := keyZKTLS
	if r.text(tlsKey) == "" {
		tlsKey = keyZKFCTLS
	}
	if r.flag(tlsKey) {
		store := func(location, password *Key) KeyStore {
			s := r.keyStore(providers, location.Name, password.Name)
			if s.Path == "" {
				r.note(r.value(location).Errorf("%s needs it", tlsKey.Name))
			}
			return s
		}
		a.TLS = &TLSStores{Key: store(keyZKKeyStore, keyZKKeyPassword), Trust: store(keyZKTrustStore, keyZKTrustPassword)}
	}
	return a, r.err()
}

func (r *reader) indirect(v conf.Value) conf.Value {
	r.note(v.Err())
	v, err := credentials.Indirect(v)
	r.note(err)
	return v
}

func (r *reader) property(name, fallback string) string {
	if text := r.trimmed(r.config.Property(name)); text != "" {
		return text
	}
	return fallback
}

// propertyFlag reads a system property that is true by default.
func (r *reader) propertyFlag(name string) bool {
	b, err := r.config.Property(name).Bool(true)
	r.note(err)
	return b
}
