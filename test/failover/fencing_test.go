//go:build integration

package failover_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

func TestFencingAnUnguardedActive(t *testing.T) {
	script := filepath.Join(t.TempDir(), "power-switch")
	conf := shortLease()
	conf["dfs.ha.fencing.methods"], conf["ha.fencing.timeout"] = "shell(sh "+script+")", "1s"
	s := scenario.Start(t, lab.Options{Isolated: true, Conf: conf})
	fenceWith := func(command string) { s.Must(os.WriteFile(script, []byte(command+"\n"), 0o644)) }

	s.Step("a hanging method, a lying one, then a true one", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		fenceWith("sleep 600")
		leaveUnguarded(s, active, standby)
		s.Must(active.Cut(lab.Peers))
		s.Must(standby.StartController(lab.Ours))
		report := s.WaitStatus(standby, "to stay put", func(report status.Status) bool { return report.Blocked.Code == failover.CodeNoProof })
		requireContains(t, report.Blocked.Sentence, "ha.fencing.timeout")

		fenceWith("exit 0")
		s.WaitStatus(standby, "to see the log grow", func(report status.Status) bool { return report.Blocked.Code == failover.CodeEditsGrowing })

		fenceWith(fmt.Sprintf("kill -9 %d", active.NameNodePid()))
		requireTakeover(t, s.WaitTakeover(standby, began), failover.CauseHostSilent, active, failover.ProofFenced)
		s.Must(active.RestoreHost(lab.Ours))
	})

	s.Step("wait-for-methods makes fencing a condition", func(t *testing.T, active, standby *lab.Node) {
		s.Must(standby.SetConf(lab.Conf{"ha.fencing.wait-for-methods": "true"}))
		s.Must(standby.SwapController(lab.Ours))
		s.WaitReady(standby)
		fenceWith("exit 1")
		began := time.Now()
		s.Must(active.LoseHost())
		s.WaitStatus(standby, "to stay put", func(report status.Status) bool { return report.Blocked.Code == failover.CodeNoProof })
		fenceWith("exit 0")
		if entry := s.WaitTakeover(standby, began); entry.Proofs[active.ID] != failover.ProofLeaseLapsed {
			t.Errorf("proofs are %v", entry.Proofs)
		}
	})
}
