package process

import (
	"context"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// sentinels is how many threads are watched. The last thread to end frees the
	// heap before it reports, and some may be stuck, so one is not enough.
	sentinels = 4
	// pidfdThread is PIDFD_THREAD, from Linux 6.9.
	pidfdThread = unix.O_EXCL
	// blindPoll is the pace of looking for death where threads cannot be watched.
	blindPoll = 25 * time.Millisecond
	// After a sentinel ends, the others need a moment to show whether they follow.
	closeLook  = 250 * time.Microsecond
	closeLooks = 100
)

// Watch calls report with the present state and then with each change, until it
// has reported Dying or ctx ends. Death is noticed at once; stopping and
// continuing are looked for every poll.
func (p *Process) Watch(ctx context.Context, poll time.Duration, report func(State)) {
	p.watch(ctx, poll, sentinels, report)
}

func (p *Process) watch(ctx context.Context, poll time.Duration, wanted int, report func(State)) {
	ends := endings{signal: make(chan struct{}, 1), open: map[int]*os.File{}}
	defer ends.close()
	ends.add(p.PID, 0)
	ends.addThreads(p, wanted)

	last, nextPoll, looks := State(-1), time.Now(), 0
	for {
		state := last
		if now := time.Now(); !now.Before(nextPoll) {
			state, nextPoll = p.State(), now.Add(max(poll, time.Millisecond))
		} else if p.Dying() {
			state = Dying
		}
		if state != last {
			report(state)
		}
		if last = state; state == Dying {
			return
		}
		wait := time.Until(nextPoll)
		if looks > 0 {
			wait = closeLook
			if looks--; looks == 0 {
				ends.addThreads(p, wanted)
			}
		} else if len(ends.open) < 3 { // The process and two threads, one of which ends early.
			wait = min(wait, blindPoll)
		}
		select {
		case <-ctx.Done():
			return
		case <-ends.signal:
			looks = closeLooks
		case <-time.After(wait):
		}
	}
}

// endings signals when a watched thread or process ends. It is only a hint to
// look, so it does not matter if an id was reused before it was opened.
type endings struct {
	signal chan struct{}
	open   map[int]*os.File
}

// addThreads watches the oldest threads, which in a JVM live as long as it does.
func (e *endings) addThreads(p *Process, wanted int) {
	tids, _ := p.threadIDs()
	tids = slices.DeleteFunc(tids, func(tid int) bool { return tid == p.PID })
	tids = tids[:min(len(tids), wanted)]
	for id, f := range e.open {
		if id != p.PID && !slices.Contains(tids, id) {
			f.Close()
			delete(e.open, id)
		}
	}
	for _, tid := range tids {
		if e.open[tid] == nil {
			e.add(tid, pidfdThread)
		}
	}
}

func (e *endings) add(id, flags int) {
	fd, err := unix.PidfdOpen(id, flags)
	if err != nil {
		return
	}
	_ = unix.SetNonblock(fd, true) // So that the runtime's poller waits, and no thread.
	f := os.NewFile(uintptr(fd), "pidfd")
	e.open[id] = f
	go func() {
		raw, err := f.SyscallConn()
		if err != nil || raw.Read(func(fd uintptr) bool { return readable(int(fd)) }) != nil {
			return
		}
		select {
		case e.signal <- struct{}{}:
		default:
		}
	}()
}

func (e *endings) close() {
	for _, f := range e.open {
		f.Close()
	}
}
