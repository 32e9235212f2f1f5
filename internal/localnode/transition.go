package localnode

import (
	"context"
	"errors"
	"fmt"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/wait"
)

// transitionPatience times the new-active timeout is given to a transition. Giving up cannot stop
// it, and only gets a NameNode killed for a long replay that the next would have to repeat.
const transitionPatience = 10

// Promote sends transitionToActive, and posts Transitioned.
func (n *Node) Promote(ctx context.Context, a failover.Promote) {
	n.transition(ctx, a.Call, a.Process, failover.Active, func(ctx context.Context, service ha.Service) error {
		if clock.Now() >= a.NotAfter {
			return &ipc.CallError{Address: n.config.Service.Address(), Outcome: ipc.NotSent, Err: errors.New("the lease ran out before the call could be sent")}
		}
		return service.TransitionToActive(ctx, ha.ByZKFC)
	})
}

// Demote sends transitionToStandby, and posts Transitioned.
func (n *Node) Demote(ctx context.Context, a failover.Demote) {
	n.transition(ctx, a.Call, a.Process, failover.Standby, func(ctx context.Context, service ha.Service) error {
		return service.TransitionToStandby(ctx, ha.ByZKFC)
	})
}

func (n *Node) transition(ctx context.Context, id uint64, process string, to failover.Role, call func(context.Context, ha.Service) error) {
	limit := n.config.NewActive
	limit.Key, limit.Duration = fmt.Sprintf("%d times %s", transitionPatience, limit.Key), transitionPatience*limit.Duration
	ctx, cancel := limit.Context(ctx)
	defer cancel()
	result := failover.Transitioned{Call: id, To: to, Outcome: failover.Refused}
	// A connection made while the process lives leads to it, and to no successor on its port.
	conn, err := n.config.Service.Connect(ctx)
	if err == nil && !n.alive(process) {
		err = errors.New("the NameNode has exited")
	} else if err == nil {
		err = call(ctx, ha.NewService(conn))
		if ipc.OutcomeOf(err) == ipc.Unknown {
			result.Outcome = failover.Unknown
		}
	}
	if err == nil {
		result.Outcome = failover.Done
	} else {
		result.Problem = err.Error()
		n.log.Warn("the transition to "+string(to)+" failed", "error", err)
	}
	n.post(result)
	if result.Outcome != failover.Done {
		wait.Nudge(n.wake)
	}
}
