package localnode

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/guard"
	"zkfc/internal/process"
	"zkfc/internal/wait"
)

// searchAgain spaces the searches for a process that could not be seen, since each reads much of /proc.
const searchAgain = time.Minute

// processWatch finds the local NameNode's process and reports its fate.
type processWatch struct {
	log      *slog.Logger
	post     func(failover.Event)
	listener func(context.Context) (*process.Process, error) // Finds the process by its port.
	poll     time.Duration                                   // How often to look whether it is stopped.
	guarded  bool                                            // The journal needs a guard.
	wake     chan struct{}                                   // Brings the next probe forward.

	current atomic.Pointer[process.Process]
	// unguardable says why the process cannot be signalled; nil if it can, or if there is none.
	unguardable atomic.Pointer[error]

	// Only the probe's goroutine uses these.
	inherited process.Identity // The guard's target, until it has been opened or is known to be gone.
	soughtAt  time.Time
	missing   error // Why the last search found nothing.
}

// name is the process as the machine knows it; empty if there is none to see.
func (w *processWatch) name() string {
	if p := w.current.Load(); p != nil {
		return p.Name()
	}
	return ""
}

// PID is that of the NameNode, or zero if there is none to see.
func (w *processWatch) PID() int { return process.Named(w.name()).PID }

// Inherit names the process that an armed guard holds. Call it before Run.
func (w *processWatch) Inherit(id process.Identity) { w.inherited = id }

// Unguardable says why the NameNode cannot be signalled. It is nil if it can, or if there is none.
func (w *processWatch) Unguardable() error {
	if err := w.unguardable.Load(); err != nil {
		return *err
	}
	return nil
}

// find looks for the process, unless it is known.
func (w *processWatch) find(ctx context.Context) {
	if w.current.Load() != nil {
		return
	}
	w.soughtAt = time.Now()
	p, err := w.locate(ctx)
	if err == nil {
		err = w.adopt(ctx, p)
	}
	if err != nil && !errors.Is(err, process.ErrNoListener) && !errors.Is(err, process.ErrGone) {
		w.cannotGuard(err) // For now: a fault of our own, such as a lack of descriptors, may pass.
	}
	w.missing = err
}

// nothingListens reports that the last search showed as much.
func (w *processWatch) nothingListens() bool { return errors.Is(w.missing, process.ErrNoListener) }

func (w *processWatch) locate(ctx context.Context) (*process.Process, error) {
	id := w.inherited
	if id != (process.Identity{}) {
		p, err := process.Open(id)
		if !errors.Is(err, process.ErrGone) {
			return p, err
		}
		w.inherited = process.Identity{}
		w.post(failover.NameNodeExited{Process: id.Name()})
	}
	return w.listener(ctx)
}

// adopt tells the machine of the process and begins to watch it, or else closes it.
func (w *processWatch) adopt(ctx context.Context, p *process.Process) error {
	found := failover.NameNodeFound{Process: p.Name(), Signalable: true, Stopped: p.State() == process.Stopped}
	err := p.CanSignal()
	if err == nil {
		found.Sealed, err = p.Sealed()
	}
	if err == nil && w.guarded && p.Identity != w.inherited { // An armed guard has shown that it can.
		err = guard.TryKernel()
	}
	if errors.Is(err, process.ErrShielded) || errors.Is(err, guard.ErrNoTimer) {
		found.Signalable = false
	} else if err != nil {
		p.Close()
		return err
	}
	w.cannotGuard(err)
	w.inherited = process.Identity{}
	w.current.Store(p)
	w.post(found)
	go w.watch(ctx, p)
	return nil
}

func (w *processWatch) cannotGuard(err error) {
	if err == nil {
		w.unguardable.Store(nil)
	} else if w.unguardable.Swap(&err) == nil {
		codes.Unguarded.Log(w.log, "the NameNode can be neither suspended nor killed from here", "error", err)
	}
}

func (w *processWatch) watch(ctx context.Context, p *process.Process) {
	defer p.Close()
	name := p.Name()
	p.Watch(ctx, w.poll, func(state process.State) {
		if state != process.Dying {
			w.post(failover.NameNodeStopped{Process: name, Stopped: state == process.Stopped})
			return
		}
		w.post(failover.NameNodeExited{Process: name})
	})
	// Its port stays open while the kernel frees its memory; it must not pass for a new NameNode.
	for !p.Exited() && wait.For(ctx, 20*time.Millisecond, nil) {
	}
	w.current.Store(nil)
	wait.Nudge(w.wake)
}

func (w *processWatch) act(name, verb string, do func(*process.Process) error) {
	p := w.current.Load()
	if p == nil || p.Name() != name {
		return
	}
	if err := do(p); err != nil && !errors.Is(err, process.ErrGone) {
		w.log.Error("could not "+verb+" the NameNode", "error", err)
	}
}

// Kill sends SIGKILL. Nothing answers it but the exit.
func (w *processWatch) Kill(a failover.Kill) { w.act(a.Process, "kill", (*process.Process).Kill) }

// Thaw unseals and continues the NameNode.
func (w *processWatch) Thaw(a failover.Thaw) { w.act(a.Process, "continue", (*process.Process).Thaw) }

// alive reports that the named process still runs; true for one that cannot be seen.
func (w *processWatch) alive(name string) bool {
	p := w.current.Load()
	return w.name() == name && (p == nil || !p.Dying())
}
