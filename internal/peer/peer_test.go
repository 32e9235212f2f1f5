package peer

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"zkfc/failover"
	"zkfc/internal/control"
	"zkfc/internal/fence"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/wait"
)

// pipes is a port inside the test's bubble.
type pipes struct {
	net.Listener
	conns  chan net.Conn
	closed chan struct{}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	select {
	case <-p.closed:
	default:
		close(p.closed)
	}
	return nil
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	select {
	case p.conns <- theirs:
		return ours, nil
	case <-p.closed:
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
}

// rig is a Group with one peer, nn2, whose controller and NameNode are one server.
type rig struct {
	*Group
	server *ipc.Server
	port   *pipes
	events chan failover.Event
}

func newRig(t *testing.T) rig {
	r := rig{
		server: ipc.NewServer(ipc.ServerOptions{}), events: make(chan failover.Event, 10),
		port: &pipes{conns: make(chan net.Conn), closed: make(chan struct{})},
	}
	go r.server.Serve(r.port) //nolint:errcheck // It ends with Close.
	synctest.Wait()
	t.Cleanup(func() { r.server.Close() })
	options := ipc.ClientOptions{User: "hdfs", Dial: r.port.dial}
	client := func(protocol string) *ipc.Client {
		c := ipc.NewClient("nn2.test:1", protocol, options)
		t.Cleanup(func() { c.Close() })
		return c
	}
	clients := Clients{
		Controller: client(control.Protocol), ZKFC: client(ha.ZKFCProtocol), Service: client(ha.ServiceProtocol), Probes: client(ha.ServiceProtocol),
		NameNode: namenode.NewClient("nn2.test:1", options),
		Fence: func(ctx context.Context) (fence.Result, error) {
			<-ctx.Done()
			return fence.Result{}, errors.New("cut short")
		},
	}
	t.Cleanup(func() { clients.NameNode.Close() })
	r.Group = New(Config{
		Peers: map[string]Clients{"nn2": clients}, Log: slog.New(slog.DiscardHandler),
		ProbeTimeout: 2 * time.Second, HealthRPC: wait.Timeout{Duration: 45 * time.Second}, GracefulFence: wait.Timeout{Duration: 5 * time.Second},
	}, func(event failover.Event) { r.events <- event })
	return r
}

func answers(reply []byte, err error) ipc.Handler {
	return func(context.Context, ipc.Caller, []byte) ([]byte, error) { return reply, err }
}

func hangs(ctx context.Context, _ ipc.Caller, _ []byte) ([]byte, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func hasState(state ha.State) ipc.Handler {
	return answers(wire.Message(nil).Uint(1, uint64(state)), nil)
}

func (r rig) probe(t *testing.T) failover.PeerProbed {
	r.Probe(t.Context(), failover.ProbePeer{Node: "nn2"})
	return (<-r.events).(failover.PeerProbed)
}

func TestAStandbyUnderApacheIsAskedForItsHealth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.server.Register(ha.ServiceProtocol, ipc.Methods{"getServiceStatus": hasState(ha.Standby), "monitorHealth": answers(nil, nil)})
		r.probe(t) // This finds out which controller runs there.
		if got := r.probe(t); got != (failover.PeerProbed{Node: "nn2", Apache: true, NameNode: failover.Standby, Healthy: true}) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAClosedPortIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.port.Close()
		if got := r.probe(t); got != (failover.PeerProbed{Node: "nn2", NameNode: failover.Gone}) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAStuckNameNodeHoldsOneProbeAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		var calls atomic.Int32
		r.server.Register(ha.ServiceProtocol, ipc.Methods{"getServiceStatus": func(ctx context.Context, c ipc.Caller, _ []byte) ([]byte, error) {
			calls.Add(1)
			return hangs(ctx, c, nil)
		}})
		for range 5 {
			if got := r.probe(t); got.NameNode != "" {
				t.Errorf("got %+v", got)
			}
		}
		if calls.Load() != 1 {
			t.Errorf("%d calls wait there", calls.Load())
		}
	})
}

func TestOnlyANameNodeThatIsNotActiveCountsAsDemoted(t *testing.T) {
	denied := answers(nil, &ipc.RemoteError{Class: ipc.ClassAccessControl})
	for name, c := range map[string]struct {
		transition ipc.Handler
		state      ha.State
		want       bool
	}{
		"it steps down":       {answers(nil, nil), ha.Standby, true},
		"an observer refuses": {denied, ha.Observer, true},
		"an active refuses":   {denied, ha.Active, false},
		"it hangs":            {hangs, ha.Standby, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.server.Register(ha.ServiceProtocol, ipc.Methods{"transitionToStandby": c.transition, "getServiceStatus": hasState(c.state)})
			r.Demote(t.Context(), failover.DemotePeer{Term: "a", Node: "nn2"})
			if got := <-r.events; got != (failover.PeerDemoted{Term: "a", Node: "nn2", OK: c.want}) {
				t.Errorf("%s: got %+v", name, got)
			}
		})
	}
}

func TestFencersEndWithTheirTermAndReportBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.StartFence(t.Context(), failover.Fence{Term: "a", Node: "nn2"})
		r.StartFence(t.Context(), failover.Fence{Term: "b", Node: "nn2"})
		r.CancelFences(failover.CancelFences{Term: "a"})
		synctest.Wait()
		if got := <-r.events; got != (failover.PeerFenced{Term: "a", Node: "nn2", Problem: "cut short"}) || len(r.events) > 0 {
			t.Fatalf("got %+v, and %d more", got, len(r.events))
		}
		r.CancelFences(failover.CancelFences{Term: "b"})
		r.AwaitFences()
		if got := <-r.events; got != (failover.PeerFenced{Term: "b", Node: "nn2", Problem: "cut short"}) {
			t.Errorf("got %+v", got)
		}
	})
}
