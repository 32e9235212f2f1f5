package acl

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/resolve"
)

var alice = ipc.Caller{User: "alice", Principal: "alice@R", Address: netip.MustParseAddr("192.0.2.7")}

func groupsOfAlice(context.Context, string) ([]string, error) { return []string{"ops"}, nil }

func TestListText(t *testing.T) {
	for text, want := range map[string]bool{
		"*": true, " * ": true, "bob *": true, "bob,alice": true, " ops": true, "bob dev, ops": true, "\n\talice\n": true,
		"": false, " ": false, "ops": false, " alice": false, "bob, alice": false, "ali*": false, "Alice": false,
	} {
		if got, err := Parse(text).Contains(t.Context(), "alice", groupsOfAlice); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestAdministrators(t *testing.T) {
	broken := func(context.Context, string) ([]string, error) { return nil, errors.New("LDAP is down") }
	for i, c := range []struct {
		authorize ipc.Authorizer
		admitted  bool
	}{
		{Administrators(" ", "alice", nil), true},
		{Administrators(" ops", "nn", groupsOfAlice), true},
		{Administrators("alice ops", "nn", broken), true},
		{Administrators(" ops", "nn", broken), false},
		{All(nil, Administrators("*", "nn", nil), Administrators(" ", "nn", nil)), false},
	} {
		if err := c.authorize(t.Context(), alice, "p"); c.admitted && err != nil || !c.admitted && !ipc.IsRemote(err, ipc.ClassAccessControl) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func policy(settings ...string) (ipc.Authorizer, error) {
	return Policy(PolicyOptions{
		Key: ZKFCKey, Groups: groupsOfAlice,
		Lookup: func(key string) (string, bool) {
			if at := slices.Index(settings, key); at >= 0 {
				return settings[at+1], true
			}
			return "", false
		},
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			if host == "desk" {
				return []netip.Addr{netip.MustParseAddr("::ffff:192.0.2.7")}, nil
			}
			if host == "gone" {
				return nil, resolve.ErrNoSuchName
			}
			return nil, errors.New("no DNS server answers for " + host)
		},
	})
}

func TestPolicy(t *testing.T) {
	const hosts = "security.zkfc.protocol.hosts"
	for _, admits := range [][]string{
		{}, {ZKFCKey, " ops"}, {ZKFCKey, "alice", defaultKey, "bob"}, {ZKFCKey + ".blocked", "bob dev"},
		{hosts, "192.0.2.0/24"}, {hosts, "timeout, desk"}, {hosts + ".blocked", "gone,192.0.2.8"},
	} {
		authorize, _ := policy(admits...)
		if err := authorize(t.Context(), alice, "p"); err != nil {
			t.Errorf("%q: %v", admits, err)
		}
	}
	for _, refuses := range [][]string{
		{ZKFCKey, "bob"}, {defaultKey, " "}, {ZKFCKey + ".blocked", " ops"}, {defaultKey + ".blocked", "*"},
		{hosts, "192.0.2.8,gone"}, {hosts + ".blocked", "192.0.2.7"}, {hosts + ".blocked", "timeout"},
		{"security.service.authorization.default.hosts.blocked", "desk"},
	} {
		authorize, _ := policy(refuses...)
		if err := authorize(t.Context(), alice, "p"); !ipc.IsRemote(err, ipc.ClassAuthorization) || !strings.Contains(err.Error(), refuses[0]) {
			t.Errorf("%q: got %v", refuses, err)
		}
	}
	if _, err := policy(hosts, "192.0.2.0/99"); !strings.Contains(fmt.Sprint(err), hosts) {
		t.Errorf("a bad range gave %v", err)
	}
}

func TestSystemGroups(t *testing.T) {
	groupsOf := SystemGroups("dr.who=; fixed=a,b")
	for user, want := range map[string]string{"root": "root", "fixed": "b", "dr.who": "", "no-such-user": "", "0": "", "--help": ""} {
		groups, err := groupsOf(t.Context(), user)
		if err != nil || want == "" && len(groups) > 0 || want != "" && !slices.Contains(groups, want) {
			t.Errorf("%s: got %q, %v", user, groups, err)
		}
	}
}
