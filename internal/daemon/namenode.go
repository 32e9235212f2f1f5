package daemon

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/process"
)

const (
	// startupPoll is how often a NameNode that does not answer yet is looked for.
	startupPoll = 250 * time.Millisecond
	// A closed connection is retried at once: it may be an exit whose port is about to close, or nothing.
	probeAttempts = 3
	// transitionPatience times the new-active timeout is given to a transition. Giving up cannot stop
	// it, and only gets a NameNode killed for a long replay that the next would have to repeat.
	transitionPatience = 10
)

// localNameNode probes and transitions this host's NameNode.
type localNameNode struct {
	processWatch
	d       *Daemon
	health  *ipc.Client
	service *ipc.Client // Kept connected, so that a promotion pays for no handshake.
	wake    chan struct{}
}

func newLocalNameNode(d *Daemon) *localNameNode {
	n := &localNameNode{
		health: d.connector.Health(d.local.Self), service: d.connector.Service(d.local.Self, ha.ServiceProtocol),
		d: d, wake: make(chan struct{}, 1),
	}
	n.log, n.post, n.listener, n.died = d.log, d.post, n.findListener, n.wake
	n.poll, n.guarded = min(d.config.StallTimeout/16, 250*time.Millisecond), d.config.FileJournal
	return n
}

func (n *localNameNode) findListener(ctx context.Context) (*process.Process, error) {
	service := n.d.local.Self.Service
	ip, err := n.d.network.ownAddress(ctx, service.Host)
	if err != nil {
		return nil, err
	}
	return process.FindListener(service.Port, ip)
}

func roleOf(status ha.Status, err error) failover.Role {
	switch {
	case err == nil:
		return failover.Role(status.State.String())
	case ipc.IsRemote(err, ipc.ClassRetriable) && !isBusy(err):
		return failover.Starting
	}
	return ""
}

// isBusy tells a serving NameNode that sheds load from one that is starting. Both raise the same class.
func isBusy(err error) bool {
	var remote *ipc.RemoteError
	return errors.As(err, &remote) && remote.Class == ipc.ClassRetriable && !strings.Contains(remote.Summary(), "still not started")
}

func (n *localNameNode) run(ctx context.Context) {
	for {
		role, err := n.probe(ctx)
		wait := n.d.config.HealthInterval
		if role == "" || role == failover.Starting {
			wait = min(wait, startupPoll)
		}
		if !pause(ctx, wait, n.wake) {
			return
		}
		// Each call that waits behind a hung mount ties up one of the NameNode's few handlers.
		for errors.Is(err, context.DeadlineExceeded) && n.d.slots.hung() && pause(ctx, startupPoll, nil) {
		}
	}
}

func (n *localNameNode) probe(ctx context.Context) (role failover.Role, err error) {
	var seen failover.NameNodeSeen
	for range probeAttempts {
		if seen, err = n.ask(ctx); seen.Role != "" || errors.Is(err, context.DeadlineExceeded) || !n.alive(seen.Process) {
			break
		}
		// A refusal alone may come from a firewall.
		if seen.Process == "" && n.nothingListens() && ipc.IsRefused(err) && n.serviceRefuses(ctx) {
			n.d.inspector.noteProbe(seen, false)
			n.d.post(failover.NameNodeExited{})
			return "", err
		}
		pause(ctx, 10*time.Millisecond, nil)
	}
	if seen.Role == "" && isBusy(err) {
		return "", err // It lives, and its role is the last that we heard.
	}
	// Failing to log in says nothing of the NameNode, and must not demote it.
	lockedOut := seen.Role == "" && ipc.OutcomeOf(err) != ipc.Unknown && !ipc.IsRefused(err) &&
		!ipc.IsConnectTimeout(err) && !errors.Is(err, ipc.ErrPeerClosed)
	if n.d.inspector.noteProbe(seen, lockedOut); !lockedOut && n.alive(seen.Process) {
		n.d.post(seen)
	}
	if seen.Role != "" && n.service.Standing() == nil {
		go n.service.Connect(ctx) //nolint:errcheck // A promotion dials again, and reports the error.
	}
	return seen.Role, err
}

func (n *localNameNode) serviceRefuses(ctx context.Context) bool {
	_, err := n.service.Connect(ctx)
	return ipc.IsRefused(err)
}

func (n *localNameNode) ask(ctx context.Context) (failover.NameNodeSeen, error) {
	conn, err := n.connect(ctx)
	seen := failover.NameNodeSeen{Asked: clock.Now(), Process: n.name()}
	if err == nil {
		seen.Role, err = n.check(ctx, ha.NewService(conn))
	}
	var remote *ipc.RemoteError
	switch {
	case seen.Role == failover.Starting || isBusy(err):
	case errors.As(err, &remote):
		seen.Problem = remote.Summary()
	case err != nil:
		seen.Role, seen.Problem = "", err.Error()
	}
	return seen, err
}

// connect looks for the process before dialling, since a stopped one completes no
// handshake, and after, since it may have begun to listen in between.
func (n *localNameNode) connect(ctx context.Context) (*ipc.Conn, error) {
	if conn := n.health.Standing(); conn != nil {
		// The lifeline port opens before the service port, by which the process is found.
		if !errors.Is(n.missing, process.ErrNotVisible) || time.Since(n.soughtAt) > searchAgain {
			n.find(ctx)
		}
		return conn, nil
	}
	n.find(ctx)
	conn, err := n.health.Connect(ctx)
	if err != nil {
		return nil, err
	}
	n.find(ctx)
	go func() {
		<-conn.Done() // The only sign of an exit where the process cannot be seen.
		nudge(n.wake)
	}()
	return conn, nil
}

func (n *localNameNode) check(ctx context.Context, service ha.Service) (failover.Role, error) {
	return checkHealth(ctx, service, n.d.timeouts().HealthRPC, n.d.slots.hung)
}

// checkHealth gives each call the whole limit, as Apache's does: two collections in a row are no longer silence than one.
func checkHealth(ctx context.Context, service ha.Service, limit ipc.Timeout, mountHangs func() bool) (failover.Role, error) {
	first, cancel := limit.Context(ctx)
	defer cancel()
	status, err := service.GetServiceStatus(first)
	role := roleOf(status, err)
	// A monitorHealth that sticks on the mount would block every transition.
	if err == nil && !mountHangs() {
		second, cancel := limit.Context(ctx)
		defer cancel()
		err = service.MonitorHealth(second)
	}
	return role, err
}

func (n *localNameNode) promote(ctx context.Context, a failover.Promote) {
	n.transition(ctx, a.Call, a.Process, failover.Active, func(ctx context.Context, service ha.Service) error {
		if clock.Now() >= a.NotAfter {
			return &ipc.CallError{Address: n.service.Address(), Outcome: ipc.NotSent, Err: errors.New("the lease ran out before the call could be sent")}
		}
		return service.TransitionToActive(ctx, ha.ByZKFC)
	})
}

func (n *localNameNode) demote(ctx context.Context, a failover.Demote) {
	n.transition(ctx, a.Call, a.Process, failover.Standby, func(ctx context.Context, service ha.Service) error {
		return service.TransitionToStandby(ctx, ha.ByZKFC)
	})
}

func (n *localNameNode) transition(ctx context.Context, id uint64, process string, to failover.Role, call func(context.Context, ha.Service) error) {
	limit := n.d.timeouts().NewActive
	limit.Key, limit.Duration = fmt.Sprintf("%d times %s", transitionPatience, limit.Key), transitionPatience*limit.Duration
	ctx, cancel := limit.Context(ctx)
	defer cancel()
	result := failover.Transitioned{Call: id, To: to, Outcome: failover.Refused}
	// A connection made while the process lives leads to it, and to no successor on its port.
	conn, err := n.service.Connect(ctx)
	if err == nil && !n.alive(process) {
		err = errors.New("the NameNode has exited")
	} else if err == nil {
		if err = call(ctx, ha.NewService(conn)); ipc.OutcomeOf(err) == ipc.Unknown {
			result.Outcome = failover.Unknown
		}
	}
	if err == nil {
		result.Outcome = failover.Done
	} else {
		result.Problem = err.Error()
		n.d.log.Warn("the transition to "+string(to)+" failed", "error", err)
	}
	n.d.post(result)
	if result.Outcome != failover.Done {
		nudge(n.wake)
	}
}
