//go:build integration

// Package failover_test fails real NameNodes over under our controller, while a client writes.
package failover_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/scenario"
)

// lease is short to keep the suite short, yet long enough for a loaded machine.
const lease = 2 * time.Second

func TestMain(m *testing.M) {
	lab.EnterSandbox()
	os.Exit(m.Run())
}

func shortLease() lab.Conf { return lab.Conf{"ha.lease.duration": lease.String()} }

func requireTakeover(t *testing.T, entry status.Entry, cause failover.Cause, from *lab.Node, proofs ...failover.Proof) {
	t.Helper()
	if entry.Cause != cause || entry.From != from.ID {
		t.Errorf("took over from %q for %s; want from %s for %s", entry.From, entry.Cause, from.ID, cause)
	}
	if slices.Contains(proofs, entry.Proofs[from.ID]) {
		return
	}
	t.Errorf("proofs are %v; want one of %v against %s", entry.Proofs, proofs, from.ID)
}

func requireContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func waitUntil(s *scenario.Scenario, what string, condition func() bool) {
	s.Must(proc.WaitFor(what, proc.Patience/2, func() error {
		if condition() {
			return nil
		}
		return errors.New("not yet")
	}))
}

func staysStandby(n *lab.Node) func() error {
	return func() error {
		if state, err := n.State(); err != nil || state != lab.Standby {
			return errors.Join(fmt.Errorf("%s is %q, not standby", n, state), err)
		}
		return nil
	}
}

func keepsRunning(n *lab.Node) func() error {
	return func() error {
		if !n.NameNodeRunning() || n.NameNodeSuspended() {
			return fmt.Errorf("the NameNode of %s is dead or suspended", n)
		}
		return nil
	}
}
