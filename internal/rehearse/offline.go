package rehearse

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"zkfc/internal/fence"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/settings"
	"zkfc/internal/status"
	"zkfc/internal/zookeeper"
	"zkfc/sharededits"
)

const (
	fencingRemedy = "List shell(...) or sshfence methods, one a line. With the guard or JournalNodes this is enough:"
	// slowTail is the tail period beyond which a busy standby's backlog is felt in a takeover.
	slowTail = 10 * time.Second
)

var fencingExample = Property{"dfs.ha.fencing.methods", "shell(/bin/true)"}

// CheckOffline checks one node's settings and the files that they name. It opens no connection.
func CheckOffline(local *settings.Local) []status.Finding {
	var f Findings
	f.OK(CheckSettings, "this is %s of %s, with a lease of %s", local.Self.ID, local.Nameservice.ID, local.Lease.Duration)
	f.checkFencingSettings(local)
	f.checkZooKeeperSettings(local)
	if local.Cluster.Security.Kerberos {
		f.checkKeytab(local)
	}
	if local.Journal.Kind == settings.FileJournal {
		unknown := func() *sharededits.Identity { return nil }
		f = append(f, runProbes(context.Background(), Budget, []*probe{mountProbe(local, unknown)})...)
	}
	f.checkTuning(local)
	f.CheckClientSettings(local.Cluster.Config, local.Lease.Duration)
	return f
}

func (f *Findings) checkFencingSettings(local *settings.Local) {
	for _, node := range local.Nameservice.Nodes {
		fencing, err := node.Fencing()
		if err != nil {
			f.Add(Critical, CheckFencing, err.Error(), "Correct that value.")
			return
		}
		fencer, err := fence.Parse(fencing.Methods.Text)
		if err != nil {
			f.Add(Critical, CheckFencing, fencing.Methods.Errorf("%w", err).Error(), fencingRemedy, fencingExample)
			return
		}
		if slices.ContainsFunc(fencer.Methods(), isSSH) && !slices.ContainsFunc(fencing.SSHKeyFiles, readable) {
			f.Add(Warning, CheckFencing, fmt.Sprintf("sshfence has no key that this user can read among %q", fencing.SSHKeyFiles),
				"Name the NameNode user's private key:", Property{"dfs.ha.fencing.ssh.private-key-files", "/home/hdfs/.ssh/id_ed25519"})
			return
		}
	}
	f.OK(CheckFencing, "the methods are well formed")
}

func readable(path string) bool {
	_, err := os.ReadFile(path)
	return err == nil
}

func (f *Findings) checkZooKeeperSettings(local *settings.Local) {
	access, err := local.Self.ZooKeeperAccess()
	if err == nil {
		if _, err = zookeeper.ParseACLs(access.ACL.Text); err != nil {
			err = access.ACL.Errorf("%w", err)
		} else if _, err = zookeeper.ParseAuth(access.Auth.Text); err != nil {
			err = access.Auth.Errorf("%w", err)
		}
	}
	if err != nil {
		f.Add(Critical, CheckACL, err.Error(), "Correct that value, or the file that it names.")
	} else {
		f.OK(CheckACL, "the ACL and credentials are well formed")
	}
}

func (f *Findings) checkKeytab(local *settings.Local) {
	config, err := kerberos.LoadConfig(local.Cluster.Security.Krb5Conf)
	if err == nil {
		_, err = kerberos.FromKeytab(config, kerberos.ExpandHost(local.Self.Principal, local.Self.RPC.Host), local.Keytab)
	}
	if err != nil {
		severity := Critical
		if _, notIP := netip.ParseAddr(local.Self.RPC.Host); notIP == nil && strings.Contains(local.Self.Principal, "_HOST") {
			severity = Warning // Only DNS could say which name _HOST stands for.
		}
		f.Add(severity, CheckKerberos, err.Error(), "Check dfs.namenode.kerberos.principal, dfs.namenode.keytab.file and krb5.conf, as the NameNode's user.")
	} else {
		f.OK(CheckKerberos, "the keytab holds the NameNode's principal")
	}
}

// checkTuning finds settings that make an outage longer or likelier.
func (f *Findings) checkTuning(local *settings.Local) {
	before, edits := len(*f), local.Edits
	if !slices.ContainsFunc(local.Nameservice.Nodes, func(n *settings.Node) bool { return !n.NeverPromote }) {
		f.Add(Critical, CheckSettings, "ha.failover.never-promote is set for every node, so none can become active",
			"Give the key a node's suffix:", Property{"ha.failover.never-promote." + local.Nameservice.ID + "." + local.Self.ID, "false"})
	}
	const lagging = "a standby reads new edits only every %s, and replays the rest during the outage"
	switch {
	case edits.TailPeriod <= slowTail:
	case local.Journal.Kind == settings.QuorumJournal:
		f.Add(Warning, CheckTuning, fmt.Sprintf(lagging, edits.TailPeriod), "Put this in hdfs-site.xml of the NameNodes and JournalNodes, and restart them one by one:",
			Property{"dfs.ha.tail-edits.in-progress", "true"}, Property{"dfs.ha.tail-edits.period", "1"})
	default:
		f.Add(Warning, CheckTuning, fmt.Sprintf(lagging, edits.TailPeriod), "Put this in the NameNodes' hdfs-site.xml, and restart them one by one:",
			Property{"dfs.ha.tail-edits.period", "5"})
	}
	if edits.RollBacklog == 0 && !edits.TailInProgress {
		f.Add(Warning, CheckTuning, "ha.edits.roll-backlog is 0, so only dfs.ha.log-roll.period bounds a standby's backlog",
			"Let the controller roll the log when much has been written:", Property{"ha.edits.roll-backlog", "100000"})
	}
	if self := local.Self; self.HealthAddress() == self.RPC {
		f.Add(Warning, CheckTuning, "health checks and transitions wait in the clients' RPC queue, so a busy NameNode looks dead",
			"Give each NameNode a free port for health checks, in hdfs-site.xml on all hosts, and restart NameNodes and controllers one by one:", lifelines(local)...)
	}
	advised := fencedFirst(local) && isVirtual(thisHost) // See checkPause.
	if local.WaitForFencing && !advised {
		f.Add(Warning, CheckTuning, "ha.fencing.wait-for-methods is on, so a lost host is replaced only if a method can fence it",
			"Unless a method cuts the host's power, let the lease or the JournalNodes be the proof:", Property{"ha.fencing.wait-for-methods", "false"})
	}
	if local.Cluster.Security.Kerberos && strings.Contains(local.Self.Config.Get("ha.zookeeper.acl").Text, "world:anyone:rwcda") {
		f.Add(Warning, CheckACL, "the cluster uses Kerberos, but anyone may change its election in ZooKeeper",
			"Keep a digest ACL and its password in files that only the NameNodes' user can read, then apply it with ZooKeeper's `setAcl -R`:",
			Property{"ha.zookeeper.acl", "@/etc/hadoop/conf/zk-acl.txt"}, Property{"ha.zookeeper.auth", "@/etc/hadoop/conf/zk-auth.txt"})
	}
	if len(*f) == before {
		f.OK(CheckTuning, "no NameNode setting lengthens an outage")
	}
}

func lifelines(local *settings.Local) (properties []Property) {
	const examplePort = 8050
	for _, node := range local.Nameservice.Nodes {
		address := settings.Address{Host: node.RPC.Host, Port: examplePort}
		properties = append(properties, Property{"dfs.namenode.lifeline.rpc-address." + local.Nameservice.ID + "." + node.ID, address.String()})
	}
	return properties
}
