package healthcheck

import (
	"testing"
	"time"

	"zkfc/clock/ntp"
	"zkfc/internal/codes"
	"zkfc/internal/resolve"
	"zkfc/internal/resolve/resolvetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newNetwork(t *testing.T, hosts string, servers ...string) *resolve.Network {
	return resolve.NewNetwork(must(resolve.New(resolve.Config{Servers: servers, Root: resolvetest.Root(t, hosts)})))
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
		g := must(NewGate(Config{Network: newNetwork(t, hosts), DNS: &c.cfg}))
		if before := g.Verdict(); before.Verdict != Unknown {
			t.Errorf("%+v: before any check, got %+v", c.cfg, before)
		}
		check := g.checks[0].(*dnsCheck)
		for i := range check.names {
			check.refresh(t.Context(), i)
		}
		if g.Verdict().Code != c.want {
			t.Errorf("%+v: got %+v, want %s", c.cfg, g.Verdict(), c.want)
		}
	}
}

func TestAFailureIsReportedBeforeAnUnknown(t *testing.T) {
	g := must(NewGate(Config{
		Network: newNetwork(t, ""),
		DNS:     &DNSConfig{Self: "unheard"}, Clock: &ntp.Config{Root: t.TempDir()},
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

func TestAGateWithoutChecksIsOpen(t *testing.T) {
	if got := must(NewGate(Config{})).Verdict(); got.Verdict != Pass {
		t.Errorf("got %+v", got)
	}
}
