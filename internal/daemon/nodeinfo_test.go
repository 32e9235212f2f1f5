package daemon

import (
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/settings"
)

// daemonWithOwnDNS is nn1 at 127.0.0.11, whose ha.dns.servers calls every address private.test.
func daemonWithOwnDNS(t *testing.T) *Daemon {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	go dns.ActivateAndServe(nil, socket, dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) { //nolint:errcheck // It ends with the socket.
		reply, question := new(dns.Msg).SetReply(query), query.Question[0]
		if data := map[uint16]string{dns.TypePTR: "PTR private.test.", dns.TypeA: "A 127.0.0.11"}[question.Qtype]; data != "" {
			record, _ := dns.NewRR(question.Name + " " + data)
			reply.Answer = append(reply.Answer, record)
		}
		_ = w.WriteMsg(reply)
	}))
	args := []string{"--config", t.TempDir()}
	for _, define := range []string{
		"dfs.nameservices=ns", "dfs.ha.namenodes.ns=nn1,nn2", "dfs.ha.namenode.id=nn1", "dfs.ha.automatic-failover.enabled=true",
		"dfs.namenode.rpc-address.ns.nn1=127.0.0.11:8020", "dfs.namenode.rpc-address.ns.nn2=127.0.0.12:8020",
		"dfs.namenode.shared.edits.dir=file://" + t.TempDir(), "dfs.ha.fencing.methods=shell(/bin/true)",
		"ha.zookeeper.quorum=127.0.0.1:1", "ha.ntp.servers=127.0.0.1:1", fmt.Sprint("ha.dns.servers=", socket.LocalAddr()),
	} {
		args = append(args, "-D", define)
	}
	options, _, err := conf.ParseArgs(args)
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := settings.Load(options)
	if err != nil {
		t.Fatal(err)
	}
	local, err := cluster.Local(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	d, err := New(local, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func TestOurZnodesHoldNoNameThatTheJVMCannotResolve(t *testing.T) {
	info, err := ha.UnmarshalActiveNodeInfo(daemonWithOwnDNS(t).zk.nodes.own(t.Context()))
	if want := (ha.ActiveNodeInfo{NameserviceID: "ns", NameNodeID: "nn1", Hostname: "127.0.0.11", Port: 8020, ZKFCPort: 8019}); err != nil || info != want {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestBreadcrumbsAreExplained(t *testing.T) {
	nodes := daemonWithOwnDNS(t).zk.nodes
	crumb := func(id, host string, port int) []byte {
		return ha.ActiveNodeInfo{NameserviceID: "ns", NameNodeID: id, Hostname: host, Port: port, ZKFCPort: 8019}.Marshal()
	}
	for _, c := range []struct {
		data          []byte
		node, problem string
	}{
		{crumb("nn2", "127.0.0.12", 8020), "nn2", ""},
		{crumb("nn1", "private.test", 8020), "nn1", ""},
		{crumb("nn2", "private.test", 8020), "nn2", "is now configured at 127.0.0.12:8020"},
		{crumb("nn2", "127.0.0.12", 9000), "nn2", "is now configured at"},
		{crumb("nn7", "127.0.0.12", 8020), "", "not in this configuration"},
		{nil, "", "is empty"},
		{[]byte("junk"), "", "cannot be read"},
	} {
		got := nodes.examine(t.Context(), c.data)
		if got.Node != c.node || (got.Problem == "") != (c.problem == "") || !strings.Contains(got.Problem, c.problem) {
			t.Errorf("%q: got %+v", c.data, got)
		}
	}
}
