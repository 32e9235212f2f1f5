//go:build nfs

package nfs_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/status"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/nfs"
	"zkfc/lab/writer"
)

const (
	lease = 5 * time.Second
	// unstalled tells a step that waited for the server to give up on a dead client,
	// which takes nfs.ServerLease, from one that did not, which takes a few seconds.
	unstalled = nfs.ServerLease / 2
)

// pair is a cluster under continuous writes.
type pair struct {
	*nfs.Cluster
	writer *writer.Writer
	active *nfs.Node
}

var must = testkit.Must

func startPair(t *testing.T, version nfs.Version) *pair {
	dir, err := os.MkdirTemp("", "zkfc-nfs-")
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the logs are in", dir)
		} else {
			os.RemoveAll(dir)
		}
	})
	c, err := nfs.Start(dir, version, lab.Conf{"ha.lease.duration": lease.String()})
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("\n" + c.Remote.LogTails())
		}
		c.Close()
	})
	p := &pair{Cluster: c, writer: writer.StartTest(t, c.Remote), active: c.Nodes[0]}
	if p.writer.Acks()[0].Node != p.active.Remote {
		p.active = p.active.Peer()
	}
	p.settle(t)
	return p
}

func statusOf(n *nfs.Node) (s status.Status, err error) {
	err = n.Remote.Status(&s)
	return s, err
}

// settle waits until the active is guarded and the standby could take over, and
// requires that no write was lost and that there were never two writers.
func (p *pair) settle(t *testing.T) {
	t.Helper()
	must(t, proc.WaitFor("a guarded active and a ready standby", proc.Patience, func() error {
		active, err := statusOf(p.active)
		if err != nil {
			return err
		}
		standby, err := statusOf(p.active.Peer())
		switch {
		case err != nil:
			return err
		case !active.Serving || !active.Lease.Guarded:
			return fmt.Errorf("%s, with %+v: %s", p.active, active.Lease, active.Reason.Sentence)
		case !standby.Ready:
			return errors.New(standby.Unready.Sentence)
		}
		return p.active.Peer().IsIn(lab.Standby)
	}))
	p.writer.Require(t, p.active.Remote)
}

// takeover applies a fault to the active, and requires that the standby takes
// over on one of these proofs, unstalled and with every write. It returns the old active.
func (p *pair) takeover(t *testing.T, fault func(*nfs.Node), proofs ...failover.Proof) *nfs.Node {
	t.Helper()
	old, began := p.active, time.Now()
	fault(old)
	p.active = old.Peer()
	first, err := p.writer.WaitAck(p.active.Remote, began)
	must(t, err)
	var entry *status.Entry
	must(t, proc.WaitFor("the report of the takeover", proc.Patience, func() error {
		s, err := statusOf(p.active)
		if entry = s.LastTakeover; err == nil && (entry == nil || entry.Epoch != s.Epoch) {
			return errors.New(s.Reason.Sentence)
		}
		return err
	}))
	gap, _ := p.writer.Acks().Handover(old.Remote, began)
	t.Logf("%s took over: no write for %s; cause %s, proof %s, phases %v",
		p.active, gap.Round(time.Millisecond), entry.Cause, entry.Proofs[old.Name], entry.Phases)
	if took := first.Done.Sub(began); took > unstalled {
		t.Errorf("the takeover stalled for %s", took)
	}
	if !slices.Contains(proofs, entry.Proofs[old.Name]) {
		t.Errorf("the proofs were %v, want one of %v", entry.Proofs, proofs)
	}
	p.writer.Require(t, p.active.Remote)
	return old
}

// roll has the active begin that many segments, back to back and unstalled.
func (p *pair) roll(t *testing.T, times int) {
	t.Helper()
	options, err := writer.ClientOptions(p.Remote)
	must(t, err)
	client := namenode.NewClient(p.active.Remote.RPCAddr, options)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), unstalled)
	defer cancel()
	began := time.Now()
	for range times {
		if _, err := client.RollEdits(ctx); err != nil {
			t.Fatalf("rolling the log of %s: %v", p.active, err)
		}
	}
	t.Logf("%s rolled its log %d times in %s", p.active, times, time.Since(began).Round(time.Millisecond))
}

// keepsNameNodes returns a check that both NameNodes are still the processes that they are now.
func (p *pair) keepsNameNodes(t *testing.T) func() {
	pids := func() (pids [2]int) {
		for i, n := range p.Nodes {
			var err error
			pids[i], err = n.NameNodePid()
			must(t, err)
		}
		return pids
	}
	before := pids()
	return func() {
		t.Helper()
		if after := pids(); after != before {
			t.Fatalf("the NameNodes' pids went from %v to %v", before, after)
		}
	}
}

// rejoin restarts a deposed NameNode, unless it has become standby by itself.
func rejoin(t *testing.T, n *nfs.Node) {
	t.Helper()
	must(t, proc.WaitFor(n.Name+" to be standby or gone", proc.Patience, func() error {
		if pid, err := n.NameNodePid(); err != nil || pid == 0 {
			return err
		}
		return n.IsIn(lab.Standby)
	}))
	must(t, n.StartNameNode())
}
