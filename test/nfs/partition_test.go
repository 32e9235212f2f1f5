//go:build nfs

package nfs_test

import (
	"errors"
	"path"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/nfs"
)

func cut(t *testing.T, links lab.Links) func(*nfs.Node) {
	return func(n *nfs.Node) { must(t, n.Cut(links)) }
}

// An NFSv3 client that lists the directory between two changes within one tick of
// the server's clock keeps that listing. A kill leaves no time for it to age.
func staleListings(t *testing.T, p *pair) {
	standby := p.active.Peer()
	lister, err := standby.Shell("while :; do : %s/current/*; done & echo $!", nfs.SharedDir)
	must(t, err)
	p.roll(t, 10)
	_, err = standby.Shell("kill %s", lister)
	must(t, err)
	old := p.takeover(t, func(n *nfs.Node) { must(t, n.KillNameNode()) }, failover.ProofReleased)
	rejoin(t, old)
}

// The hosts can speak only through the slots in the shared directory.
func cutFromZooKeeperAndPeer(t *testing.T, p *pair) {
	kept := p.keepsNameNodes(t)
	old := p.takeover(t, cut(t, lab.ZooKeeper|lab.Peers), failover.ProofReleased)
	must(t, old.IsIn(lab.Standby))
	must(t, old.Heal())
	p.settle(t)
	kept()
}

func mountHungForAll(t *testing.T, p *pair) {
	// A mount that hangs for the active alone is given up after three leases.
	const hang = 5 * lease
	kept, began := p.keepsNameNodes(t), time.Now()
	before, err := statusOf(p.active)
	must(t, err)
	must(t, p.Server.Freeze())
	frozen := time.Now()
	time.Sleep(hang)
	if acks := p.writer.Acks().Since(frozen); len(acks) > 1 {
		t.Fatalf("%d writes were acknowledged with the export frozen", len(acks))
	}
	must(t, p.Server.Thaw())
	p.settle(t)
	kept()
	after, err := statusOf(p.active)
	must(t, err)
	if acks := p.writer.Acks().Since(began).From(p.active.Peer().Remote); len(acks) > 0 || after.Epoch != before.Epoch {
		t.Fatalf("the standby acknowledged %d writes, and the epoch went from %d to %d", len(acks), before.Epoch, after.Epoch)
	}
}

func mountHungForActive(t *testing.T, p *pair) {
	old := p.takeover(t, cut(t, lab.SharedEdits), failover.ProofLeaseLapsed, failover.ProofReleased, failover.ProofExited)
	must(t, old.Heal())
	rejoin(t, old)
}

func partitionWithLateWrite(t *testing.T, p *pair) {
	current := p.Server.Path(nfs.SharedDir) + "/current"
	onServer := func(format string, args ...any) string {
		output, err := p.Server.Shell(format, args...)
		must(t, err)
		return strings.TrimSpace(output)
	}
	old := p.takeover(t, func(n *nfs.Node) { must(t, n.CutInMidWrite()) }, failover.ProofLeaseLapsed)
	succeeded := time.Now()

	segment := onServer("ls %s/edits_*-* | tail -n 1", current)
	recovered := onServer("cksum <%s", segment)
	must(t, old.Heal())
	if p.Version == nfs.V3 {
		rejoin(t, old) // The NameNode cannot exit before its write has had an answer.
		if onServer("cksum <%s", segment) != recovered {
			t.Errorf("the late write landed in %s, past the fence", path.Base(segment))
		}
	} else {
		must(t, proc.WaitFor("the late write to land", proc.Patience, func() error {
			if onServer("cksum <%s", segment) == recovered {
				return errors.New(segment + " is as it was recovered")
			}
			return nil
		}))
		t.Logf("the late write landed in %s, %s after the takeover", path.Base(segment), time.Since(succeeded).Round(time.Millisecond))
		rejoin(t, old)
	}
	if acks := p.writer.Acks().Since(succeeded).From(old.Remote); len(acks) > 0 {
		t.Fatalf("%s acknowledged %s after it was deposed", old, acks[0].Path)
	}
}
