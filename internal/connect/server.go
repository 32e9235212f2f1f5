package connect

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	"zkfc/internal/hadoop/acl"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/kept"
)

// ServerOptions returns the authentication and ACLs of the controller's port.
// Every protocol served there falls under ZKFCProtocol's entry in the policy.
func (c *Connector) ServerOptions() (ipc.ServerOptions, error) {
	options := ipc.ServerOptions{Logger: c.options.Logger}
	rules, err := c.nameRules()
	if err != nil {
		return options, err
	}
	options.ShortName = rules.ShortName
	self := c.user
	if c.login != nil {
		self = c.login.Principal()
		options.Auth, err = c.login.ServerAuth(c.protection)
		if err != nil {
			return options, err
		}
	}
	self, err = rules.ShortName(self)
	if err != nil {
		return options, fmt.Errorf("the controller's own name: %w", err)
	}
	groups := acl.SystemGroups(c.cluster.Security.StaticGroups)
	policy, err := c.policy(groups)
	if err != nil {
		return options, err
	}
	options.Authorize = acl.All(policy, acl.Administrators(c.cluster.Security.Administrators, self, groups))
	return options, nil
}

func (c *Connector) nameRules() (*kerberos.Rules, error) {
	security := c.cluster.Security
	if err := security.AuthToLocal.Err(); err != nil {
		return nil, err
	}
	text, mechanism, realm := security.AuthToLocal.Text, "hadoop", ""
	if security.MITRules {
		mechanism = "mit"
	}
	if c.krb5 != nil {
		realm = c.krb5.DefaultRealm()
	} else {
		text = cmp.Or(text, kerberos.SimpleAuthRules)
	}
	rules, err := kerberos.ParseRules(text, mechanism, realm)
	if err != nil {
		return nil, security.AuthToLocal.Errorf("%w", err)
	}
	return rules, nil
}

// policy returns nil if service-level authorization is off.
func (c *Connector) policy(groups acl.GroupsFunc) (ipc.Authorizer, error) {
	if !c.cluster.Security.Authorization {
		return nil, nil
	}
	config, err := c.cluster.Policy()
	if err != nil {
		return nil, err
	}
	addresses := kept.Map[[]netip.Addr]{Topic: "address in the policy"}
	return acl.Policy(acl.PolicyOptions{
		Key: acl.ZKFCKey,
		Lookup: func(key string) (string, bool) {
			v := config.Get(key)
			return v.Text, v.IsSet
		},
		Groups: groups,
		Resolve: func(ctx context.Context, host string) ([]netip.Addr, error) {
			return addresses.Lookup(ctx, host, c.options.Resolver.LookupAll)
		},
	})
}
