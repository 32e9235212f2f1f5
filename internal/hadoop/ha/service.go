// Package ha holds Hadoop's high-availability protocols: the one that a
// NameNode serves, the one that a failover controller serves, and the record
// that controllers keep in ZooKeeper.
package ha

import (
	"context"
	"fmt"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/wire"
)

// ServiceProtocol is served on a NameNode's client, service and lifeline ports.
const ServiceProtocol = "org.apache.hadoop.ha.HAServiceProtocol"

// Exception classes of these protocols, for ipc.IsRemote and ipc.RemoteError.
const (
	ClassHealthCheckFailed = "org.apache.hadoop.ha.HealthCheckFailedException"
	ClassServiceFailed     = "org.apache.hadoop.ha.ServiceFailedException"
)

// State is a NameNode's role as a number on the wire. Everything above this package
// uses failover.Role, which is spelt as String gives it.
type State int

const (
	Initializing State = iota
	Active
	Standby
	Observer
)

// String gives the word that haadmin prints.
func (s State) String() string {
	if s < Initializing || s > Observer {
		return fmt.Sprintf("state %d", int(s))
	}
	return [...]string{"initializing", "active", "standby", "observer"}[s]
}

// Source says who asks for a transition. A NameNode with automatic failover
// on refuses ByUser; one with it off refuses ByZKFC.
type Source int

const (
	ByUser Source = iota
	ByUserForced
	ByZKFC
)

// Status is a NameNode's answer to GetServiceStatus.
type Status struct {
	State               State
	ReadyToBecomeActive bool
	NotReadyReason      string
}

// Service calls a NameNode's ServiceProtocol.
type Service struct{ rpc ipc.Invoker }

// NewService wraps an *ipc.Client or *ipc.Conn made for ServiceProtocol.
func NewService(rpc ipc.Invoker) Service { return Service{rpc} }

// GetServiceStatus asks for the role. It waits for a running transition.
func (s Service) GetServiceStatus(ctx context.Context) (Status, error) {
	reply, err := ipc.CallFields(ctx, s.rpc, "getServiceStatus", nil, wire.Varint(1))
	return Status{State(reply.Uint(1)), reply.Bool(2), reply.Text(3)}, err
}

// MonitorHealth fails with ClassHealthCheckFailed if the NameNode is unwell.
func (s Service) MonitorHealth(ctx context.Context) error {
	_, err := s.rpc.Call(ctx, "monitorHealth", nil)
	return err
}

// TransitionToActive promotes the NameNode. Giving up on it does not stop it.
func (s Service) TransitionToActive(ctx context.Context, source Source) error {
	return s.transition(ctx, "transitionToActive", source)
}

// TransitionToStandby demotes the NameNode.
func (s Service) TransitionToStandby(ctx context.Context, source Source) error {
	return s.transition(ctx, "transitionToStandby", source)
}

// TransitionToObserver turns a standby into an observer.
func (s Service) TransitionToObserver(ctx context.Context, source Source) error {
	return s.transition(ctx, "transitionToObserver", source)
}

func (s Service) transition(ctx context.Context, method string, source Source) error {
	_, err := s.rpc.Call(ctx, method, wire.Message{}.Bytes(1, wire.Message{}.Uint(1, uint64(source))))
	return err
}
