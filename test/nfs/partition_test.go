//go:build nfs

package nfs_test

import (
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/lab"
	"zkfc/lab/nfs"
)

func cut(t *testing.T, links lab.Links) func(*nfs.Node) {
	return func(n *nfs.Node) { must(t, n.Cut(links)) }
}

func staleListings(t *testing.T, p *pair) {
	old := p.takeover(t, func(n *nfs.Node) {
		p.roll(t, 10)
		must(t, n.KillNameNode())
	}, failover.ProofReleased, failover.ProofExited)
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
	// Twice what it takes to give up on a mount that hangs for the active alone.
	const hang = 8 * lease
	kept, began := p.keepsNameNodes(t), time.Now()
	before, err := status(p.active)
	must(t, err)
	must(t, p.Server.Unplug())
	unplugged := time.Now()
	time.Sleep(hang)
	if acks := p.writer.Acks().Since(unplugged); len(acks) > 1 {
		t.Fatalf("%d writes were acknowledged without the server", len(acks))
	}
	must(t, p.Server.Plug())
	p.settle(t)
	kept()
	after, err := status(p.active)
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
	old := p.takeover(t, cut(t, lab.Everything&^lab.Clients), failover.ProofLeaseLapsed)
	sums := func() {
		out, err := p.Server.Shell("cd %s/current; md5sum edits_0* | tail -n 2", p.Server.Path(nfs.SharedDir))
		t.Log(out, err)
	}
	sums()
	out, err := old.Shell("grep Writeback /proc/meminfo; cat /proc/[0-9]*/task/*/wchan | head -c 3000; for t in /proc/[0-9]*/task/*; do if grep -q '^State:.D' $t/status; then cat $t/comm $t/wchan $t/stack $t/syscall || true; fi; done; grep -A1 WRITE: /proc/self/mountstats")
	t.Log(out, err)
	must(t, old.Heal())
	rejoin(t, old)
	sums()
}
