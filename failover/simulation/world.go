// Package simulation runs real failover Machines against models of ZooKeeper, the
// shared directory, the network, the clocks, the guard and the NameNodes. One
// seed fixes a whole run, so any failure can be replayed with its trace.
package simulation

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"zkfc/failover"
)

const ms = time.Millisecond

// maxEvents ends a run in which some machine spins without letting time pass.
const maxEvents = 2_000_000

// world is one cluster. Its now is true time, which no node can read.
type world struct {
	now    time.Duration
	queue  queue
	events int
	random *rand.Rand
	trace  io.Writer
	broken *Violation
	script script // Nil in a random run.

	nodes   []*node
	zk      zooKeeper
	journal journal
	storm   storm
	serial  int
	history []failover.Transition
	replies map[uint64]failover.Reason
	onReply map[uint64]func() // For a request that another controller has made.
	owed    []owed
	load    load
}

// script directs a run by hand. Under it nothing is left to chance, so a transcript
// does not change when the random faults do.
type script interface {
	// holdsBack may take an event or an action, and deliver it later or never.
	holdsBack(n *node, message any, deliver func()) bool
	sawStep(d *daemon, event failover.Event, decision failover.Decision)
	sawFact(who, what string)
}

// Violation is a broken promise.
type Violation struct {
	Safety bool // False if the cluster only failed to recover, or paid too much for it.
	At     time.Duration
	What   string
}

func (v *Violation) Error() string {
	kind := "liveness"
	if v.Safety {
		kind = "safety"
	}
	return fmt.Sprintf("%s violated at %s: %s", kind, v.At, v.What)
}

func newWorld(seed uint64, trace io.Writer) *world {
	return &world{random: rand.New(rand.NewPCG(seed, 0)), trace: trace,
		replies: map[uint64]failover.Reason{}, onReply: map[uint64]func(){}, journal: journal{nfs3: seed%2 == 0}}
}

func (w *world) violate(safety bool, format string, args ...any) {
	if w.broken == nil {
		w.broken = &Violation{safety, w.now, fmt.Sprintf(format, args...)}
	}
}

func (w *world) log(who, what string) {
	if w.script != nil {
		w.script.sawFact(who, what)
	}
	if w.trace != nil {
		_, _ = fmt.Fprintf(w.trace, "%10.4f %-4s %s\n", w.now.Seconds(), who, what)
	}
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

func (w *world) at(when time.Duration, do func()) {
	w.queue.push(timer{max(when, w.now), w.next(), do})
}

func (w *world) after(delay time.Duration, do func()) { w.at(w.now+delay, do) }

// runUntil lets time pass, and stops early at a violation.
func (w *world) runUntil(end time.Duration) {
	for w.broken == nil && len(w.queue) > 0 && w.queue[0].at <= end {
		due := w.queue.pop()
		w.now = due.at
		due.do()
		if w.events++; w.events > maxEvents {
			w.violate(false, "more than %d events", maxEvents)
		}
	}
	w.now = end
}

func (w *world) chance(p float64) bool {
	if w.script != nil {
		return p >= 1
	}
	return p > 0 && w.random.Float64() < p
}

func (w *world) upTo(limit time.Duration) time.Duration {
	if w.script != nil {
		return 0
	}
	return time.Duration(w.random.Int64N(int64(limit) + 1))
}

func pick[T any](w *world, choices ...T) T {
	if w.script != nil {
		return choices[0]
	}
	return choices[w.random.IntN(len(choices))]
}

type timer struct {
	at    time.Duration
	order int
	do    func()
}

func (t timer) before(other timer) bool {
	return t.at < other.at || (t.at == other.at && t.order < other.order)
}

// queue is a binary heap. container/heap would allocate for every event.
type queue []timer

func (q *queue) push(t timer) {
	*q = append(*q, t)
	heap, i := *q, len(*q)-1
	for ; i > 0 && t.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = t
}

func (q *queue) pop() timer {
	heap := *q
	first, last := heap[0], heap[len(heap)-1]
	*q = heap[:len(heap)-1]
	i := 0
	for child := 1; child < len(*q); child = 2*i + 1 {
		if child+1 < len(*q) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(last) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = last
	return first
}
