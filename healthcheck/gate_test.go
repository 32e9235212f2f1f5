package healthcheck

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"zkfc/clock/ntp"
	"zkfc/internal/codes"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newResolver keeps tests away from this machine's own files and servers.
func newResolver(t *testing.T, hosts string, servers ...string) *Resolver {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{
		"etc/hosts":       {Data: []byte(hosts)},
		"etc/resolv.conf": {Data: []byte("search other.test lab.test\n")},
	}); err != nil {
		t.Fatal(err)
	}
	return must(NewResolver(ResolverConfig{Servers: servers, Root: root}))
}

func TestDNSCheckWithoutAnyServer(t *testing.T) {
	const hosts = "::1 nn1\n127.0.0.2 nn1.lab.test NN1 # 127.0.0.9 gone\n203.0.113.77 far\n127.0.0.3 jn1\n"
	for _, c := range []struct {
		cfg  DNSConfig
		want codes.Code
	}{
		{DNSConfig{Self: "127.0.0.7", Reverse: true}, CodeOpen},
		{DNSConfig{Self: "nn1", Reverse: true, Peers: []string{"gone"}}, CodeOpen},
		{DNSConfig{Self: "nn1", JournalNodes: []string{"jn1", "10.0.0.1", "gone"}}, CodeOpen},
		{DNSConfig{Self: "nn1", JournalNodes: []string{"jn1", "gone"}}, CodeDNSUnconfirmed},
		{DNSConfig{Self: "far"}, CodeDNSElsewhere},
		{DNSConfig{Self: "gone"}, CodeDNSUnconfirmed},
		{DNSConfig{Self: "bad..name"}, CodeDNSMissing},
	} {
		g := must(NewGate(Config{Checks: []string{CheckDNS}, Resolver: newResolver(t, hosts), DNS: c.cfg}))
		if before := g.Verdict(); before.Verdict != Unknown {
			t.Errorf("%+v: before any check, got %+v", c.cfg, before)
		}
		if g.CheckNow(t.Context()); g.Verdict().Code != c.want {
			t.Errorf("%+v: got %+v, want %s", c.cfg, g.Verdict(), c.want)
		}
	}
}

func TestAFailureIsReportedBeforeAnUnknown(t *testing.T) {
	g := must(NewGate(Config{
		Checks: []string{CheckClock, CheckDNS}, Resolver: newResolver(t, ""),
		DNS: DNSConfig{Self: "unheard"}, Clock: ntp.Config{Root: t.TempDir()},
	}))
	first := g.Verdict()
	if again := g.Verdict(); first.Check != CheckDNS || !again.Since.Equal(first.Since) {
		t.Errorf("got %+v, then %+v", first, again)
	}
	now := time.Now()
	g.ObserveZooKeeper(now, now, now.Add(-time.Hour))
	if got := g.Verdict(); got.Code != ntp.CodeSkewed || got.ClockOffset.Round(time.Minute) != time.Hour {
		t.Errorf("got %+v", got)
	}
}

func TestChoiceOfChecks(t *testing.T) {
	for _, checks := range [][]string{nil, {CheckNone}} {
		if got := must(NewGate(Config{Checks: checks})).Verdict(); got.Verdict != Pass {
			t.Errorf("%q: got %+v", checks, got)
		}
	}
	for _, checks := range [][]string{{"ntp"}, {CheckNone, CheckClock}} {
		if _, err := NewGate(Config{Checks: checks}); err == nil || !strings.Contains(err.Error(), `ha.promotion.checks: "`+checks[0]) {
			t.Errorf("%q: got %v", checks, err)
		}
	}
}

func TestNamesOtherSources(t *testing.T) {
	for text, want := range map[string]bool{
		"":                                      false,
		"passwd: sss\nhosts: files dns # ldap":  false,
		"hosts: files [NOTFOUND=return] dns":    false,
		"hosts:\tfiles dns myhostname\nrpc: db": true,
	} {
		if got := namesOtherSources(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
