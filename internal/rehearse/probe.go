package rehearse

import (
	"context"
	"fmt"
	"sync"
	"time"

	"zkfc/internal/terminal"
	"zkfc/internal/wait"
)

// Budget bounds a rehearsal.
const Budget = time.Second

// probeLimit ends a probe that has outlived its rehearsal, unless it is stuck in the kernel.
var probeLimit = wait.Timeout{Key: "the limit on a rehearsal's probes", Duration: 15 * time.Second}

// probe is a check that may hang. It never runs twice at once: a call on a
// hard mount cannot be cancelled, and each one would hold a thread.
type probe struct {
	check   string
	subject string // What has not answered, if it hangs.
	// slow marks a probe that may take longer than the Budget in good health, as an ssh login
	// can. Its previous result then stands in.
	slow bool
	run  func(context.Context) Findings

	mu      sync.Mutex
	running chan struct{}
	began   time.Time
	last    Findings
}

func (p *probe) start() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		p.running, p.began = make(chan struct{}), time.Now()
		go func() {
			ctx, cancel := probeLimit.Context(context.Background())
			defer cancel()
			result := p.run(ctx)
			p.mu.Lock()
			defer p.mu.Unlock()
			close(p.running)
			p.running, p.last = nil, result
		}()
	}
	return p.running
}

func (p *probe) await(ctx context.Context, done <-chan struct{}) (f Findings) {
	select {
	case <-done:
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-done:
		return p.last
	default:
	}
	if p.slow && p.last != nil {
		return p.last
	}
	f.Add(Warning, p.check, fmt.Sprintf("%s has not answered for %s", p.subject, terminal.Duration(time.Since(p.began))),
		"The probe goes on. Check again in some seconds; if this stays, look at the server and the network to it.")
	return f
}

// runProbes returns within budget.
func runProbes(ctx context.Context, budget time.Duration, probes []*probe) (f Findings) {
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	done := make([]<-chan struct{}, len(probes))
	for i, p := range probes {
		done[i] = p.start()
	}
	for i, p := range probes {
		f = append(f, p.await(ctx, done[i])...)
	}
	return f
}
