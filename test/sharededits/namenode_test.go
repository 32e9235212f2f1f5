//go:build integration

package sharededits_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"strings"
	"testing"
	"time"

	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/namenode"
	"zkfc/lab"
	"zkfc/sharededits"
	"zkfc/sharededits/editstest"
)

// realNode is a NameNode, and a Follower in place of its controller.
type realNode struct {
	*lab.Node
	*sharededits.Follower
	ctx     context.Context
	service ha.Service
	client  *namenode.Client
}

func attach(t *testing.T, node *lab.Node) *realNode {
	me, err := user.Current()
	must(t, err)
	options := ipc.ClientOptions{User: me.Username}
	rpc, client := ipc.NewClient(node.ServiceAddr, ha.ServiceProtocol, options), namenode.NewClient(node.ServiceAddr, options)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	n := &realNode{node, sharededits.NewFollower(node.SharedDir, []string{node.NameDir}), ctx, ha.NewService(rpc), client}
	t.Cleanup(func() { cancel(); rpc.Close(); client.Close(); n.Close() })
	return n
}

func (n *realNode) txid(t *testing.T) int64 {
	txid, err := n.client.TransactionID(n.ctx)
	must(t, err)
	return txid
}

func (n *realNode) request(t *testing.T) sharededits.Request {
	info, err := n.client.NamespaceInfo(n.ctx)
	must(t, err)
	identity := sharededits.Identity{NamespaceID: info.NamespaceID, ClusterID: info.ClusterID, BlockPoolID: info.BlockPoolID, LayoutVersion: info.LayoutVersion}
	return sharededits.Request{Applied: n.txid(t), Identity: identity, Epoch: 7, StillMine: func() error { return nil }}
}

// promote expects the NameNode to replay the log up to last, and to begin a segment there.
func (n *realNode) promote(t *testing.T, last int64) sharededits.Prepared {
	t.Helper()
	prepared := wantPrepared(t, n.Follower, n.request(t), last)
	must(t, n.service.TransitionToActive(n.ctx, ha.ByUser))
	must(t, n.Confirm(prepared.End))
	if got := n.txid(t); got != last+1 {
		t.Fatalf("the NameNode is at txid %d, want %d", got, last+1)
	}
	return prepared
}

func (n *realNode) demote(t *testing.T) { must(t, n.service.TransitionToStandby(n.ctx, ha.ByUser)) }

func (n *realNode) wantWriter(t *testing.T, want bool) {
	t.Helper()
	for _, pid := range []int{n.NameNodePid(), 0} {
		if got, err := n.StillWriter(pid); got != want || err != nil {
			t.Fatalf("StillWriter(%d) = %v, %v; want %v", pid, got, err, want)
		}
	}
}

func TestOnRealNameNodes(t *testing.T) {
	// The standbys tail only when they start, so that the test knows what each has applied.
	cluster := lab.StartTest(t, lab.Options{Manual: true, Conf: lab.Conf{"dfs.ha.tail-edits.period": "3600", "dfs.ha.log-roll.period": "-1"}})
	nn1, nn2 := attach(t, cluster.Nodes[0]), attach(t, cluster.Nodes[1])
	shared := editstest.Dir{T: t, Root: nn1.SharedDir}
	layout := nn1.request(t).Identity.LayoutVersion
	// ofThisRelease gives a segment the layout version of the Hadoop under test.
	ofThisRelease := func(b []byte) []byte {
		if len(b) >= 4 && string(b[:4]) == string(editstest.Header(editstest.Layout)[:4]) {
			copy(b, editstest.Header(layout)[:4])
		}
		return b
	}
	step := func(name string, run func(t *testing.T)) {
		if !t.Run(name, run) {
			t.FailNow() // Each step builds on the one before.
		}
	}

	for _, r := range editstest.RecoveryRows() {
		step(r.Name, func(t *testing.T) {
			first := nn1.txid(t) + 1
			name, kept := editstest.InProgressName(first), r.Kept
			shared.Write(name, ofThisRelease(r.Content(first)))
			if r.Refusal != "" {
				wantRefusal(t, nn1.Follower, nn1.request(t), r.Refusal)
				restore(t, shared, name, r, ofThisRelease(editstest.Open(first, first+editstest.RowEdits-1)))
				kept = editstest.RowEdits
			}
			if got := nn1.promote(t, first+kept-1); len(got.Repairs) != r.Repairs {
				t.Errorf("repairs: %v, want %d", got.Repairs, r.Repairs)
			}
			nn1.demote(t)
		})
	}

	step("a killed active returns with its local segment", func(t *testing.T) {
		last := nn1.txid(t)
		nn1.promote(t, last)
		nn1.wantWriter(t, true)
		nn1.KillNameNode()
		// Three edits reached only its local copy, as when a writer outlives its segment's recovery.
		local := editstest.Dir{T: t, Root: nn1.NameDir}
		local.WriteAt(editstest.InProgressName(last+1), editstest.Offset(last+1, last+2), editstest.Edits(last+2, last+4))
		nn2.promote(t, last+1)
		nn2.demote(t)
		must(t, nn1.StartNameNode())
		nn1 = attach(t, nn1.Node)
		wantRefusal(t, nn1.Follower, nn1.request(t), sharededits.CodeLocalDiverged)

		// Once the NameNode has applied those txids from the shared log, it never reads its own.
		nn2.promote(t, last+3)
		nn2.demote(t)
		nn1.KillNameNode()
		must(t, nn1.StartNameNode())
		nn1 = attach(t, nn1.Node)
		nn1.promote(t, last+5)
		if report, err := sharededits.Verify(shared.Root); err != nil || len(report.Problems) > 0 {
			t.Errorf("Verify = %v, %v", report.Problems, err)
		}

		must(t, nn1.FreezeNameNode())
		nn1.wantWriter(t, true)
		nn2.promote(t, last+6)
		nn1.wantWriter(t, false)
		nn2.wantWriter(t, true)
		nn1.KillNameNode()
		nn2.demote(t)
	})

	step("without Prepare a hole ends the NameNode", func(t *testing.T) {
		first := nn2.txid(t) + 1
		shared.Write(editstest.InProgressName(first), ofThisRelease(editstest.Holed(editstest.Open(first, first+editstest.RowEdits))))
		if err := nn2.service.TransitionToActive(nn2.ctx, ha.ByUser); err == nil {
			t.Fatal("the NameNode coped, so the repair is needless")
		}
		eventually(t, "the NameNode exits", func() bool { return !nn2.NameNodeRunning() })
		if !strings.Contains(nn2.NameNodeLog(), "Error replaying edit log") {
			t.Error("the NameNode exited for another reason")
		}
	})
}

// restore follows the remedy for a refused row, given what the old active's local copy would hold.
func restore(t *testing.T, shared editstest.Dir, name string, r editstest.Row, intact []byte) {
	if r.Refusal != sharededits.CodeDamaged {
		shared.Write(name, intact)
		return
	}
	local := editstest.NewDir(t)
	local.Write("VERSION", shared.Read("VERSION"))
	local.Write(name, intact)
	if got, err := sharededits.Repair(shared.Root, sharededits.RepairOptions{From: []string{local.Root}, WriterStopped: true}); err != nil || len(got.Problems) > 0 {
		t.Fatalf("Repair = %v, %v, %v", got.Problems, got.Skipped, err)
	}
}

// Here the standbys read open segments too, so they meet the placeholder and the blocked name.
func TestSpentNamesOnRealNameNodes(t *testing.T) {
	cluster := lab.StartTest(t, lab.Options{Manual: true, Conf: lab.Conf{
		"dfs.ha.tail-edits.in-progress": "true", "dfs.ha.tail-edits.period": "1", "dfs.ha.log-roll.period": "-1",
	}})
	nn1, nn2 := attach(t, cluster.Nodes[0]), attach(t, cluster.Nodes[1])
	shared := editstest.Dir{T: t, Root: nn1.SharedDir}
	tailed := func(n *realNode, txid int64) {
		eventually(t, "the standby has tailed the log", func() bool { return n.txid(t) == txid })
	}
	nn1.promote(t, 0)
	nn1.demote(t) // The log ends at txid 2, as if nn1 had stopped halfway through a roll.

	req := nn2.request(t)
	req.WriterMayWake = true
	end := wantPrepared(t, nn2.Follower, req, 3).End
	tailed(nn2, 3)
	must(t, nn2.service.TransitionToActive(nn2.ctx, ha.ByUser))
	must(t, nn2.Confirm(end))
	must(t, poll(t, nn2.Follower, 4).BlockErr)
	spent := shared.Path(editstest.InProgressName(3))
	_, err := os.Readlink(spent)
	must(t, err)

	_, err = nn2.client.RollEdits(nn2.ctx)
	must(t, err)
	tailed(nn1, 6)
	nn1.KillNameNode()
	must(t, nn1.StartNameNode())
	nn1 = attach(t, nn1.Node)
	nn2.demote(t)
	nn1.promote(t, 7)
	if _, err := os.Lstat(spent); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after the next recovery, the blocked name: %v", err)
	}

	// This is what the link does to a writer that wakes and goes on with its roll.
	next := editstest.InProgressName(10)
	must(t, os.Symlink(next, shared.Path(next)))
	if _, err := nn1.client.RollEdits(nn1.ctx); err == nil {
		t.Fatal("the NameNode began a segment under a blocked name")
	}
	eventually(t, "the NameNode exits", func() bool { return !nn1.NameNodeRunning() })
}
