package daemon

import (
	"context"
	"fmt"
	"sync"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/control"
	"zkfc/internal/zookeeper"
)

const policyZnode = "zkfc-policy"

// policyMirror tells the machine of pauses and drains, and of a pause running out.
type policyMirror struct {
	d *Daemon

	mu     sync.Mutex
	stat   zookeeper.Stat
	policy control.Policy
	expiry *time.Timer
}

func decodePolicy(data []byte) (control.Policy, error) {
	if len(data) == 0 {
		return control.Policy{}, nil
	}
	return failover.Decode[control.Policy](data)
}

func (p *policyMirror) seen(node zookeeper.Node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if node.Stat.Mzxid == p.stat.Mzxid && node.Stat.Mtime.Equal(p.stat.Mtime) {
		return
	}
	policy, err := decodePolicy(node.Data)
	if err != nil {
		p.d.log.Error("ignoring the pauses and drains in "+policyZnode, "error", err)
	}
	p.stat, p.policy = node.Stat, policy
	p.announceLocked()
}

func (p *policyMirror) announceLocked() {
	policy := p.policy.At(time.Now())
	_, drained := policy.Drained[p.d.local.Self.ID]
	p.d.post(failover.PolicySeen{Paused: policy.Paused != nil, Drained: drained})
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

func (p *policyMirror) current() control.Policy {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.policy.At(time.Now())
}

// ChangePolicy pauses, drains or resumes.
func (d *Daemon) ChangePolicy(ctx context.Context, by string, change control.PolicyChange) (control.Policy, error) {
	var policy control.Policy
	switch _, err := d.local.Nameservice.Node(change.Node); {
	case change.Node != "" && change.Hold && err != nil:
		return policy, err
	case len(change.Reason) > control.MaxReasonBytes:
		return policy, fmt.Errorf("the reason has %d bytes; the limit is %d", len(change.Reason), control.MaxReasonBytes)
	case change.For < 0:
		return policy, fmt.Errorf("a pause cannot last %s", change.For)
	}
	err := d.zk.rewrite(ctx, policyZnode, func(old []byte) (_ []byte, err error) {
		if policy, err = decodePolicy(old); err != nil {
			return nil, err
		}
		policy = policy.Changed(change, by, time.Now())
		return failover.Encode(policy), nil
	})
	if err == nil {
		codes.PolicyChanged.Log(d.log, "changed the failover policy", "by", by, "hold", change.Hold, "target", change.Node, "reason", change.Reason)
	}
	return policy, err
}
