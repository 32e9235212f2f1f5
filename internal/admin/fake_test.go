package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/connect"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/rehearse"
	"zkfc/internal/status"
)

// fakeCluster serves the real protocols on loopback. Its nodes are ns1/nn1 and so on; each nn1 is active.
type fakeCluster struct {
	t     testing.TB
	dir   string
	nodes map[string]*fakeNode
	// silence is how a dial to a silent host ends.
	silence func(context.Context) error

	mu    sync.Mutex // Guards the nodes' state, and calls.
	calls []string   // Those that change something.
}

type fakeNode struct {
	cluster    *fakeCluster
	peers      []*fakeNode // Itself included.
	controller string      // The real address.
	nameNode   string

	status    status.Status
	history   []status.Entry
	rehearsal status.Rehearsal
	request   control.TakeOverRequest

	silent, noController, apache, stuck, promotionFails bool
}

func newFakeCluster(t testing.TB, nameservices, nodes int, extra ...rehearse.Property) *fakeCluster {
	c := &fakeCluster{t: t, dir: t.TempDir(), nodes: map[string]*fakeNode{}}
	c.silence = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	var properties []rehearse.Property
	set := func(name, value string) { properties = append(properties, rehearse.Property{Name: name, Value: value}) }
	var nsIDs []string
	for i := range nameservices {
		ns := fmt.Sprint("ns", i+1)
		var ids []string
		var peers []*fakeNode
		for j := range nodes {
			id := fmt.Sprint("nn", j+1)
			node := c.addNode(ns, id)
			ids, peers = append(ids, id), append(peers, node)
			set("dfs.namenode.rpc-address."+ns+"."+id, ns+"."+id+":8020")
		}
		for _, node := range peers {
			node.peers = peers
		}
		peers[0].serve()
		nsIDs = append(nsIDs, ns)
		set("dfs.ha.namenodes."+ns, strings.Join(ids, ","))
	}
	set("dfs.nameservices", strings.Join(nsIDs, ","))
	set("dfs.ha.automatic-failover.enabled", "true")
	set("ha.zookeeper.quorum", "zk:2181")
	site := "<configuration>" + rehearse.XML(append(properties, extra...)...) + "</configuration>"
	if err := os.WriteFile(filepath.Join(c.dir, "hdfs-site.xml"), []byte(site), 0o600); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *fakeCluster) addNode(ns, id string) *fakeNode {
	n := &fakeNode{cluster: c, status: status.Status{
		Nameservice: ns, Node: id, Estimate: 300 * time.Millisecond,
		NameNode:  status.NameNode{Healthy: true, Txid: 100, LiveDataNodes: 10, Blocks: 1000},
		ZooKeeper: status.ZooKeeper{Online: true},
		Lease:     status.Lease{Duration: 10 * time.Second, Needed: true, Guardable: true},
		Gates:     []status.Gate{{Name: "dns", Verdict: "pass"}},
		Edits:     status.Edits{Journal: "file", Reachable: true},
	}}
	n.standBy()
	n.controller = c.listen(func(s *ipc.Server) { control.Register(s, n) })
	n.nameNode = c.listen(func(s *ipc.Server) {
		ha.RegisterZKFC(s, n) // Having no control protocol, this server also plays Apache's controller.
		s.Register(ha.ServiceProtocol, ipc.Methods{"getServiceStatus": func(context.Context, ipc.Caller, []byte) ([]byte, error) {
			state := ha.Standby
			if n.Status().NameNode.Role == failover.Active {
				state = ha.Active
			}
			return wire.Message(nil).Uint(1, uint64(state)), nil
		}})
	})
	c.nodes[ns+"."+id] = n
	return n
}

func (c *fakeCluster) listen(register func(*ipc.Server)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatal(err)
	}
	server := ipc.NewServer(ipc.ServerOptions{})
	register(server)
	go server.Serve(listener) //nolint:errcheck // It ends with Close.
	c.t.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}

func (c *fakeCluster) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	switch n := c.nodes[host]; {
	case n != nil && n.silent:
		return nil, c.silence(ctx)
	case n != nil && (port == "8020" || port == "8019" && n.apache):
		return new(net.Dialer).DialContext(ctx, network, n.nameNode)
	case n != nil && port == "8019" && !n.noController:
		return new(net.Dialer).DialContext(ctx, network, n.controller)
	}
	return nil, syscall.ECONNREFUSED
}

func (c *fakeCluster) env(stdin string, stdout, stderr *strings.Builder) Env {
	return Env{
		Stdin: strings.NewReader(stdin), Stdout: stdout, Stderr: stderr, Connect: connect.Options{Dial: c.dial},
		Config: conf.Options{Dir: c.dir, LookupEnv: func(string) (string, bool) { return "", false }},
	}
}

type result struct {
	t              testing.TB
	stdout, stderr string
	code           int
}

// run is patient unless args say otherwise, since the machine may be busy.
func (c *fakeCluster) run(stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	args = append([]string{args[0], "--timeout=1m"}, args[1:]...)
	code := Run(c.t.Context(), c.env(stdin, &stdout, &stderr), args)
	return result{c.t, stdout.String(), stderr.String(), code}
}

func (r result) want(code int, pieces ...string) result {
	r.t.Helper()
	output := r.stdout + r.stderr
	if r.code != code {
		r.t.Errorf("exit code %d, want %d:\n%s", r.code, code, output)
	}
	for _, piece := range pieces {
		if !strings.Contains(output, piece) {
			r.t.Errorf("no %q in:\n%s", piece, output)
		}
	}
	return r
}

func (r result) decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.t.Fatalf("%v:\n%s", err, r.stdout)
	}
}

func (c *fakeCluster) wantCalls(want ...string) {
	c.t.Helper()
	defer c.lock()()
	if got, want := strings.Join(c.calls, "; "), strings.Join(want, "; "); got != want {
		c.t.Errorf("calls: %q, want %q", got, want)
	}
}

func (c *fakeCluster) lock() func() {
	c.mu.Lock()
	return c.mu.Unlock
}

func (n *fakeNode) standBy() {
	s := &n.status
	s.NameNode.Role, s.Serving, s.Ready, s.Lease.Guarded = failover.Standby, false, true, false
	s.Reason = failover.Because(failover.CodeStandingBy, "staying standby")
}

func (n *fakeNode) serve() {
	s := &n.status
	s.NameNode.Role, s.Serving, s.Ready, s.Lease.Guarded = failover.Active, true, false, true
	s.Reason = failover.Because(failover.CodeServing, "serving")
}

func (n *fakeNode) Ping(ctx context.Context) (failover.Member, error) {
	if n.stuck {
		return failover.Member{}, context.DeadlineExceeded
	}
	return failover.Member{}, ctx.Err()
}

func (n *fakeNode) Status() status.Status {
	defer n.cluster.lock()()
	return n.status
}

func (n *fakeNode) History() []status.Entry                   { return n.history }
func (n *fakeNode) Rehearse(context.Context) status.Rehearsal { return n.rehearsal }

func (n *fakeNode) TakeOver(_ context.Context, by string, request control.TakeOverRequest) (control.TakeOverResult, error) {
	return n.takeOver("takeOver", by, request), nil
}

func (n *fakeNode) takeOver(method, by string, request control.TakeOverRequest) control.TakeOverResult {
	defer n.cluster.lock()()
	n.cluster.calls, n.request = append(n.cluster.calls, method+" "+n.status.Node), request
	for _, peer := range n.peers {
		if peer.status.Serving {
			peer.standBy()
		}
	}
	if n.promotionFails {
		return control.TakeOverResult{Refusal: failover.Because(failover.CodePromotionFailed, "the NameNode refused")}
	}
	n.serve()
	return control.TakeOverResult{Takeover: &status.Entry{
		Result: failover.Promoted, Cause: failover.CausePlanned, By: by, Phases: []failover.Phase{{Name: "promote", Took: 40 * time.Millisecond}}}}
}

func (n *fakeNode) ChangePolicy(_ context.Context, by string, change status.PolicyChange) (status.Policy, error) {
	defer n.cluster.lock()()
	n.cluster.calls = append(n.cluster.calls, strings.TrimSpace(fmt.Sprint("hold=", change.Hold, " ", change.Node)))
	policy := n.status.Policy.Changed(change, by, time.Now())
	for _, peer := range n.peers {
		peer.status.Policy = policy
	}
	return policy, nil
}

func (n *fakeNode) RepairBreadcrumb(context.Context, string) (string, error) {
	return "The breadcrumb is sound.", nil
}

func (n *fakeNode) CedeActive(context.Context, ipc.Caller, int32) error { return nil }

func (n *fakeNode) GracefulFailover(context.Context, ipc.Caller) error {
	n.takeOver("gracefulFailover", "", control.TakeOverRequest{})
	return nil
}
