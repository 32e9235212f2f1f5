//go:build nfs

package nfs_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/testkit/proc"
	"zkfc/lab/nfs"
)

// The active's host sleeps through a takeover, and wakes with most of its lease left
// and its clients waiting. Only the file server can refuse its next write.
func pausedWithItsClock(t *testing.T, p *pair) {
	// A reader on the successor, as its NameNode's tailer may be, keeps the old file
	// alive under a hidden name. This one lets go once it sees that.
	_, err := p.active.Peer().Shell(`cd %s/current; exec 3<"$(ls edits_inprogress_* | tail -n 1)"
(until ls .nfs*; do sleep 0.2; done) >/dev/null 2>&1 &`, nfs.SharedDir)
	must(t, err)

	var uptime time.Duration
	var paused time.Time
	logged := len(p.active.Remote.NameNodeLog())
	old := p.takeover(t, func(n *nfs.Node) {
		uptime, err = n.Uptime()
		must(t, err)
		// On waking, the controller would find its successor within a second, and might
		// beat the NameNode by luck. So that it never does, it gets no CPU.
		must(t, n.HoldController())
		must(t, n.Pause())
		paused = time.Now()
	}, failover.ProofLeaseLapsed)
	slept, woke := time.Since(paused), time.Now()
	must(t, old.Resume())

	now, err := old.Uptime()
	must(t, err)
	t.Logf("%s was paused for %s, and its clock has moved by %s", old, slept.Round(time.Millisecond), now-uptime)
	must(t, proc.WaitFor("the old NameNode to try a write", proc.Patience, func() error {
		refused := strings.Contains(old.Remote.NameNodeLog()[logged:], "Stale file handle")
		if !refused && len(p.writer.Acks().Since(woke).From(old.Remote)) == 0 {
			return errors.New("it has neither acknowledged one nor failed")
		}
		return nil
	}))
	p.writer.Require(t, p.active.Remote)
	if log := p.active.Remote.ControllerLog(); strings.Contains(log, "edits-not-fenced") {
		t.Error("the successor says that it could not fence")
	}
	old.PowerOff()
	must(t, old.PowerOn())
}
