package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
)

var errStopping = errors.New("the controller is stopping")

// replies matches the machine's answers to the callers that wait for them.
type replies struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan failover.Reason
}

func (r *replies) expect() (uint64, <-chan failover.Reason) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting == nil {
		r.waiting = map[uint64]chan failover.Reason{}
	}
	r.last++
	r.waiting[r.last] = make(chan failover.Reason, 1)
	return r.last, r.waiting[r.last]
}

func (r *replies) deliver(reply failover.Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if caller, ok := r.waiting[reply.Request]; ok {
		caller <- reply.Refusal
		delete(r.waiting, reply.Request)
	}
}

func await[T any](ctx context.Context, answer <-chan T) (value T, err error) {
	select {
	case value = <-answer:
		return value, nil
	case <-ctx.Done():
		return value, errStopping
	}
}

// Ping returns this node's heartbeat, from the loop itself.
func (d *Daemon) Ping(ctx context.Context) (failover.Member, error) {
	answer := make(chan failover.Member, 1)
	d.post(ping{answer: answer})
	select {
	case member := <-answer:
		return member, nil
	case <-d.done:
	case <-ctx.Done():
	}
	return failover.Member{}, errStopping
}

// CedeActive steps down and stays out of the election, as Apache's controller asks.
func (d *Daemon) CedeActive(ctx context.Context, caller ipc.Caller, millis int32) error {
	request, answer := d.replies.expect()
	cede := failover.Cede{Request: request, By: control.CallerName(caller)}
	if millis > 0 {
		cede.Until = clock.Now().Add(time.Duration(millis) * time.Millisecond)
	}
	d.post(cede)
	_, err := await(ctx, answer)
	return err
}

// GracefulFailover is Apache's haadmin -failover.
func (d *Daemon) GracefulFailover(ctx context.Context, caller ipc.Caller) error {
	// Apache's haadmin waits for the new-active timeout; a quarter is left for the handover.
	request := control.TakeOverRequest{CatchUp: d.timeouts().NewActive.Duration * 3 / 4}
	result, err := d.TakeOver(ctx, control.CallerName(caller), request)
	if err == nil && !result.Refusal.None() {
		err = fmt.Errorf("%s cannot be the failover target: %s", d.local.Self.ID, result.Refusal.Sentence)
	}
	return err
}

// TakeOver makes this node's NameNode the active.
func (d *Daemon) TakeOver(ctx context.Context, by string, request control.TakeOverRequest) (control.TakeOverResult, error) {
	if d.snapshot.Load().Serving {
		return control.TakeOverResult{}, nil
	}
	codes.TakingOver.Log(d.log, "asked to take over", "by", by, "assume_fenced", request.AssumeFenced)
	// What would stop the promotion must show now, while the active is still serving.
	d.inspector.refresh(ctx)
	holder := d.peers[d.snapshot.Load().Holder]
	if unready := d.snapshot.Load().Unready; holder != nil && unready.None() {
		connected := holder.connectAhead(ctx)
		d.catchUp(ctx, holder, request.CatchUp)
		<-connected
	}

	cedeFor := 2 * d.timeouts().GracefulFence.Duration
	id, answer := d.replies.expect()
	before, _ := d.journal.totals()
	d.post(failover.TakeOver{Request: id, By: by, AssumeFenced: request.AssumeFenced, Until: clock.Now().Add(cedeFor + d.config.Lease)})
	if _, err := d.Ping(ctx); err == nil && len(answer) == 0 && d.apacheHolds(holder) {
		defer d.cedeAll(ctx, nil, -1)
		d.cedeAll(ctx, holder, cedeFor)
	}
	refusal, err := await(ctx, answer)
	result := control.TakeOverResult{Refusal: refusal}
	if after, _ := d.journal.totals(); after != before && refusal.None() {
		result.Takeover = after
	}
	return result, err
}

func (d *Daemon) apacheHolds(holder *peer) bool {
	if holder == nil || !d.snapshot.Load().Unready.None() {
		return false
	}
	_, heartbeats := d.zk.view.Load().Members[holder.node.ID]
	return !heartbeats
}

// cedeAll asks every peer to stay out, the holder last. One that does not answer
// is not in the election either, and so stops nothing.
func (d *Daemon) cedeAll(ctx context.Context, holder *peer, duration time.Duration) {
	cede := func(p *peer, limit time.Duration) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if err := ha.NewZKFC(p.zkfc).CedeActive(ctx, int32(duration.Milliseconds())); err != nil {
			d.log.Warn(p.node.ID+" did not answer cedeActive", "error", err)
		}
	}
	var others sync.WaitGroup
	for _, p := range d.peers {
		if p != holder {
			others.Go(func() { cede(p, max(d.config.ProbeTimeout(), time.Second)) })
		}
	}
	if others.Wait(); holder != nil {
		cede(holder, duration)
	}
}
