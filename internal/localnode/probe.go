package localnode

import (
	"context"
	"errors"
	"strings"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/process"
	"zkfc/internal/wait"
)

const (
	// startupPoll is how often a NameNode that does not answer yet is looked for.
	startupPoll = 250 * time.Millisecond
	// A closed connection is retried at once: it may be an exit whose port is about to close, or nothing.
	probeAttempts = 3
)

// RoleOf reads the answer to GetServiceStatus. The role is empty if that says nothing.
func RoleOf(status ha.Status, err error) failover.Role {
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

// Run probes the NameNode and watches its process, until ctx ends.
func (n *Node) Run(ctx context.Context) {
	for {
		role, err := n.probe(ctx)
		delay := n.config.HealthInterval
		if role == "" || role == failover.Starting {
			delay = min(delay, startupPoll)
		}
		if !wait.For(ctx, delay, n.wake) {
			return
		}
		// Each call that waits behind a hung mount ties up one of the NameNode's few handlers.
		for errors.Is(err, context.DeadlineExceeded) && n.config.MountHangs() && wait.For(ctx, startupPoll, nil) {
		}
	}
}

// probe asks once how the NameNode is, and posts what that shows.
func (n *Node) probe(ctx context.Context) (role failover.Role, err error) {
	var seen failover.NameNodeSeen
	for range probeAttempts {
		seen, err = n.ask(ctx)
		if seen.Role != "" || errors.Is(err, context.DeadlineExceeded) || !n.alive(seen.Process) {
			break
		}
		// A refusal alone may come from a firewall.
		if seen.Process == "" && n.nothingListens() && ipc.IsRefused(err) && n.serviceRefuses(ctx) {
			n.config.Probed(seen, false)
			n.post(failover.NameNodeExited{})
			return "", err
		}
		wait.For(ctx, 10*time.Millisecond, nil)
	}
	if seen.Role == "" && isBusy(err) {
		return "", err // It lives, and its role is the last that we heard.
	}
	// Failing to log in says nothing of the NameNode, and must not demote it.
	lockedOut := seen.Role == "" && isOurFailure(err)
	n.config.Probed(seen, lockedOut)
	if !lockedOut && n.alive(seen.Process) {
		n.post(seen)
	}
	if seen.Role != "" && n.config.Service.Standing() == nil {
		go n.config.Service.Connect(ctx) //nolint:errcheck // A promotion dials again, and reports the error.
	}
	return seen.Role, err
}

// isOurFailure tells a call that failed for want of a login or a descriptor from one that met silence or a closed port.
func isOurFailure(err error) bool {
	silent := ipc.OutcomeOf(err) == ipc.Unknown || ipc.IsConnectTimeout(err)
	closed := ipc.IsRefused(err) || errors.Is(err, ipc.ErrPeerClosed)
	return !silent && !closed
}

func (n *Node) serviceRefuses(ctx context.Context) bool {
	_, err := n.config.Service.Connect(ctx)
	return ipc.IsRefused(err)
}

func (n *Node) ask(ctx context.Context) (failover.NameNodeSeen, error) {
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
func (n *Node) connect(ctx context.Context) (*ipc.Conn, error) {
	if conn := n.config.Health.Standing(); conn != nil {
		// The lifeline port opens before the service port, by which the process is found.
		if !errors.Is(n.missing, process.ErrNotVisible) || time.Since(n.soughtAt) > searchAgain {
			n.find(ctx)
		}
		return conn, nil
	}
	n.find(ctx)
	conn, err := n.config.Health.Connect(ctx)
	if err != nil {
		return nil, err
	}
	n.find(ctx)
	go func() {
		<-conn.Done() // The only sign of an exit where the process cannot be seen.
		wait.Nudge(n.wake)
	}()
	return conn, nil
}

func (n *Node) check(ctx context.Context, service ha.Service) (failover.Role, error) {
	return checkHealth(ctx, service, n.config.HealthRPC, n.config.MountHangs)
}

// checkHealth gives each call the whole limit, as Apache's does: two collections in a row are no longer silence than one.
func checkHealth(ctx context.Context, service ha.Service, limit wait.Timeout, mountHangs func() bool) (failover.Role, error) {
	first, cancel := limit.Context(ctx)
	defer cancel()
	status, err := service.GetServiceStatus(first)
	role := RoleOf(status, err)
	// A monitorHealth that sticks on the mount would block every transition.
	if err == nil && !mountHangs() {
		second, cancel := limit.Context(ctx)
		defer cancel()
		err = service.MonitorHealth(second)
	}
	return role, err
}
