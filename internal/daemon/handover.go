package daemon

import (
	"context"
	"fmt"
	"sync"
	"time"

	"zkfc/clock"
	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/status"
)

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
func (d *Daemon) Ping(ctx context.Context) (failover.Member, error) { return d.loop.ping(ctx) }

// ChangePolicy pauses, drains or resumes.
func (d *Daemon) ChangePolicy(ctx context.Context, by string, change status.PolicyChange) (status.Policy, error) {
	return d.election.ChangePolicy(ctx, by, change)
}

// CedeActive steps down and stays out of the election, as Apache's controller asks.
func (d *Daemon) CedeActive(ctx context.Context, caller ipc.Caller, millis int32) error {
	request, answer := d.loop.replies.expect()
	cede := failover.Cede{Request: request, By: control.CallerName(caller)}
	if millis > 0 {
		cede.Until = clock.Now().Add(time.Duration(millis) * time.Millisecond)
	}
	d.loop.post(cede)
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
	if d.loop.status().Serving {
		return control.TakeOverResult{}, nil
	}
	codes.TakingOver.Log(d.log, "asked to take over", "by", by, "assume_fenced", request.AssumeFenced)
	// What would stop the promotion must show now, while the active is still serving.
	d.refresh(ctx)
	holder := d.otherHolder()
	if holder != "" && d.loop.status().Unready.None() {
		connected := d.connectAhead(ctx, holder)
		d.catchUp(ctx, holder, request.CatchUp)
		<-connected
	}

	cedeFor := 2 * d.timeouts().GracefulFence.Duration
	id, answer := d.loop.replies.expect()
	before, _ := d.history.Totals()
	d.loop.post(failover.TakeOver{Request: id, By: by, AssumeFenced: request.AssumeFenced, Until: clock.Now().Add(cedeFor + d.config.Lease)})
	if _, err := d.Ping(ctx); err == nil && len(answer) == 0 && d.apacheHolds(holder) {
		defer d.cedeAll(ctx, "", -1)
		d.cedeAll(ctx, holder, cedeFor)
	}
	refusal, err := await(ctx, answer)
	result := control.TakeOverResult{Refusal: refusal}
	if after, _ := d.history.Totals(); after != before && refusal.None() {
		result.Takeover = after
	}
	return result, err
}

// refresh brings up to date what would block a promotion, and returns once the machine has heard.
func (d *Daemon) refresh(ctx context.Context) {
	if d.config.FileJournal {
		d.inspector.CheckSharedDirInUse(ctx)
		_, _ = d.inspector.ReadTxid(ctx) // The last known txid will do.
		d.edits.Poll(ctx)
	}
	_, _ = d.Ping(ctx) // Only a stopping controller fails, and it refuses what follows.
}

// connectAhead closes the channel once the holder's demotion would pay for no handshake.
func (d *Daemon) connectAhead(ctx context.Context, holder string) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(ctx, holderPatience)
		defer cancel()
		d.peers.Connect(ctx, holder)
	}()
	return done
}

func (d *Daemon) apacheHolds(holder string) bool {
	if holder == "" || !d.loop.status().Unready.None() {
		return false
	}
	_, heartbeats := d.election.View().Members[holder]
	return !heartbeats
}

// cedeAll asks every peer to stay out, the holder last. One that does not answer
// is not in the election either, and so stops nothing.
func (d *Daemon) cedeAll(ctx context.Context, holder string, duration time.Duration) {
	cede := func(node string, limit time.Duration) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		d.peers.Cede(ctx, node, duration)
	}
	var others sync.WaitGroup
	for _, p := range d.config.Peers {
		if p.Node != holder {
			others.Go(func() { cede(p.Node, max(d.config.ProbeTimeout(), time.Second)) })
		}
	}
	others.Wait()
	if holder != "" {
		cede(holder, duration)
	}
}
