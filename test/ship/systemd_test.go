//go:build integration

package ship

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/lab"
)

const unitPath = checkout + "/deploy/systemd/zkfc.service"

func TestSystemdAcceptsTheUnit(t *testing.T) {
	program, err := lab.Binary("zkfc")
	must(t, err)
	unit := filepath.Join(t.TempDir(), "zkfc.service")
	must(t, os.WriteFile(unit, []byte(strings.ReplaceAll(read(t, unitPath), "/usr/bin/zkfc", program)), 0o644))
	// It only warns of a key or value that it does not know.
	if out := run(t, ".", "systemd-analyze", "verify", "--man=no", unit); strings.Contains(out, "zkfc.service") {
		t.Error(out)
	}
}

func TestTheUnitNeverKills(t *testing.T) {
	unit := read(t, unitPath)
	for _, line := range []string{"KillMode=control-group", "SendSIGKILL=no", "WatchdogSignal=SIGTERM", "OOMPolicy=continue"} {
		if !strings.Contains(unit, "\n"+line+"\n") {
			t.Errorf("without %s, systemd can end guard and daemon together, which suspends the NameNode", line)
		}
	}
}
