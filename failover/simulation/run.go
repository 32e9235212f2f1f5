package simulation

import (
	"io"
	"time"

	"zkfc/failover"
)

// RecoveryBound is how soon after the last fault one NameNode must be serving.
// It allows for the longest back-off after a blocked takeover, twice.
const RecoveryBound = 20 * time.Second

// One seed in so many has operators at work under load, or begins under Apache's controller.
const (
	operatorsEvery = 5
	migrationEvery = 23
)

// Run plays one seed: a random cluster, a storm of faults, then calm. It returns
// the promise that was broken, or nil. A trace, if not nil, gets every step.
func Run(seed uint64, trace io.Writer) *Violation {
	w := newWorld(seed, trace)
	lease := pick(w, 500*ms, 500*ms, time.Second)
	switch {
	case seed%migrationEvery == migrationEvery-1:
		w.layMigration(lease)
	case w.chance(ambushShare):
		w.layAmbush(lease)
	default:
		fileJournal := w.chance(0.9)
		w.storm.gentle = fileJournal && w.chance(0.15)
		w.install(fileJournal, w.randomSetups(lease))
		if seed%operatorsEvery == operatorsEvery-1 {
			w.addOperators()
		}
		for _, n := range w.nodes {
			n.boot()
		}
		w.runUntil(pick(w, 0, 100*ms, 100*ms, 100*ms))
		w.brewStorm(lease)
	}
	w.runUntil(w.storm.end)
	w.log("", "CALM")
	// Watching for longer finds a role that never comes to rest, but costs too much for every seed.
	steady := 50 * ms
	if w.chance(0.03) {
		steady = 4 * lease
	}
	w.awaitReplies()
	w.awaitOneActive(steady)
	return w.broken
}

func (w *world) randomSetups(lease time.Duration) []setup {
	common := setup{
		config: failover.Config{
			Lease: lease, StallTimeout: lease * 2 / 3, GracefulTimeout: pick(w, lease/2, lease, 3*lease),
			HealthInterval: pick(w, lease/4, lease), Damping: lease,
		},
		realFencer: w.chance(0.3) && !w.storm.gentle, lingers: w.chance(0.3),
		healthUsesDisk: w.chance(0.3), rpcTimeout: pick(w, lease, 10*lease),
		sessionTimeout: pick(w, lease, 4*lease), transitionTime: w.upTo(20 * ms),
	}
	common.config.WaitForMethods = w.chance(0.05) && !w.storm.gentle
	unequal, someUnguarded := w.chance(0.3), w.chance(0.2)
	setups := make([]setup, pick(w, 2, 2, 3))
	for i := range setups {
		s := common
		s.clockOffset, s.driftPerMille = w.upTo(time.Hour), pick[time.Duration](w, -45, 0, 45)
		s.restartDelay = pick(w, 20*ms, lease/2, 2*lease)
		s.unguarded = someUnguarded && w.chance(0.6)
		s.hidden = s.unguarded && w.chance(0.5)
		if unequal {
			s.config.Lease, s.config.Priority = pick(w, lease, 2*lease), w.random.IntN(2)
		}
		setups[i] = s
	}
	return setups
}

// awaitOneActive demands that one node begin to serve within the bound, and go on for steady.
func (w *world) awaitOneActive(steady time.Duration) {
	bound, since := w.now+RecoveryBound, w.now
	for last := w.active(); w.broken == nil && (last == nil || w.now < since+steady); {
		w.runUntil(w.now + 50*ms)
		if n := w.active(); n == nil || n != last {
			last, since = n, w.now
		}
		if since > bound {
			w.violate(false, "no steady active %s after the last fault: %s", RecoveryBound, w.reasons())
		}
	}
}

func (w *world) reasons() string {
	var text string
	for _, n := range w.nodes {
		if n.daemon != nil {
			text += "[" + n.id + ": " + n.daemon.reason.Sentence + "]"
		}
	}
	return text
}
