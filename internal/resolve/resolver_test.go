package resolve

import (
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/miekg/dns"

	"zkfc/internal/resolve/resolvetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newNetwork(t *testing.T, hosts string, servers ...string) *Network {
	return NewNetwork(must(New(Config{Servers: servers, Root: resolvetest.Root(t, hosts)})))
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

// A host that hadoop-policy.xml blocks by name must not get in over IPv6.
func TestOnlyLookupAllGivesBothFamilies(t *testing.T) {
	server := &dns.Server{PacketConn: must(net.ListenPacket("udp", "127.0.0.1:0"))}
	server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
		record := map[uint16]string{dns.TypeA: "both.test. A 192.0.2.7", dns.TypeAAAA: "both.test. AAAA 2001:db8::7"}[question.Question[0].Qtype]
		reply := new(dns.Msg).SetReply(question)
		reply.Answer = []dns.RR{must(dns.NewRR(record))}
		_ = w.WriteMsg(reply)
	})
	go server.ActivateAndServe() //nolint:errcheck // The lookups would fail.
	defer server.PacketConn.Close()

	network := newNetwork(t, "", server.PacketConn.LocalAddr().String())
	if got, err := network.LookupHost(t.Context(), "both.test."); fmt.Sprint(got) != "[192.0.2.7]" {
		t.Errorf("LookupHost gave %v, %v", got, err)
	}
	if got, err := network.LookupAll(t.Context(), "both.test."); fmt.Sprint(got) != "[192.0.2.7 2001:db8::7]" {
		t.Errorf("LookupAll gave %v, %v", got, err)
	}
}

func TestOnlyOwnNamesKeepTheirFirstAddress(t *testing.T) {
	network := NewNetwork(newNetwork(t, "127.0.0.2 own peer").Resolver, "own")
	for _, host := range []string{"own", "peer"} {
		must(network.lookupOrRecall(t.Context(), host))
	}
	if err := os.WriteFile(network.etc("hosts"), []byte("127.0.0.3 own peer"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := must(network.lookupOrRecall(t.Context(), "own")); got[0].String() != "127.0.0.2" {
		t.Errorf("this node moved to %v", got)
	}
	if got := must(network.LookupHost(t.Context(), "peer")); got[0].String() != "127.0.0.3" {
		t.Errorf("the peer stayed at %v", got)
	}
}
