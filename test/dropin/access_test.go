//go:build integration

package dropin

import (
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/control"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/hadoop"
	"zkfc/lab/scenario"
)

const (
	administratorsKey = "dfs.cluster.administrators"
	policyKey         = "security.zkfc.protocol.acl"
)

// restrictAccess puts one user on both lists, and one on each alone. Only a
// rule makes the principal ops/admin into the user operator.
func restrictAccess(c *lab.Cluster) error {
	for _, n := range c.Nodes {
		policy := lab.Conf{policyKey: lab.Superuser + ",operator,visitor"}
		if err := hadoop.WriteXML(filepath.Join(n.ConfDir, "hadoop-policy.xml"), policy); err != nil {
			return err
		}
	}
	return c.SetConf(lab.Conf{
		"hadoop.security.authorization": "true",
		"hadoop.security.auth_to_local": "RULE:[2:$1/$2@$0](" + c.KDC.Principal("ops/admin") + ")s/.*/operator/\nDEFAULT",
		administratorsKey:               "operator,retired",
	})
}

// callBothProtocols makes a harmless call on each of the controller's protocols.
func callBothProtocols(t *testing.T, n *lab.Node, options ipc.ClientOptions) map[string]error {
	apaches, ours := ipc.NewClient(n.ZKFCAddr, ha.ZKFCProtocol, options), ipc.NewClient(n.ZKFCAddr, control.Protocol, options)
	defer apaches.Close()
	defer ours.Close()
	_, err := control.NewClient(ours).ChangePolicy(patient(t), status.PolicyChange{})
	return map[string]error{control.Protocol: err, ha.ZKFCProtocol: ha.NewZKFC(apaches).CedeActive(patient(t), -1)}
}

func accessIsRestricted(s *scenario.Scenario) {
	kinit := func(t *testing.T, principal string) (variable string, options ipc.ClientOptions) {
		cache, err := s.KDC.Kinit(principal)
		must(t, err)
		config, err := kerberos.LoadConfig(s.KDC.ConfPath)
		must(t, err)
		login, err := kerberos.FromTicketCache(config, cache)
		must(t, err)
		protection, err := kerberos.ParseProtection(s.Options.Protection)
		must(t, err)
		options.Auth = login.ClientAuth(kerberos.ClientOptions{ServerPattern: lab.Superuser + "/*", Protection: protection})
		return "KRB5CCNAME=FILE:" + cache, options
	}

	s.Step("a user on both lists is let in", func(t *testing.T, active, standby *lab.Node) {
		cache, options := kinit(t, "ops/admin")
		for protocol, err := range callBothProtocols(t, standby, options) {
			if err != nil {
				t.Errorf("%s: %v", protocol, err)
			}
		}
		handOver(t, s, lab.Ours, active, standby, cache)
	})

	s.Step("others are refused", func(t *testing.T, active, standby *lab.Node) {
		requireRefused := func(who string, options ipc.ClientOptions, says string) {
			for protocol, err := range callBothProtocols(t, standby, options) {
				if err == nil || !strings.Contains(err.Error(), says) {
					t.Errorf("%s on %s: got %v, want a refusal that says %s", who, protocol, err, says)
				}
			}
		}
		s.Undisturbed(active, func() {
			requireRefused("a caller without Kerberos", ipc.ClientOptions{User: lab.Superuser}, "SIMPLE")
			for _, c := range []struct {
				principal, key string
				haadmin        lab.Controller
			}{{"visitor", administratorsKey, lab.Apache}, {"retired", policyKey, lab.Ours}, {"ops", policyKey, lab.Ours}} {
				cache, options := kinit(t, c.principal)
				requireRefused(c.principal, options, c.key)
				requireRefusal(t, runHAAdmin(t, s.Cluster, c.haadmin, []string{cache}, "-failover", active.ID, standby.ID), 255, c.key)
			}
		})
	})
}
