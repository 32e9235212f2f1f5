package localnode

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/process"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/sysfault"
)

const patience = time.Minute

// rig is a Node, and all that it has posted.
type rig struct {
	*Node
	t      *testing.T
	events chan failover.Event
}

// newRig's search for the process ends in searchErr.
func newRig(t *testing.T, health, service string, searchErr error) rig {
	client := func(address string) *ipc.Client {
		c := ipc.NewClient(address, ha.ServiceProtocol, ipc.ClientOptions{User: "hdfs"})
		t.Cleanup(func() { c.Close() })
		return c
	}
	r := rig{t: t, events: make(chan failover.Event, 100)}
	r.Node = New(Config{
		Health: client(health), Service: client(service), StallTimeout: time.Second, Log: slog.New(slog.DiscardHandler),
		Listener:   func(context.Context) (*process.Process, error) { return nil, searchErr },
		MountHangs: func() bool { return false }, Probed: func(failover.NameNodeSeen, bool) {},
	}, func(event failover.Event) { r.events <- event })
	return r
}

// drain returns what has been posted so far.
func (r rig) drain() (events []failover.Event) {
	for len(r.events) > 0 {
		events = append(events, <-r.events)
	}
	return events
}

func is[E failover.Event](event failover.Event) bool {
	_, ok := event.(E)
	return ok
}

func await[E failover.Event](r rig) E {
	r.t.Helper()
	for {
		select {
		case event := <-r.events:
			if is[E](event) {
				return event.(E)
			}
		case <-time.After(patience):
			r.t.Fatalf("no %T was posted", *new(E))
		}
	}
}

var check = testkit.Must

// refusingPort is bound, so that nothing else takes it, and does not listen.
func refusingPort(t *testing.T) string {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	check(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := unix.Getsockname(fd)
	check(t, err)
	return fmt.Sprint("127.0.0.1:", address.(*unix.SockaddrInet4).Port)
}

// standbyPort answers as a healthy standby, and counts the promotions that reach it.
func standbyPort(t *testing.T) (string, *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var promotions atomic.Int32
	server := ipc.NewServer(ipc.ServerOptions{})
	server.Register(ha.ServiceProtocol, ipc.Methods{
		"getServiceStatus": func(context.Context, ipc.Caller, []byte) ([]byte, error) {
			return wire.Message(nil).Uint(1, uint64(ha.Standby)), nil
		},
		"monitorHealth":      func(context.Context, ipc.Caller, []byte) ([]byte, error) { return nil, nil },
		"transitionToActive": func(context.Context, ipc.Caller, []byte) ([]byte, error) { promotions.Add(1); return nil, nil },
	})
	go server.Serve(listener) //nolint:errcheck // It ends with Close.
	t.Cleanup(func() { server.Close() })
	return listener.Addr().String(), &promotions
}

// startProcess starts one that does nothing until the test ends.
func startProcess(t *testing.T) process.Identity {
	cmd := exec.Command("sleep", "600")
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	p, err := process.OpenPID(cmd.Process.Pid)
	check(t, err)
	defer p.Close()
	return p.Identity
}

// An exit is a proof, on which a peer is promoted at once. The port refuses and
// nothing listens, so only the doubt about the process stands in the way.
func TestAnInheritedProcessThatCannotBeOpenedHasNotExited(t *testing.T) {
	for name, call := range map[string]int{"pidfd_open": unix.SYS_PIDFD_OPEN, "openat": unix.SYS_OPENAT} {
		t.Run(name, func(t *testing.T) {
			port, id := refusingPort(t), startProcess(t)
			r := newRig(t, port, port, process.ErrNoListener)
			r.Inherit(id)
			noDescriptors := func(sysfault.Call) sysfault.Fault { return sysfault.Fault{Errno: unix.EMFILE} }
			check(t, sysfault.Run([]int{call}, noDescriptors, func() { _, _ = r.probe(t.Context()) }))
			events := r.drain()
			if slices.ContainsFunc(events, is[failover.NameNodeExited]) || slices.ContainsFunc(events, is[failover.NameNodeFound]) {
				t.Fatalf("without descriptors it posted %#v", events)
			}
			if r.Unguardable() == nil {
				t.Error("it does not say why the process is out of reach")
			}

			_, _ = r.probe(t.Context())
			if found := await[failover.NameNodeFound](r); found.Process != id.Name() || !found.Signalable || r.Unguardable() != nil {
				t.Fatalf("with descriptors it found %+v: %v", found, r.Unguardable())
			}
			if events := r.drain(); slices.ContainsFunc(events, is[failover.NameNodeExited]) {
				t.Fatalf("the process lives, and it posted %#v", events)
			}
			r.Kill(failover.Kill{Process: id.Name()})
			if exited := await[failover.NameNodeExited](r); exited.Process != id.Name() {
				t.Errorf("got %+v", exited)
			}
		})
	}
}

func TestAnInheritedProcessThatIsGoneHasExited(t *testing.T) {
	port, id := refusingPort(t), startProcess(t)
	id.StartTime-- // An earlier owner of that pid.
	r := newRig(t, port, port, process.ErrNotVisible)
	r.Inherit(id)
	_, _ = r.probe(t.Context())
	if exited := await[failover.NameNodeExited](r); exited.Process != id.Name() {
		t.Errorf("got %+v", exited)
	}
}

func TestARefusedPortAloneIsNoExit(t *testing.T) {
	refusing := refusingPort(t)
	open, _ := standbyPort(t)
	for name, c := range map[string]struct {
		service   string
		searchErr error
		exited    bool
	}{
		"something that cannot be seen listens": {refusing, process.ErrNotVisible, false},
		"the search failed":                     {refusing, unix.EMFILE, false},
		"the service port is open":              {open, process.ErrNoListener, false},
		"both refuse, and nothing listens":      {refusing, process.ErrNoListener, true},
	} {
		r := newRig(t, refusing, c.service, c.searchErr)
		_, _ = r.probe(t.Context())
		events := r.drain()
		if len(events) != 1 || is[failover.NameNodeExited](events[0]) != c.exited {
			t.Errorf("%s: it posted %#v", name, events)
		}
	}
}

func TestAPromotionIsSentOnlyInTimeAndToItsProcess(t *testing.T) {
	port, promotions := standbyPort(t)
	id := startProcess(t)
	r := newRig(t, port, port, process.ErrNotVisible)
	r.Inherit(id)
	_, _ = r.probe(t.Context())
	if seen := await[failover.NameNodeSeen](r); seen.Role != failover.Standby || seen.Process != id.Name() {
		t.Fatalf("got %+v", seen)
	}
	later := clock.Now().Add(time.Hour)
	for _, c := range []struct {
		action failover.Promote
		want   failover.Outcome
		sent   int32
	}{
		{failover.Promote{Call: 1, Process: id.Name(), NotAfter: clock.Now()}, failover.Refused, 0},
		{failover.Promote{Call: 2, Process: "1:1", NotAfter: later}, failover.Refused, 0},
		{failover.Promote{Call: 3, Process: id.Name(), NotAfter: later}, failover.Done, 1},
	} {
		r.Promote(t.Context(), c.action)
		got := await[failover.Transitioned](r)
		if got.Call != c.action.Call || got.Outcome != c.want || promotions.Load() != c.sent {
			t.Errorf("%+v: got %+v after %d calls", c.action, got, promotions.Load())
		}
	}
}
