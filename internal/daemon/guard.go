package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/guard"
	"zkfc/internal/process"
	"zkfc/internal/settings"
)

// The machine knows a process only as a name.
const processName = "%d:%d"

func nameOf(id process.Identity) string { return fmt.Sprintf(processName, id.PID, id.StartTime) }

func identityOf(name string) (id process.Identity) {
	_, _ = fmt.Sscanf(name, processName, &id.PID, &id.StartTime) // The empty name is the zero Identity.
	return id
}

// inherit continues the term of a daemon that the guard has replaced.
func (d *Daemon) inherit() {
	inherited := d.guard.Inherited()
	if inherited.Restarts > 0 {
		codes.DaemonRestarted.Log(d.log, "the guard has restarted the daemon", "cause", inherited.Cause)
	}
	if !inherited.Armed() {
		return
	}
	tenure, err := failover.Decode[*failover.Tenure](inherited.Memo)
	if err != nil {
		d.log.Warn("the last daemon's term cannot be continued; bidding for a new one", "error", err)
	}
	d.post(failover.GuardInherited{
		Process: nameOf(inherited.Target), Deadline: inherited.Deadline, Tenure: tenure,
		Suspended: inherited.Suspended, Lethal: inherited.Lethal,
	})
	d.namenode.inherit(inherited.Target)
}

func (d *Daemon) relayGuard(ctx context.Context) {
	for {
		select {
		case event := <-d.guard.Events():
			d.relayGuardEvent(event)
		case <-ctx.Done():
			return
		}
	}
}

func (d *Daemon) relayGuardEvent(event guard.Event) {
	switch event.Kind {
	case guard.Acked:
		d.post(failover.GuardAnswered{Seq: event.Seq})
	case guard.Refused:
		if !errors.Is(event.Err, process.ErrGone) { // An exit is reported by itself.
			d.log.Warn("the guard refused a request", "error", event.Err)
		}
		d.post(failover.GuardAnswered{Seq: event.Seq, Problem: event.Err.Error()})
	case guard.Suspended:
		d.post(failover.GuardSuspended{})
	case guard.Killed:
		codes.StraySigcont.Log(d.log, "the guard killed the NameNode, which something had continued without a lease")
	case guard.TargetGone:
		d.post(failover.NameNodeExited{Process: nameOf(event.Target)})
	case guard.GuardLost:
		codes.GuardLost.Log(d.log, "the guard is gone and a stand-in has its place; exiting as soon as a standby can take over", "error", event.Err)
		d.post(failover.Shutdown{KeepGuarding: true})
	}
}

// vouchMeanwhile tells the guard that the daemon lives while the loop is not running, until the returned function is called.
func (d *Daemon) vouchMeanwhile() context.CancelFunc {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for d.guard.Alive(); pause(ctx, d.config.Interval(), nil); d.guard.Alive() {
		}
	}()
	return cancel
}

// GuardOptions has a hung daemon replaced in time to renew its lease. A hung
// guard is less urgent, since the kernel acts for it.
func GuardOptions(local *settings.Local) guard.Options {
	half := local.Lease.Duration / 2
	return guard.Options{HangTimeout: half, AnswerTimeout: max(half, time.Second), WillArm: local.Journal.Kind == settings.FileJournal}
}
