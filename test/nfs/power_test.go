//go:build nfs

package nfs_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"zkfc/failover"
	"zkfc/internal/testkit/proc"
	"zkfc/lab/nfs"
)

func powerOff(t *testing.T, p *pair) {
	delegated := p.delegate(t, p.active)
	old := p.takeover(t, (*nfs.Node).PowerOff, failover.ProofLeaseLapsed)
	// This replaces seen_txid, which the dead NameNode read when it started.
	p.roll(t, 1)
	delegated()
	must(t, old.PowerOn())
}

// The new segment comes with a delegation, and the successor must rename it. The
// writer's host hands it back during the roll or, if short of CPU, just after. Nothing
// helps a host that dies before that, so the power goes once the server has it back.
func powerOffAfterRoll(t *testing.T, p *pair) {
	delegated := p.delegate(t, p.active)
	p.roll(t, 1)
	must(t, proc.WaitFor("the new segment's delegation to be handed back", unstalled, func() error {
		files, err := p.Server.Delegations(p.active)
		if slices.ContainsFunc(files, func(file string) bool { return strings.Contains(file, "edits_inprogress_") }) {
			return fmt.Errorf("%s holds %v", p.active, files)
		}
		return err
	}))
	old := p.takeover(t, (*nfs.Node).PowerOff, failover.ProofLeaseLapsed)
	p.roll(t, 1)
	delegated()
	must(t, old.PowerOn())
}

// The standby has just started, and so has read VERSION, seen_txid and every segment.
func deadStandby(t *testing.T, p *pair) {
	standby := p.active.Peer()
	delegated := p.delegate(t, standby)
	standby.PowerOff()
	files, err := p.Server.Delegations(standby)
	must(t, err)
	if slices.Contains(files, "current/VERSION") {
		t.Errorf("%s died with a delegation on VERSION, which would stall a saveNamespace", standby)
	}
	p.roll(t, 2)
	p.writer.Require(t, p.active.Remote)
	delegated()
	must(t, standby.PowerOn())
}

// delegate shows, on NFSv4, that the server grants a node delegations, by having it
// read a file of no other use. It returns a check that the server still honours that
// one, and so would have stalled whatever met another.
func (p *pair) delegate(t *testing.T, n *nfs.Node) func() {
	t.Helper()
	if p.Version == nfs.V3 {
		return func() {}
	}
	name := "witness-" + rand.Text()
	_, err := p.Server.Shell("echo >%s/%s", p.Server.Path(nfs.MountPoint), name)
	must(t, err)
	_, err = n.Shell("cat %s/%s", nfs.MountPoint, name)
	must(t, err)
	check := func() {
		t.Helper()
		files, err := p.Server.Delegations(n)
		must(t, err)
		if !slices.ContainsFunc(files, func(file string) bool { return strings.HasSuffix(file, name) }) {
			t.Fatalf("%s has no delegation on %s, only on %v", n, name, files)
		}
		t.Logf("the server lists delegations of %s on %v", n, files)
	}
	check()
	return check
}
