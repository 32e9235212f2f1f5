//go:build integration

package failover_test

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/testkit/sysfault"
	"zkfc/lab"
	"zkfc/lab/scenario"
	"zkfc/sharededits"
)

func TestADaemonIsReplacedOnASickHost(t *testing.T) {
	s := scenario.Start(t, lab.Options{Isolated: true, FaultyCalls: true, Conf: lab.Conf{"ha.lease.duration": "4s"}})

	s.Step("execve is slow", func(t *testing.T, active, standby *lab.Node) {
		began, diskAnswers := time.Now(), make(chan struct{})
		active.SetCallPolicy(func(call sysfault.Call) sysfault.Fault {
			if call.Number == unix.SYS_EXECVE {
				return sysfault.Fault{Until: diskAnswers}
			}
			return sysfault.Fault{}
		})
		s.Must(active.Cut(lab.Peers))
		s.Must(syscall.Kill(active.DaemonPid(), syscall.SIGKILL))
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofLeaseLapsed)
		continueReplaced(s, active)
		close(diskAnswers)
		rejoin(s, active)
	})

	s.Step("it cannot open the NameNode's process", func(t *testing.T, active, standby *lab.Node) {
		before := s.Status(active)
		active.SetCallPolicy(lab.NoDescriptorFor(active.NameNodePid()))
		s.Undisturbed(active, func() {
			s.Must(active.Cut(lab.Peers))
			s.Must(syscall.Kill(before.DaemonPID, syscall.SIGKILL))
			waitUntil(s, "the new daemon to try", func() bool { return strings.Contains(active.ControllerLog(), unix.EMFILE.Error()) })
			s.Throughout(5*time.Second, keepsRunning(active))
			active.SetCallPolicy(nil)
			s.Must(active.Heal())
			after := s.WaitStatus(active, "to find the process", func(report status.Status) bool { return report.NameNode.PID != 0 })
			if after.Epoch != before.Epoch || !after.Lease.Guarded || !after.Lease.Guardable {
				t.Errorf("epoch %d became %d, with %+v", before.Epoch, after.Epoch, after.Lease)
			}
		})
		s.Must(staysStandby(standby)())
	})

	s.Step("it must still confirm the replay", func(t *testing.T, active, standby *lab.Node) {
		segments, err := sharededits.List(active.SharedDir)
		s.Must(err)
		began, before, open := time.Now(), s.Status(standby), segments[len(segments)-1].Name
		// A newer segment exists only once the NameNode is promoted, and confirming begins by opening it.
		standby.SetCallPolicy(func(call sysfault.Call) sysfault.Fault {
			if call.Number != unix.SYS_OPENAT {
				return sysfault.Fault{}
			}
			if name := filepath.Base(call.Path(1)); strings.HasPrefix(name, "edits_inprogress_") && name > open {
				standby.SetCallPolicy(nil)
				_ = syscall.Kill(before.DaemonPID, syscall.SIGKILL) // The pid is checked below.
			}
			return sysfault.Fault{}
		})
		active.KillNameNode()
		entry := s.WaitTakeover(standby, began)
		confirmed := slices.ContainsFunc(entry.Phases, func(phase failover.Phase) bool { return phase.Name == "confirm" })
		if !confirmed || s.Status(standby).DaemonPID == before.DaemonPID {
			t.Errorf("no new daemon confirmed the replay: %+v", entry)
		}
		s.Must(active.StartNameNode())
	})
}
