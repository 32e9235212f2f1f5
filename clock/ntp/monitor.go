package ntp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"zkfc/clock"
	"zkfc/internal/kept"
	"zkfc/internal/resolve"
	"zkfc/internal/wait"
)

const (
	// DefaultMaxSkew is the default of ha.ntp.max-skew.
	DefaultMaxSkew = 3 * time.Second

	// Discovered servers may be public ones, so they are asked less often.
	namedInterval      = 16 * time.Second
	discoveredInterval = 64 * time.Second
	// While the check does not pass, servers are asked every retryInterval. That
	// ends after retrySpell, since the host's own daemon shares their rate limit.
	retryInterval = 2 * time.Second
	retrySpell    = 5 * time.Minute
	// lookInterval is the pace of looking for steps and for queries that are due.
	lookInterval = time.Second
)

// Config describes a Monitor. Zero values pick the defaults.
type Config struct {
	Servers  []string      // ha.ntp.servers, each host[:port]. If empty, they are discovered.
	MaxSkew  time.Duration // ha.ntp.max-skew.
	Root     string        // The directory that holds etc/ and run/, for discovery. Default "/".
	Interval time.Duration // Between queries while all is well. Default 16s, or 64s for discovered servers.
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
}

// Monitor compares the wall clock with NTP servers, or failing those with ZooKeeper.
type Monitor struct {
	interval time.Duration
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	read     func() reading
	poke     chan struct{}

	mu       sync.Mutex // Guards the fields below.
	evidence evidence
	looked   reading
	passedAt clock.Instant // When a look last found the check passing, or the first look.
}

// NewMonitor checks cfg and, if it names no server, reads the host's configuration. It sends nothing.
func NewMonitor(cfg Config) (*Monitor, error) {
	if cfg.MaxSkew < 0 {
		return nil, fmt.Errorf("ha.ntp.max-skew is negative: %v", cfg.MaxSkew)
	}
	addresses, err := resolve.ParseServers("ha.ntp.servers", cfg.Servers, ntpPort)
	if err != nil {
		return nil, err
	}
	interval := namedInterval
	if len(addresses) == 0 {
		interval = discoveredInterval
		addresses, _ = kept.FromDisk("discovery", "the host's NTP configuration", func() ([]string, error) {
			return Discover(cmp.Or(cfg.Root, "/")), nil
		})
	}
	m := &Monitor{interval: cmp.Or(cfg.Interval, interval), dial: cfg.Dial, read: readClocks, poke: make(chan struct{}, 1)}
	if m.dial == nil {
		m.dial = resolve.Resolver{}.DialContext
	}
	m.evidence.limit = cmp.Or(cfg.MaxSkew, DefaultMaxSkew)
	for _, address := range addresses {
		m.evidence.servers = append(m.evidence.servers, server{address: address})
	}
	return m, nil
}

// Status never waits. It reads the clocks afresh, so a step shows at once.
func (m *Monitor) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.evidence.status(m.lookLocked())
}

// ObserveZooKeeper takes the wall times around a write, and the mtime that ZooKeeper gave it. It never waits.
func (m *Monitor) ObserveZooKeeper(sent, received, mtime time.Time) {
	trip := received.Sub(sent)
	if trip < 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.lookLocked()
	before := m.evidence.zooKeeper.at(now).judge(m.evidence.limit)
	m.evidence.observeZooKeeper(sample{now, estimate{
		offset: received.Add(-trip / 2).Round(0).Sub(mtime),
		bound:  trip/2 + time.Millisecond, // An mtime is in whole milliseconds.
	}})
	if m.evidence.zooKeeper.at(now).judge(m.evidence.limit) != before {
		m.wake()
	}
}

// Run keeps the status fresh until ctx ends. It calls updated whenever the status may have changed.
func (m *Monitor) Run(ctx context.Context, updated func()) {
	var queries sync.WaitGroup
	defer queries.Wait()
	ticker := time.NewTicker(min(lookInterval, m.interval))
	defer ticker.Stop()
	for {
		for _, i := range m.claim() {
			queries.Go(func() { m.ask(ctx, i) })
		}
		updated()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-m.poke:
		}
	}
}

// claim marks the servers that are due as being asked, and returns their indexes.
func (m *Monitor) claim() (claimed []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.lookLocked()
	verdict := m.evidence.decide(now).Verdict
	if verdict == Pass || m.passedAt == 0 {
		m.passedAt = now.at
	}
	for i := range m.evidence.servers {
		if s := &m.evidence.servers[i]; !s.denied && m.dueLocked(*s, now.at, verdict) {
			s.asking, s.askedAt = true, now.at
			claimed = append(claimed, i)
		}
	}
	return claimed
}

func (m *Monitor) dueLocked(s server, now clock.Instant, verdict Verdict) bool {
	pause := m.interval
	if verdict != Pass && now.Sub(m.passedAt) < retrySpell || 0 < s.misses && s.misses < maxMisses {
		pause = min(pause, retryInterval)
	}
	return !s.asking && (s.askedAt == 0 || now.Sub(s.askedAt) >= max(pause, s.minPause))
}

func (m *Monitor) ask(ctx context.Context, i int) {
	got, err := m.query(ctx, m.evidence.servers[i].address)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recordLocked(i, got, err)
}

func (m *Monitor) recordLocked(i int, got sample, err error) {
	m.evidence.servers[i].record(got, err)
	if err == nil && m.evidence.firstAnswer == 0 {
		m.evidence.firstAnswer = got.taken.at
		if slices.ContainsFunc(m.evidence.servers, func(s server) bool { return !s.tried }) {
			time.AfterFunc(stragglerWait, m.wake)
		}
	}
	m.wake()
}

// lookLocked reads the clocks and notes any step since the last look.
func (m *Monitor) lookLocked() reading {
	now := m.read()
	if step := now.stepSince(m.looked); m.looked.at != 0 && step.Abs() >= minStep {
		m.evidence.step, m.evidence.steppedAt = step, now.at
	}
	m.looked = now
	return now
}

func (m *Monitor) wake() { wait.Nudge(m.poke) }
