//go:build integration

package healthcheck_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"zkfc/clock/ntp"
	"zkfc/healthcheck"
	"zkfc/internal/codes"
	"zkfc/internal/resolve"
	"zkfc/internal/resolve/resolvetest"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab/netsvc"
)

const quickly = 50 * time.Millisecond

var records = map[string]string{
	"nn1.lab.test": "127.0.0.2", "nn2.lab.test": "127.0.0.3", "ntp.lab.test": "127.0.0.1", "six.lab.test": "::1",
	"jn1.lab.test": "127.0.0.11", "jn2.lab.test": "127.0.0.12", "jn3.lab.test": "127.0.0.13",
}

func place(t testing.TB) netsvc.Options {
	return netsvc.Options{Dir: t.TempDir(), Addr: netip.MustParseAddrPort(fmt.Sprint("127.0.0.1:", must(proc.FreePort())))}
}

func startDNS(t testing.TB) *netsvc.DNS {
	server := must(netsvc.StartDNS(t.Context(), place(t), records))
	t.Cleanup(server.Stop)
	return server
}

func startNTP(t testing.TB) *netsvc.NTP {
	server := must(netsvc.StartNTP(t.Context(), place(t)))
	t.Cleanup(server.Stop)
	return server
}

// blackHole returns an address that takes packets and never answers.
func blackHole(t *testing.T) string {
	conn := must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

var succeed = testkit.Must

// runGate returns the gate, and a function that waits until the gate has
// announced a code and its results hold some text.
func runGate(t *testing.T, cfg healthcheck.Config) (*healthcheck.Gate, func(code codes.Code, text string)) {
	var announced atomic.Value
	cfg.OnChange = func(r healthcheck.Result) { announced.Store(r.Code) }
	if cfg.DNS != nil {
		cfg.DNS.Interval = quickly
	}
	if cfg.Clock != nil {
		cfg.Clock.Interval = quickly
	}
	g := must(healthcheck.NewGate(cfg))
	done := make(chan struct{})
	go func() { g.Run(t.Context()); close(done) }()
	t.Cleanup(func() { <-done })
	return g, func(code codes.Code, text string) {
		t.Helper()
		succeed(t, proc.WaitFor(string(code)+" "+text, time.Minute, func() error {
			if results := fmt.Sprintf("%+v", g.Results()); announced.Load() != code || !strings.Contains(results, text) {
				return fmt.Errorf("announced %v, with %s", announced.Load(), results)
			}
			return nil
		}))
	}
}

func TestBrokenNamesCloseTheGateUntilMended(t *testing.T) {
	server, ctx := startDNS(t), t.Context()
	_, await := runGate(t, healthcheck.Config{Network: newNetwork(t, "", server.Addr()), DNS: &healthcheck.DNSConfig{
		Self: "nn1", Peers: []string{"nn2.lab.test"}, JournalNodes: []string{"jn1", "jn2", "jn3"}, Reverse: true,
	}})
	await(healthcheck.CodeOpen, "3 of 3")
	succeed(t, server.Remove(ctx, "nn2.lab.test"))
	await(healthcheck.CodeOpen, "nn2.lab.test does not resolve")
	succeed(t, server.Remove(ctx, "nn1.lab.test"))
	await(healthcheck.CodeDNSMissing, "nn1 does not resolve")
	succeed(t, server.Set(ctx, "nn1.lab.test", "203.0.113.77"))
	await(healthcheck.CodeDNSElsewhere, "203.0.113.77")
	succeed(t, server.Set(ctx, "nn1.lab.test", "127.0.0.2"))
	succeed(t, server.Remove(ctx, "jn1.lab.test"))
	await(healthcheck.CodeOpen, "2 of 3")
	succeed(t, server.Remove(ctx, "jn2.lab.test"))
	await(healthcheck.CodeDNSQuorum, "2 of 3")
	succeed(t, server.Set(ctx, "jn2.lab.test", "127.0.0.12"))
	await(healthcheck.CodeOpen, "2 of 3")
}

func TestReverseRecordMustLeadBack(t *testing.T) {
	server := startDNS(t)
	succeed(t, server.Set(t.Context(), "alias.lab.test", "127.0.0.2")) // Its reverse record comes first.
	resolver := newNetwork(t, "127.0.0.99 alias.lab.test", server.Addr())
	_, await := runGate(t, healthcheck.Config{Network: resolver, DNS: &healthcheck.DNSConfig{Self: "nn1", Reverse: true}})
	await(healthcheck.CodeDNSReverse, "Kerberos")
	succeed(t, server.Remove(t.Context(), "alias.lab.test"))
	await(healthcheck.CodeOpen, "")
}

func TestLosingDNSKeepsTheLastResult(t *testing.T) {
	first, second := startDNS(t), startDNS(t)
	first.Stop()
	second.Stop()
	resolver := newNetwork(t, "", first.Addr(), second.Addr())
	_, await := runGate(t, healthcheck.Config{Network: resolver, DNS: &healthcheck.DNSConfig{Self: "nn1.lab.test"}})
	await(healthcheck.CodeDNSUnconfirmed, "looking up nn1.lab.test")
	succeed(t, second.Start(t.Context()))
	await(healthcheck.CodeOpen, "DNS server "+first.Addr())
	succeed(t, first.Set(t.Context(), "nn1.lab.test", "127.0.0.9"))
	succeed(t, first.Start(t.Context()))
	await(healthcheck.CodeOpen, "it gives [127.0.0.2] for nn1.lab.test, but "+first.Addr()+" gives [127.0.0.9]")
	first.Stop()
	second.Stop()
	await(healthcheck.CodeOpen, "looking up nn1.lab.test: no usable answer from the DNS servers of ha.dns.servers")
}

func TestResolver(t *testing.T) {
	server := startDNS(t)
	resolver := newNetwork(t, "127.0.0.50 nn2.lab.test", blackHole(t), server.Addr())
	for host, want := range map[string]string{"nn1": "[127.0.0.2]", "nn2.lab.test": "[127.0.0.50]", "six.lab.test.": "[::1]"} {
		if got, err := resolver.LookupHost(t.Context(), host); fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", host, got, err, want)
		}
	}
	if _, err := resolver.LookupHost(t.Context(), "nobody"); !errors.Is(err, resolve.ErrNoSuchName) {
		t.Errorf("a missing name gave %v", err)
	}
	listener := must(net.Listen("tcp", "127.0.0.2:0"))
	defer listener.Close()
	address := fmt.Sprint("nn1.lab.test:", listener.Addr().(*net.TCPAddr).Port)
	must(resolver.DialContext(t.Context(), "tcp", address)).Close()
	server.Stop()
	conn, err := resolver.DialContext(t.Context(), "tcp", address)
	succeed(t, err)
	conn.Close()
}

func TestSkewClosesTheGateUntilMended(t *testing.T) {
	server := startNTP(t)
	relay := must(netsvc.StartRelay(place(t).Addr, server.Addr()))
	t.Cleanup(relay.Stop)
	g, await := runGate(t, healthcheck.Config{
		Network: newNetwork(t, "", startDNS(t).Addr()),
		Clock:   &ntp.Config{Servers: []string{blackHole(t), strings.Replace(relay.Addr(), "127.0.0.1", "ntp.lab.test", 1)}},
	})
	await(healthcheck.CodeOpen, "1 of 2 NTP servers")
	for offset, direction := range map[time.Duration]string{time.Hour: "behind", -time.Hour: "ahead of"} {
		relay.SetOffset(offset)
		await(ntp.CodeSkewed, direction+" 1 of 2")
		if got := g.Verdict().ClockOffset.Round(time.Minute); got != -offset {
			t.Errorf("got an offset of %v, want %v", got, -offset)
		}
		relay.SetOffset(0)
		await(healthcheck.CodeOpen, string(ntp.CodeOK))
	}
	server.Stop()
	await(healthcheck.CodeOpen, string(ntp.CodeHoldover))
	succeed(t, server.Start(t.Context()))
	await(healthcheck.CodeOpen, string(ntp.CodeOK))
}

// BenchmarkFirstVerdict times a new gate until it opens, with two DNS and two NTP servers.
func BenchmarkFirstVerdict(b *testing.B) {
	dns, times := []string{startDNS(b).Addr(), startDNS(b).Addr()}, []string{startNTP(b).Addr(), startNTP(b).Addr()}
	root := b.TempDir()
	for b.Loop() {
		ctx, opened := context.WithCancel(b.Context())
		must(healthcheck.NewGate(healthcheck.Config{
			Network: resolve.NewNetwork(must(resolve.New(resolve.Config{Servers: dns, Root: root}))),
			DNS:     &healthcheck.DNSConfig{Self: "nn1.lab.test"}, Clock: &ntp.Config{Servers: times},
			OnChange: func(r healthcheck.Result) {
				if r.Verdict == healthcheck.Pass {
					opened()
				}
			},
		})).Run(ctx)
		opened()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newNetwork(t *testing.T, hosts string, servers ...string) *resolve.Network {
	return resolve.NewNetwork(must(resolve.New(resolve.Config{Servers: servers, Root: resolvetest.Root(t, hosts)})))
}
