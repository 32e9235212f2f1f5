package apache

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"

	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/settings"
	"zkfc/internal/wait"
)

// call runs one request against a NameNode's service port.
func (in *invocation) call(ctx context.Context, node *settings.Node, limit wait.Timeout, request func(context.Context, ha.Service) error) error {
	client := in.connector.Service(node, ha.ServiceProtocol)
	defer client.Close()
	ctx, cancel := limit.Context(ctx)
	defer cancel()
	return request(ctx, ha.NewService(client))
}

func (in *invocation) timeouts() settings.Timeouts { return in.nameservice.Cluster.Timeouts }

func (in *invocation) status(ctx context.Context, node *settings.Node, limit wait.Timeout) (status ha.Status, err error) {
	err = in.call(ctx, node, limit, func(ctx context.Context, s ha.Service) (err error) {
		status, err = s.GetServiceStatus(ctx)
		return err
	})
	return status, err
}

func (in *invocation) monitorHealth(ctx context.Context, node *settings.Node, limit wait.Timeout) error {
	return in.call(ctx, node, limit, func(ctx context.Context, s ha.Service) error { return s.MonitorHealth(ctx) })
}

// inParallel maps nodes all at once, so that dead ones cost one timeout in all.
func inParallel[T any](nodes []*settings.Node, ask func(*settings.Node) T) []T {
	answers := make([]T, len(nodes))
	var wg sync.WaitGroup
	for i, node := range nodes {
		wg.Go(func() { answers[i] = ask(node) })
	}
	wg.Wait()
	return answers
}

func (in *invocation) getServiceState(ctx context.Context, nodes []*settings.Node) error {
	status, err := in.status(ctx, nodes[0], in.timeouts().CLICheck)
	if err == nil {
		fmt.Fprintln(in.Stdout, status.State)
	}
	return err
}

func (in *invocation) getAllServiceState(ctx context.Context, _ []*settings.Node) error {
	lines := inParallel(in.nameservice.Nodes, func(node *settings.Node) string {
		status, err := in.status(ctx, node, in.timeouts().CLICheck)
		state := status.State.String()
		if err != nil {
			state = "Failed to connect: " + err.Error()
		}
		return fmt.Sprintf("%-50s %-10s\n", in.connector.Resolver().HostName(ctx, node.Service.Host)+":"+strconv.Itoa(node.Service.Port), state)
	})
	for _, line := range lines {
		fmt.Fprint(in.Stdout, line)
	}
	return nil
}

func (in *invocation) checkHealth(ctx context.Context, nodes []*settings.Node) error {
	return prefixRemote(in.monitorHealth(ctx, nodes[0], in.timeouts().CLICheck), ha.ClassHealthCheckFailed, "Health check failed: ")
}

// prefixRemote words an exception of one class, and leaves other errors alone.
func prefixRemote(err error, class, prefix string) error {
	var remote *ipc.RemoteError
	if errors.As(err, &remote) && remote.Class == class {
		return failure(prefix + remote.Summary())
	}
	return err
}

// describe names a node as Java prints its target: "NameNode at host/ip:port".
func (in *invocation) describe(ctx context.Context, node *settings.Node) string {
	address := node.HealthAddress()
	ip := "<unresolved>"
	if resolved, ok := in.connector.Resolver().HostAddress(ctx, address.Host); ok {
		ip = resolved.String()
	}
	// Java knows the name behind an IP address only once it has dialled that host.
	name := ""
	if net.ParseIP(address.Host) == nil || node.Lifeline.IsZero() {
		name = in.connector.Resolver().HostName(ctx, address.Host)
	}
	return "NameNode at " + name + "/" + net.JoinHostPort(ip, strconv.Itoa(address.Port))
}
