package settings

import "zkfc/internal/hadoop/conf"

// Scope says which suffixes a key takes.
type Scope int

// The longest suffix that is set wins.
const (
	Plain          Scope = iota // key
	PerNameservice              // key.<ns>, key
	PerNode                     // key.<ns>.<nn>, key.<ns>, key
)

// Key describes one setting.
type Key struct {
	Name    string
	Default string
	Scope   Scope
	Meaning string
	Section string // Its heading in the manual.
	traits  trait
}

type trait int

const (
	inHDFSDefaults trait = 1 << iota // The default replaces a value from core-site.xml.
	ours                             // Hadoop does not know the key.
	secret
	shared // All nodes of a nameservice should agree on it.
)

// table has every key that is read from the site files, in the manual's order.
var table []*Key

type section string

func (s section) key(name, fallback string, scope Scope, traits trait, meaning string) *Key {
	k := &Key{Name: name, Default: fallback, Scope: scope, Meaning: meaning, Section: string(s), traits: traits}
	table = append(table, k)
	return k
}

const (
	topology  section = "Nameservices and addresses"
	election  section = "Election and failover"
	zooKeeper section = "ZooKeeper"
	timeouts  section = "Timeouts"
	fencing   section = "Fencing"
	edits     section = "Edit logs"
	gates     section = "DNS and clock gates"
	observing section = "HTTP and logs"
	security  section = "Security"
)

var (
	keyNameservices     = topology.key("dfs.nameservices", "", Plain, 0, "The ids of the nameservices.")
	keyNameserviceID    = topology.key("dfs.nameservice.id", "", Plain, 0, "This controller's nameservice. Unset: the only one, or the one with a local RPC address.")
	keyNodes            = topology.key("dfs.ha.namenodes", "", PerNameservice, shared, "The ids of a nameservice's NameNodes. Only the suffixed form counts.")
	keyNodeID           = topology.key("dfs.ha.namenode.id", "", Plain, 0, "This controller's NameNode. Unset: the one with a local RPC address.")
	keyRPCAddress       = topology.key("dfs.namenode.rpc-address", "", PerNode, 0, "A NameNode's address for clients. Only the fully suffixed form counts.")
	keyServiceAddress   = topology.key("dfs.namenode.servicerpc-address", "", PerNode, 0, "Where transitions go. Unset: the RPC address. Only the fully suffixed form counts.")
	keyLifelineAddress  = topology.key("dfs.namenode.lifeline.rpc-address", "", PerNode, 0, "Where health probes go. Unset: the service address. Only the fully suffixed form counts.")
	keyServiceBindHost  = topology.key("dfs.namenode.servicerpc-bind-host", "", PerNode, 0, "The host on which the controller listens.")
	keyRPCBindHost      = topology.key("dfs.namenode.rpc-bind-host", "", PerNode, 0, "The same, if the previous key is unset. Both unset: the host of the service address.")
	keyZKFCPort         = topology.key("dfs.ha.zkfc.port", "8019", PerNode, inHDFSDefaults, "The controller's RPC port.")
	keyHTTPPolicy       = topology.key("dfs.http.policy", "HTTP_ONLY", Plain, inHDFSDefaults|shared, "With `HTTPS_ONLY`, a NameNode's JMX is read over TLS.")
	keyWebAddress       = topology.key("dfs.namenode.http-address", "0.0.0.0:9870", PerNode, inHDFSDefaults, "A NameNode's web server. A wildcard host stands for that of its RPC address.")
	keySecureWebAddress = topology.key("dfs.namenode.https-address", "0.0.0.0:9871", PerNode, inHDFSDefaults, "The same for HTTPS.")

	keyAutomatic    = election.key("dfs.ha.automatic-failover.enabled", "false", PerNameservice, inHDFSDefaults|shared, "Must be `true` for `zkfc` to start.")
	keyLease        = election.key("ha.lease.duration", "", PerNode, ours|shared, "How long an active that is cut off may serve, and its successor must wait. At least `500ms`. Unset: the ZooKeeper session timeout.")
	keyPriority     = election.key("ha.failover.priority", "0", PerNode, ours, "Elections prefer the standby with the higher number.")
	keyNeverPromote = election.key("ha.failover.never-promote", "false", PerNode, ours, "Keeps this node from becoming active.")
	keyDamping      = election.key("ha.failover.damping", "5m", PerNode, ours|shared, "How long after a failover a slow but living active is left in place. `0` turns this off.")

	keyQuorum          = zooKeeper.key("ha.zookeeper.quorum", "", PerNode, shared, "The servers, as `host[:port],...[/chroot]`. Required.")
	keySessionTimeout  = zooKeeper.key("ha.zookeeper.session-timeout.ms", "10000", PerNode, shared, "The session timeout to ask for.")
	keyParentZnode     = zooKeeper.key("ha.zookeeper.parent-znode", "/hadoop-ha", PerNode, shared, "The znode above each nameservice's election.")
	keyZKACL           = zooKeeper.key("ha.zookeeper.acl", "world:anyone:rwcda", PerNode, secret, "The ACL of new znodes, as `scheme:id:perms,...` or `@file`.")
	keyZKAuth          = zooKeeper.key("ha.zookeeper.auth", "", PerNode, secret, "Credentials, as `scheme:secret,...` or `@file`. Credential stores are asked first.")
	keyZKTLS           = zooKeeper.key("hadoop.zk.ssl.enabled", "", Plain, shared, "Connects over TLS. Unset: the next key decides.")
	keyZKFCTLS         = zooKeeper.key("dfs.ha.zkfc.client.ssl.enabled", "false", Plain, inHDFSDefaults|shared, "Connects over TLS.")
	keyZKKeyStore      = zooKeeper.key("hadoop.zk.ssl.keystore.location", "", Plain, 0, "The JKS or PKCS12 file with the client's key. Required with TLS.")
	keyZKKeyPassword   = zooKeeper.key("hadoop.zk.ssl.keystore.password", "", Plain, secret, "Its password. Required with TLS.")
	keyZKTrustStore    = zooKeeper.key("hadoop.zk.ssl.truststore.location", "", Plain, 0, "The JKS or PKCS12 file with trusted certificates. Required with TLS.")
	keyZKTrustPassword = zooKeeper.key("hadoop.zk.ssl.truststore.password", "", Plain, secret, "Its password. Required with TLS.")

	keyCheckInterval = timeouts.key("ha.health-monitor.check-interval.ms", "1000", Plain, shared, "The pause between health probes.")
	keyHealthTimeout = timeouts.key("ha.health-monitor.rpc-timeout.ms", "45000", Plain, shared, "How long a running NameNode may leave one call of a probe unanswered.")
	keyStallTimeout  = timeouts.key("ha.health-monitor.stall-timeout", "4s", PerNode, ours|shared, "How long a NameNode's process may be stopped or frozen.")
	keyNewActive     = timeouts.key("ha.failover-controller.new-active.rpc-timeout.ms", "60000", Plain, shared, "The limit on `haadmin -failover` and on verifying the edits. The controller gives its own NameNode's transition ten times this.")
	keyGracefulFence = timeouts.key("ha.failover-controller.graceful-fence.rpc-timeout.ms", "5000", Plain, shared, "How long the old active has to step down.")
	keyCLICheck      = timeouts.key("ha.failover-controller.cli-check.rpc-timeout.ms", "20000", Plain, 0, "The limit on `haadmin`'s queries of state and health.")
	keyConnect       = timeouts.key("ipc.client.connect.timeout", "20000", Plain, 0, "The limit on opening an RPC connection.")

	keyFenceMethods = fencing.key("dfs.ha.fencing.methods", "", PerNode, secret, "`shell(command)` or `sshfence[(user:port)]`, one a line, read with the suffix of the node to be fenced.")
	keyFenceTimeout = fencing.key("ha.fencing.timeout", "30s", PerNode, ours|shared, "The limit on each method.")
	keyFenceWait    = fencing.key("ha.fencing.wait-for-methods", "false", PerNode, ours|shared, "Promotes after an unclean loss only once a method has succeeded.")
	keySSHKeys      = fencing.key("dfs.ha.fencing.ssh.private-key-files", "", Plain, 0, "The keys with which `sshfence` logs in.")
	keySSHTimeout   = fencing.key("dfs.ha.fencing.ssh.connect-timeout", "30000", Plain, 0, "The limit on `sshfence`'s connection, in milliseconds.")

	_                 = edits.key("hadoop.tmp.dir", "/tmp/hadoop-${user.name}", Plain, 0, "Read only through the next key's default.")
	_                 = edits.key("dfs.namenode.name.dir", "file://${hadoop.tmp.dir}/dfs/name", PerNode, inHDFSDefaults, "The NameNode's own directories.")
	keyEditsDirs      = edits.key("dfs.namenode.edits.dir", "${dfs.namenode.name.dir}", PerNode, inHDFSDefaults, "The NameNode's own copies of the edit log.")
	keySharedEdits    = edits.key("dfs.namenode.shared.edits.dir", "", PerNode, shared, "The shared edit log: a path, `file:///path` or `qjournal://host:port;.../id`.")
	_                 = edits.key("dfs.namenode.max.op.size", "52428800", Plain, inHDFSDefaults|shared, "The NameNode's limit on one record. It is only compared between nodes: zkfc verifies records of any size.")
	keyTailPeriod     = edits.key("dfs.ha.tail-edits.period", "60", Plain, inHDFSDefaults|shared, "How often a standby reads new edits. A bare number is seconds.")
	keyTailInProgress = edits.key("dfs.ha.tail-edits.in-progress", "false", Plain, inHDFSDefaults|shared, "Whether a standby also reads the open segment.")
	_                 = edits.key("dfs.ha.log-roll.period", "120", Plain, inHDFSDefaults|shared, "How often a standby has the log rolled. A bare number is seconds; negative is never. It is only compared between nodes.")
	keyRollBacklog    = edits.key("ha.edits.roll-backlog", "100000", PerNode, ours|shared, "Rolls the log when this many transactions await a standby. `0` turns this off.")

	keyChecks     = gates.key("ha.promotion.checks", "dns,clock", PerNode, ours|shared, "The gates that a node must pass to become active, or `none`.")
	keyDNSServers = gates.key("ha.dns.servers", "", PerNode, ours, "DNS servers, as `host[:port],...`. Unset: those of `resolv.conf`.")
	keyNTPServers = gates.key("ha.ntp.servers", "", PerNode, ours, "NTP servers, as `host[:port],...`. Unset: those of chrony, ntpd or timesyncd.")
	keyMaxSkew    = gates.key("ha.ntp.max-skew", "3s", PerNode, ours|shared, "The largest clock offset at which a node may become active.")

	keyHTTPAddress   = observing.key("ha.http.address", "", PerNode, ours, "Where the controller serves metrics and status, as `[host]:port`. Unset: its RPC host, port 8018.")
	keyWebConfigFile = observing.key("ha.http.web-config-file", "", PerNode, ours, "A Prometheus exporter-toolkit file that adds TLS and basic authentication.")
	keyLogLevel      = observing.key("ha.log.level", "info", PerNode, ours, "`debug`, `info`, `warn` or `error`.")
	keyLogFormat     = observing.key("ha.log.format", "text", PerNode, ours, "`text` or `json`.")

	keyAuthentication = security.key("hadoop.security.authentication", "simple", Plain, shared, "`simple` or `kerberos`.")
	keyAuthorization  = security.key("hadoop.security.authorization", "false", Plain, shared, "Enforces `hadoop-policy.xml`.")
	keyProtection     = security.key("hadoop.rpc.protection", "authentication", Plain, shared, "Any of `authentication`, `integrity` and `privacy`, in order of preference.")
	keyFallback       = security.key("ipc.client.fallback-to-simple-auth-allowed", "false", Plain, 0, "Lets a Kerberos client talk to a server without Kerberos.")
	keyPrincipal      = security.key("dfs.namenode.kerberos.principal", "", PerNode, 0, "The principal of a NameNode and its controller. `_HOST` stands for the host of its RPC address.")
	keyKeytab         = security.key("dfs.namenode.keytab.file", "", PerNode, 0, "The keytab with which the controller logs in.")
	keyServicePattern = security.key("hadoop.security.service.user.name.key.pattern", "", Plain, 0, "A glob that a server's principal may match instead.")
	keyAuthToLocal    = security.key("hadoop.security.auth_to_local", "", Plain, shared, "The rules that turn principals into user names. Unset: `DEFAULT`.")
	keyRuleMechanism  = security.key("hadoop.security.auth_to_local.mechanism", "hadoop", Plain, shared, "`hadoop`, or `MIT` to allow `@` and `/` in user names.")
	keyAdministrators = security.key("dfs.cluster.administrators", "", Plain, shared, "`users groups` who may command the controller, besides its own user.")
	keyStaticGroups   = security.key("hadoop.user.group.static.mapping.overrides", "dr.who=;", Plain, 0, "Groups that are not looked up, as `user=group,group;...`.")
	keyHTTPAuth       = security.key("hadoop.http.authentication.type", "simple", Plain, 0, "With `kerberos`, a NameNode's JMX is read with SPNEGO.")
	keyTLSClientFile  = security.key("dfs.client.https.keystore.resource", "ssl-client.xml", Plain, inHDFSDefaults, "The file whose `ssl.client.*` keys name the stores for HTTPS to a NameNode.")
	keyProviders      = security.key("hadoop.security.credential.provider.path", "", Plain, 0, "Credential stores, as `jceks://file/path` or `localjceks://file/path`.")
	keyStorePassword  = security.key("hadoop.security.credstore.java-keystore-provider.password-file", "", Plain, 0, "The file with their password, unless `HADOOP_CREDSTORE_PASSWORD` is set.")
	keyClearText      = security.key("hadoop.security.credential.clear-text-fallback", "true", Plain, 0, "Takes a secret from the XML when no store has it.")
)

func defaults() conf.Defaults {
	d := conf.Defaults{Core: map[string]string{}, HDFS: map[string]string{}}
	for _, k := range table {
		switch {
		case k.Default == "":
		case k.traits&inHDFSDefaults != 0:
			d.HDFS[k.Name] = k.Default
		default:
			d.Core[k.Name] = k.Default
		}
	}
	return d
}
