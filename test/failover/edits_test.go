//go:build integration

package failover_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/lab"
	"zkfc/lab/scenario"
	"zkfc/sharededits"
	"zkfc/sharededits/editstest"
)

func TestASharedPathWithNoSchemeMayBeALink(t *testing.T) {
	link := filepath.Join(t.TempDir(), "shared")
	s := scenario.Start(t, lab.Options{Prepare: func(c *lab.Cluster) error {
		return errors.Join(os.Symlink(c.SharedDir(c.Nameservice()), link), c.SetConf(lab.Conf{"dfs.namenode.shared.edits.dir": link}))
	}})
	s.Step("crash", func(_ *testing.T, active, standby *lab.Node) {
		began := time.Now()
		active.KillNameNode()
		s.WaitTakeover(standby, began)
	})
}

// Package sharededits tries every kind of segment on a NameNode. Here the controller is in the loop.
func TestTheSharedEditsGuardPromotion(t *testing.T) {
	s := scenario.Start(t, lab.Options{Isolated: true})
	shared := s.SharedDir(s.Nameservice())
	// crash kills the active, while the standby's controller cannot yet react, and returns its open segment.
	crash := func(active, standby *lab.Node) (string, sharededits.SegmentReport) {
		s.Must(s.Writer.Flood(active, 500))
		s.Must(standby.StopController())
		active.KillNameNode()
		report, err := sharededits.Verify(shared)
		s.Must(err)
		open := report.Segments[len(report.Segments)-1]
		return filepath.Join(shared, "current", open.Name), open
	}
	overwrite := func(path string, offset int64, data []byte) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		s.Must(err)
		_, err = file.WriteAt(data, offset)
		s.Must(err)
		s.Must(file.Close())
	}

	s.Step("a last flush with a hole is repaired", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		path, open := crash(active, standby)
		next := open.FirstTxID + open.Transactions
		flush := editstest.Edits(next, next+200)
		firstPage := 2*4096 - open.Bytes%4096
		overwrite(path, open.Bytes+firstPage, flush[firstPage:])
		s.Must(standby.StartController(lab.Ours))
		s.WaitTakeover(standby, began)
		requireContains(t, standby.ControllerLog(), "edits-repaired")
		s.Must(active.StartNameNode())
	})

	s.Step("damage blocks promotion until it is repaired", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		path, open := crash(active, standby)
		overwrite(path, open.Bytes/2, []byte("damage"))
		s.Must(standby.StartController(lab.Ours))
		account := s.WaitUnready(standby, failover.CodeEditsDamaged)
		requireContains(t, account.Unready.Sentence, open.Name, "offset")
		s.Throughout(time.Second, staysStandby(standby))
		s.Must(s.HAAdmin(lab.Ours, "", "edits", "repair", shared, "--from", active.NameDir, "--writer-stopped").Err)
		s.WaitTakeover(standby, began)
		s.Must(active.StartNameNode())
	})

	s.Step("a late rename of an empty segment finds nothing to take", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		// The active dies in a roll, just after it has created the next file.
		path, open := crash(active, standby)
		last := open.FirstTxID + open.Transactions - 1
		empty := filepath.Join(shared, "current", editstest.InProgressName(last+1))
		s.Must(os.Rename(path, filepath.Join(shared, "current", editstest.FinalizedName(open.FirstTxID, last))))
		s.Must(os.WriteFile(empty, nil, 0o644))
		s.Must(standby.StartController(lab.Ours))
		s.WaitTakeover(standby, began)
		if err := os.Rename(empty, empty+".empty"); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("an earlier recovery's rename took the successor's segment: %v", err)
		}
		s.Must(active.StartNameNode())
	})

	s.Step("a segment that was set aside blocks promotion until it is put back", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		path, _ := crash(active, standby)
		s.Must(os.Rename(path, path+".empty"))
		s.Must(standby.StartController(lab.Ours))
		sentence := s.WaitUnready(standby, failover.CodeEditsDamaged).Unready.Sentence
		s.Throughout(time.Second, staysStandby(standby))
		requireContains(t, sentence, path+".empty", "`mv ")
		s.Must(standby.Run("sh", "-c", strings.Split(sentence, "`")[1]).Err)
		s.WaitTakeover(standby, began)
		s.Must(active.StartNameNode())
	})

	s.Step("diverging local edits block promotion", func(t *testing.T, active, standby *lab.Node) {
		next := s.Status(active).Edits.LastTxid + 1_000_000
		stray := filepath.Join(standby.NameDir, "current", editstest.FinalizedName(next, next+5))
		s.Must(os.WriteFile(stray, editstest.Closed(next, next+5), 0o644))
		requireContains(t, s.WaitUnready(standby, failover.CodeEditsDiverged).Unready.Sentence, stray)
		if refused := s.HAAdmin(lab.Ours, "", "-failover", active.ID, standby.ID); refused.Err == nil {
			t.Error("a planned failover went ahead")
		}
		s.Must(os.Remove(stray))
	})

	s.Step("a NameNode that dropped the shared directory is not promoted", func(t *testing.T, active, standby *lab.Node) {
		began := time.Now()
		version := filepath.Join(standby.SharedDir, "current", "VERSION")
		s.Must(standby.Run("mount", "--bind", "-o", "ro", version, version).Err)
		for _, command := range [][]string{{"-safemode", "enter"}, {"-saveNamespace"}, {"-safemode", "leave"}} {
			s.Must(s.DFSAdmin(slices.Concat([]string{"-fs", "hdfs://" + standby.RPCAddr}, command)...).Err)
		}
		s.Must(standby.Run("umount", version).Err)
		active.KillNameNode()
		requireContains(t, s.WaitUnready(standby, failover.CodeEditsDropped).Unready.Sentence, "restart")
		s.WaitStatus(standby, "to report it", func(account status.Status) bool { return account.Edits.Problem.Code == failover.CodeEditsDropped })
		s.Throughout(time.Second, staysStandby(standby))
		standby.KillNameNode()
		s.Must(standby.StartNameNode())
		s.WaitTakeover(standby, began)
	})
}
