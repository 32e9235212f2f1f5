package election

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/control"
	"zkfc/internal/status"
	"zkfc/internal/zookeeper"
)

const policyZnode = "zkfc-policy"

// policyMirror tells the machine of pauses and drains, and of a pause running out.
type policyMirror struct {
	node string
	log  *slog.Logger
	post func(failover.Event)

	// policy is read without the mutex, which a post can hold for as long as the loop is stuck.
	policy atomic.Pointer[status.Policy]

	mu     sync.Mutex // Keeps the posts in the order of the changes.
	stat   zookeeper.Stat
	expiry *time.Timer
}

func decodePolicy(data []byte) (status.Policy, error) {
	if len(data) == 0 {
		return status.Policy{}, nil
	}
	return failover.Decode[status.Policy](data)
}

func (p *policyMirror) seen(node zookeeper.Node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if node.Stat.Mzxid == p.stat.Mzxid && node.Stat.Mtime.Equal(p.stat.Mtime) {
		return
	}
	policy, err := decodePolicy(node.Data)
	if err != nil {
		p.log.Error("ignoring the pauses and drains in "+policyZnode, "error", err)
	}
	p.stat = node.Stat
	p.policy.Store(&policy)
	p.announceLocked()
}

func (p *policyMirror) announceLocked() {
	policy := p.policy.Load().At(time.Now())
	_, drained := policy.Drained[p.node]
	p.post(failover.PolicySeen{Paused: policy.Paused != nil, Drained: drained})
	if p.expiry != nil {
		p.expiry.Stop()
	}
	if policy.Paused != nil && !policy.Paused.Until.IsZero() {
		p.expiry = time.AfterFunc(time.Until(policy.Paused.Until), func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.announceLocked()
		})
	}
}

// Policy is the pauses and drains that hold now.
func (e *Election) Policy() status.Policy { return e.policy.policy.Load().At(time.Now()) }

// ChangePolicy pauses, drains or resumes.
func (e *Election) ChangePolicy(ctx context.Context, by string, change status.PolicyChange) (status.Policy, error) {
	var policy status.Policy
	switch _, err := e.config.Self.Nameservice.Node(change.Node); {
	case change.Node != "" && change.Hold && err != nil:
		return policy, err
	case len(change.Reason) > control.MaxReasonBytes:
		return policy, fmt.Errorf("the reason has %d bytes; the limit is %d", len(change.Reason), control.MaxReasonBytes)
	case change.For < 0:
		return policy, fmt.Errorf("a pause cannot last %s", change.For)
	}
	err := e.Rewrite(ctx, policyZnode, func(old []byte) (_ []byte, err error) {
		if policy, err = decodePolicy(old); err != nil {
			return nil, err
		}
		policy = policy.Changed(change, by, time.Now())
		return failover.Encode(policy), nil
	})
	if err == nil {
		codes.PolicyChanged.Log(e.config.Log, "changed the failover policy", "by", by, "hold", change.Hold, "target", change.Node, "reason", change.Reason)
	}
	return policy, err
}
