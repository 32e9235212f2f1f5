//go:build integration

package dropin

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"zkfc/internal/control"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/hadoop"
	"zkfc/lab/scenario"
)

// giveControllersOwnFiles moves all that controllers read to one directory, so that damage there
// spares the JVMs. They must then find their NameNode, ZooKeeper and the KDC by name.
func giveControllersOwnFiles(t *testing.T, s *scenario.Scenario) (root string) {
	root = t.TempDir()
	read := func(path string) string {
		text, err := os.ReadFile(path)
		must(t, err)
		return string(text)
	}
	named := func(name, address string) string {
		ip, port, err := net.SplitHostPort(address)
		must(t, err)
		for _, server := range s.DNS {
			must(t, server.Set(t.Context(), name+"."+lab.Domain, ip))
		}
		return net.JoinHostPort(name+"."+lab.Domain, port)
	}
	krb5 := writeFile(t, root, "krb5.conf", strings.ReplaceAll(read(s.KDC.ConfPath), s.KDC.Address, named("kdc", s.KDC.Address)))
	jaas := writeFile(t, root, "jaas.conf", "Other { org.example.Module required; };")
	s.Options.Env = append(s.Options.Env, "HDFS_ZKFC_OPTS=-Djava.security.krb5.conf="+krb5+" -Djava.security.auth.login.config="+jaas)
	conf := lab.Conf{
		"ha.lease.duration":             lease.String(),
		"ha.zookeeper.parent-znode":     lab.Unset,
		"dfs.ha.namenode.id":            lab.Unset,
		"dfs.namenode.keytab.file":      writeFile(t, root, "keytab", read(s.Keytab)),
		"ha.zookeeper.quorum":           named("zookeeper", s.ZooKeeper.Quorum()),
		"ha.zookeeper.acl":              "@" + writeFile(t, root, "acl", "world:anyone:rwcda"),
		"hadoop.security.authorization": "true",
	}
	for _, n := range s.Nodes {
		n.ConfDir = filepath.Join(root, n.ID)
		must(t, n.SetConf(conf))
		must(t, hadoop.WriteXML(filepath.Join(n.ConfDir, "hadoop-policy.xml"), lab.Conf{policyKey: lab.Superuser}))
	}
	return root
}

// replaceDaemons kills the daemons of both nodes, and then the active's replacement. The term must go on, and the standby be ready.
func replaceDaemons(t *testing.T, s *scenario.Scenario, active, standby *lab.Node) {
	t.Helper()
	before := s.Status(active)
	s.Undisturbed(active, func() {
		for _, n := range []*lab.Node{active, standby, active} {
			old := s.Status(n).DaemonPID
			must(t, syscall.Kill(old, syscall.SIGKILL))
			s.WaitStatus(n, "to have a new daemon", func(report status.Status) bool { return report.DaemonPID != old && report.ZooKeeper.Online })
		}
		s.WaitReady(standby)
		s.Throughout(lease, stays(active, lab.Active))
	})
	after := s.Status(active)
	if !after.Serving || !after.Lease.Guarded || after.Epoch != before.Epoch {
		t.Fatalf("serving: %v, guarded: %v, in epoch %d, which was %d", after.Serving, after.Lease.Guarded, after.Epoch, before.Epoch)
	}
	if after.Lease.Duration != before.Lease.Duration {
		t.Fatalf("the lease was %v and is %v", before.Lease.Duration, after.Lease.Duration)
	}
}

func TestAReplacementDaemonNeedsNeitherFilesNorDNS(t *testing.T) {
	// With DNS silent a NameNode's demotion takes 5 s or so, which is Hadoop's default limit for it.
	conf := lab.Conf{"ha.failover-controller.graceful-fence.rpc-timeout.ms": "30000"}
	s := scenario.Start(t, lab.Options{Kerberos: true, Isolated: true, HostNames: true, Conf: conf})
	var root string
	both := func(do func(*lab.Node) error) error { return errors.Join(do(s.Nodes[0]), do(s.Nodes[1])) }
	eachFile := func(damage func(path string) error) func() error {
		return func() error {
			return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				return damage(path)
			})
		}
	}
	set := func(conf lab.Conf) func() error {
		return func() error { return both(func(n *lab.Node) error { return n.SetConf(conf) }) }
	}
	silence := func(n *lab.Node) error { return n.Cut(lab.Services) } // The KDC and NTP too.
	for _, fault := range []struct {
		name  string
		begin func() error
	}{
		{"validly changed", set(lab.Conf{"ha.lease.duration": "1m", "ha.zookeeper.parent-znode": "/elsewhere"})},
		{"a bad value", set(lab.Conf{"ha.lease.duration": "soon"})},
		{"half written", eachFile(func(path string) error { return os.Truncate(path, 10) })},
		{"unreadable", eachFile(func(path string) error { return errors.Join(os.Remove(path), os.Symlink(path, path)) })},
		{"deleted, and DNS silent", func() error { return errors.Join(os.RemoveAll(root), both(silence)) }},
		{"deleted, and DNS refusing", func() error { s.DNS[0].Stop(); s.DNS[1].Stop(); return os.RemoveAll(root) }},
	} {
		s.Step(fault.name, func(t *testing.T, active, standby *lab.Node) {
			// New guards, since one that has just restarted many daemons waits before the next.
			must(t, both((*lab.Node).Heal))
			restartControllers(t, active, standby, func() { root = giveControllersOwnFiles(t, s) })
			s.Active()
			s.WaitReady(standby)
			logged := len(active.ControllerLog())

			must(t, fault.begin())
			replaceDaemons(t, s, active, standby)
			requireContains(t, active.ControllerLog()[logged:], "settings-kept", filepath.Join(active.ConfDir, "core-site.xml"))

			controller := asSuperuser(t, s.Cluster, standby)
			began := time.Now()
			result, err := controller.TakeOver(patient(t), control.TakeOverRequest{})
			if err != nil || !result.Refusal.None() {
				t.Fatalf("the planned failover gave %v, %v", result.Refusal, err)
			}
			s.WaitTakeover(standby, began)
			must(t, stays(active, lab.Standby)())
		})
	}
}
