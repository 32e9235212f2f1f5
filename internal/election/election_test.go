package election

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"zkfc/failover"
	"zkfc/internal/settings"
	"zkfc/internal/status"
	"zkfc/internal/zookeeper"
)

// oneName is a DNS that calls every address private.test, and puts every name at 127.0.0.11.
type oneName struct{}

func (oneName) LookupAddr(context.Context, netip.Addr) (string, error) { return "private.test", nil }

func (oneName) LookupHost(_ context.Context, host string) ([]netip.Addr, error) {
	address, err := netip.ParseAddr(host)
	if err != nil {
		address = netip.MustParseAddr("127.0.0.11")
	}
	return []netip.Addr{address}, nil
}

// testConfig is that of nn1 at 127.0.0.11.
func testConfig() Config {
	service := &settings.Nameservice{ID: "ns"}
	for _, node := range [][2]string{{"nn1", "127.0.0.11"}, {"nn2", "127.0.0.12"}} {
		service.Nodes = append(service.Nodes, &settings.Node{
			ID: node[0], Nameservice: service,
			Service: settings.Address{Host: node[1], Port: 8020}, ZKFC: settings.Address{Host: node[1], Port: 8019},
		})
	}
	return Config{
		Dir: "/ha/ns", Self: service.Nodes[0], Names: oneName{}, Log: slog.New(slog.DiscardHandler),
		Seen: func(failover.View, zookeeper.Node) {},
	}
}

func znode(mzxid int64, record any) zookeeper.Node {
	return zookeeper.Node{Data: failover.Encode(record), Stat: zookeeper.Stat{Mzxid: mzxid}}
}

func TestATornSnapshotKeepsTheLastWholeElection(t *testing.T) {
	var last failover.Event
	e := New(testConfig(), func(event failover.Event) { last = event })
	show := func(session int64, epoch uint64, torn bool) failover.View {
		e.show(t.Context(), session, zookeeper.Snapshot{Exists: true, Torn: torn, Children: map[string]zookeeper.Node{
			failover.TermZnode:            znode(1, failover.TermRecord{Epoch: epoch}),
			failover.MemberPrefix + "nn2": znode(1, failover.Member{Segment: int64(epoch)}),
			failover.LockZnode:            {Data: e.nodes.own(t.Context())},
		}})
		return last.(failover.ZooKeeperSeen).View
	}
	if view := show(7, 1, false); view.Term.Value.Epoch != 1 || view.Lock.Value.Node != "nn1" {
		t.Errorf("whole: term %+v, lock %+v", view.Term, view.Lock)
	}
	if view := show(7, 2, true); view.Term.Value.Epoch != 1 || view.Members["nn2"].Value.Segment != 2 {
		t.Errorf("torn: term %+v, members %+v", view.Term, view.Members)
	}
	if view := show(8, 3, true); view.Term.Value.Epoch != 3 {
		t.Errorf("a new session was shown the old one's term: %+v", view.Term)
	}
}

func TestAZnodeThatWasNeverThereIsAMissingFormat(t *testing.T) {
	var failure error
	config := testConfig()
	config.Fail = func(err error) { failure = err }
	New(config, nil).deliver(t.Context(), nil, zookeeper.Snapshot{})
	if !errors.Is(failure, ErrNotFormatted) {
		t.Errorf("got %v", failure)
	}
}

func TestACommitWithoutItsSessionIsRefused(t *testing.T) {
	var got failover.Event
	New(testConfig(), func(event failover.Event) { got = event }).Commit(t.Context(), failover.Commit{ID: 5, Session: 7})
	if !reflect.DeepEqual(got, failover.Committed{ID: 5, Outcome: failover.Refused}) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyTheLockAndTheHeartbeatAreEphemeral(t *testing.T) {
	e := New(testConfig(), nil)
	own, term, member := e.nodes.own(t.Context()), &failover.TermRecord{Epoch: 3}, &failover.Member{Ready: true}
	for _, c := range []struct {
		op   failover.Op
		want zookeeper.Op
	}{
		{failover.Op{Kind: failover.Create, Znode: failover.LockZnode}, zookeeper.CreateEphemeral("/ha/ns/ActiveStandbyElectorLock", own)},
		{failover.Op{Kind: failover.Create, Znode: failover.CrumbZnode}, zookeeper.Create("/ha/ns/ActiveBreadCrumb", own)},
		{failover.Op{Kind: failover.Create, Znode: "m", Member: member}, zookeeper.CreateEphemeral("/ha/ns/m", failover.Encode(member))},
		{failover.Op{Kind: failover.Create, Znode: "t", Term: term}, zookeeper.Create("/ha/ns/t", failover.Encode(term))},
		{failover.Op{Kind: failover.Set, Znode: "t", Term: term, Version: 4}, zookeeper.Set("/ha/ns/t", failover.Encode(term), 4)},
		{failover.Op{Kind: failover.Check, Znode: "t", Version: 4}, zookeeper.Check("/ha/ns/t", 4)},
		{failover.Op{Kind: failover.Delete, Znode: "t", Version: 4}, zookeeper.Delete("/ha/ns/t", 4)},
	} {
		if got := e.translate(t.Context(), c.op); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%+v: got %+v", c.op, got)
		}
	}
}

func TestAPauseRunsOutByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := make(chan failover.Event, 2)
		e := New(testConfig(), func(event failover.Event) { events <- event })
		began := time.Now()
		e.policy.seen(znode(1, status.Policy{}.Changed(status.PolicyChange{Hold: true, For: time.Hour}, "someone", began)))
		if got := <-events; got != (failover.PolicySeen{Paused: true}) {
			t.Errorf("at first: %+v", got)
		}
		if got := <-events; got != (failover.PolicySeen{}) || time.Since(began) != time.Hour {
			t.Errorf("after %s: %+v", time.Since(began), got)
		}
	})
}

func TestThePolicyCanBeReadWhileItsPostIsStuck(t *testing.T) {
	posting := make(chan struct{})
	e := New(testConfig(), func(failover.Event) { close(posting); <-t.Context().Done() })
	go e.policy.seen(znode(1, status.Policy{}.Changed(status.PolicyChange{Hold: true}, "someone", time.Now())))
	<-posting
	read := make(chan status.Policy, 1)
	go func() { read <- e.Policy() }()
	select {
	case policy := <-read:
		if policy.Paused == nil {
			t.Error("the pause is missing")
		}
	case <-time.After(30 * time.Second):
		t.Error("Policy waits for the loop")
	}
}
