package daemon

import (
	"context"
	"sync"

	"zkfc/failover"
)

// replies matches the machine's answers to the callers that wait for them.
type replies struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan failover.Action
}

// expect numbers a request, never with zero.
func (r *replies) expect() (uint64, <-chan failover.Action) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting == nil {
		r.waiting = map[uint64]chan failover.Action{}
	}
	r.last++
	r.waiting[r.last] = make(chan failover.Action, 1)
	return r.last, r.waiting[r.last]
}

func (r *replies) deliver(request uint64, reply failover.Action) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if caller, ok := r.waiting[request]; ok {
		caller <- reply
		delete(r.waiting, request)
	}
}

// await takes the kind of action that answers the request.
func await[A failover.Action](ctx context.Context, answer <-chan failover.Action) (reply A, err error) {
	select {
	case action := <-answer:
		return action.(A), nil
	case <-ctx.Done():
		return reply, errStopping
	}
}
