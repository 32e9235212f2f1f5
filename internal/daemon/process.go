package daemon

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/failover"
	"zkfc/internal/process"
)

// searchAgain spaces the searches for a process that could not be seen, since each reads much of /proc.
const searchAgain = time.Minute

// processWatch finds the local NameNode's process and reports its fate.
type processWatch struct {
	d         *Daemon
	current   atomic.Pointer[process.Process]
	inherited process.Identity
	soughtAt  time.Time
	died      chan struct{}
	// unguardable says why the process cannot be signalled; nil if it can, or if there is none.
	unguardable atomic.Pointer[error]
}

// name is the process as the machine knows it; empty if there is none to see.
func (w *processWatch) name() string {
	if p := w.current.Load(); p != nil {
		return nameOf(p.Identity)
	}
	return ""
}

func (w *processWatch) inherit(id process.Identity) { w.inherited = id }

// find looks for the process, unless it is known. Only the probe's goroutine calls it.
func (w *processWatch) find(ctx context.Context) {
	if w.current.Load() != nil {
		return
	}
	w.soughtAt = time.Now()
	p, err := w.locate(ctx)
	if err != nil {
		if errors.Is(err, process.ErrNotVisible) {
			w.cannotGuard(err)
		}
		return
	}
	err = p.CanSignal()
	w.cannotGuard(err)
	w.current.Store(p)
	w.d.post(failover.NameNodeFound{Process: nameOf(p.Identity), Signalable: err == nil, Stopped: p.State() == process.Stopped})
	go w.watch(ctx, p)
}

func (w *processWatch) locate(ctx context.Context) (*process.Process, error) {
	if id := w.inherited; id != (process.Identity{}) {
		w.inherited = process.Identity{}
		if p, err := process.Open(id); err == nil {
			return p, nil
		}
		w.d.post(failover.NameNodeExited{Process: nameOf(id)})
	}
	service := w.d.local.Self.Service
	ip, err := w.d.network.ownAddress(ctx, service.Host)
	if err != nil {
		return nil, err
	}
	return process.FindListener(service.Port, ip)
}

func (w *processWatch) cannotGuard(err error) {
	if err == nil {
		w.unguardable.Store(nil)
	} else if w.unguardable.Swap(&err) == nil {
		w.d.log.Warn("the NameNode can be neither suspended nor killed from here", "code", "unguarded", "error", err)
	}
}

func (w *processWatch) watch(ctx context.Context, p *process.Process) {
	defer p.Close()
	name := nameOf(p.Identity)
	poll := min(w.d.config.StallTimeout/16, 250*time.Millisecond)
	p.Watch(ctx, poll, func(state process.State) {
		if state != process.Dying {
			w.d.post(failover.NameNodeStopped{Process: name, Stopped: state == process.Stopped})
			return
		}
		w.d.post(failover.NameNodeExited{Process: name})
	})
	// Its port stays open while the kernel frees its memory; it must not pass for a new NameNode.
	for !p.Exited() && pause(ctx, 20*time.Millisecond, nil) {
	}
	w.current.Store(nil)
	nudge(w.died)
}

func (w *processWatch) signal(name string, signal unix.Signal) {
	p := w.current.Load()
	if p == nil || nameOf(p.Identity) != name {
		return
	}
	if err := p.Signal(signal); err != nil && !errors.Is(err, process.ErrGone) {
		w.d.log.Error("could not signal the NameNode", "signal", unix.SignalName(signal), "error", err)
	}
}

func (w *processWatch) kill(name string) { w.signal(name, unix.SIGKILL) }
func (w *processWatch) thaw(name string) { w.signal(name, unix.SIGCONT) }

// alive reports that the named process still runs; true for one that cannot be seen.
func (w *processWatch) alive(name string) bool {
	p := w.current.Load()
	return w.name() == name && (p == nil || !p.Dying())
}
