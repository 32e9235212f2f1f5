package healthcheck

import (
	"context"
	"slices"
	"sync"
	"time"

	"zkfc/clock/ntp"
	"zkfc/internal/resolve"
	"zkfc/internal/wait"
)

// Config describes a Gate.
type Config struct {
	DNS     *DNSConfig       // Nil leaves the check out.
	Clock   *ntp.Config      // Likewise. With neither, the gate is open.
	Network *resolve.Network // Also finds the NTP servers. Nil uses the host's configuration.
	// OnChange receives the gate's Verdict: first when Run starts, then whenever a
	// check's code or verdict changes. Calls come from Run's goroutine, one at a time.
	OnChange func(Result)
}

type check interface {
	result() Result
	run(ctx context.Context, updated func())
}

// Gate joins the checks that must pass before this node may become active.
type Gate struct {
	checks   []check
	monitor  *ntp.Monitor // Nil if the clock is not checked.
	onChange func(Result)

	mu     sync.Mutex
	latest []Result // Guarded by mu.
}

// NewGate checks cfg. It sends nothing before Run.
func NewGate(cfg Config) (g *Gate, err error) {
	if cfg.Network == nil {
		cfg.Network = resolve.NewNetwork(resolve.Resolver{})
	}
	g = &Gate{onChange: cfg.OnChange}
	// DNS goes first: when it is broken, a clock that cannot be checked is only a consequence.
	if cfg.DNS != nil {
		dns, err := newDNSCheck(*cfg.DNS, cfg.Network)
		if err != nil {
			return nil, err
		}
		g.checks = append(g.checks, dns)
	}
	if cfg.Clock != nil {
		monitoring := *cfg.Clock
		if monitoring.Dial == nil {
			monitoring.Dial = cfg.Network.DialContext
		}
		g.monitor, err = ntp.NewMonitor(monitoring)
		if err != nil {
			return nil, err
		}
		g.checks = append(g.checks, clockCheck{g.monitor})
	}
	g.latest = make([]Result, len(g.checks))
	return g, nil
}

// Run keeps the results fresh until ctx ends.
func (g *Gate) Run(ctx context.Context) {
	updates := make(chan struct{}, 1)
	updated := func() { wait.Nudge(updates) }
	var running sync.WaitGroup
	defer running.Wait()
	for _, c := range g.checks {
		running.Go(func() { c.run(ctx, updated) })
	}
	same := func(a, b Result) bool { return a.Code == b.Code && a.Since.Equal(b.Since) }
	var told []Result
	for first := true; ; first = false {
		results := g.Results()
		changed := first || !slices.EqualFunc(results, told, same)
		if changed && g.onChange != nil {
			told = results
			g.onChange(join(results))
		}
		select {
		case <-ctx.Done():
			return
		case <-updates:
		}
	}
}

// Results returns the state of each check. It never waits.
func (g *Gate) Results() []Result {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, c := range g.checks {
		result := c.result()
		result.Since = g.latest[i].Since
		if result.Since.IsZero() || result.Verdict != g.latest[i].Verdict {
			result.Since = time.Now()
		}
		g.latest[i] = result
	}
	return slices.Clone(g.latest)
}

// Verdict returns the first check that fails, else the first that is unknown,
// else a pass with CodeOpen. It never waits.
func (g *Gate) Verdict() Result { return join(g.Results()) }

func join(results []Result) Result {
	for _, verdict := range []Verdict{Fail, Unknown} {
		if i := slices.IndexFunc(results, func(r Result) bool { return r.Verdict == verdict }); i >= 0 {
			return results[i]
		}
	}
	open := Result{Code: CodeOpen, Verdict: Pass, Detail: "ha.promotion.checks names no check"}
	for _, r := range results {
		open.Detail, open.Warnings = "every promotion check passes", append(open.Warnings, r.Warnings...)
		if r.Since.After(open.Since) {
			open.Since = r.Since
		}
	}
	return open
}

// ObserveZooKeeper gives the clock check its fallback: the wall times around a
// write, and the mtime that ZooKeeper gave it. It never waits.
func (g *Gate) ObserveZooKeeper(sent, received, mtime time.Time) {
	if g.monitor != nil {
		g.monitor.ObserveZooKeeper(sent, received, mtime)
	}
}

type clockCheck struct{ monitor *ntp.Monitor }

func (c clockCheck) run(ctx context.Context, updated func()) { c.monitor.Run(ctx, updated) }

func (c clockCheck) result() Result {
	s := c.monitor.Status()
	return Result{
		Check: CheckClock, Code: s.Code, Verdict: s.Verdict, Detail: s.Detail,
		Warnings: s.Warnings, ClockOffset: s.Offset,
	}
}
