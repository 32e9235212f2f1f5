//go:build integration

package writer_test

import (
	"os"
	"testing"
	"time"

	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/stockclient"
	"zkfc/lab/writer"
)

func TestMain(m *testing.M) {
	lab.EnterSandbox()
	os.Exit(m.Run())
}

var must = testkit.Must

func TestTheCheckerCatchesApacheLosingWrites(t *testing.T) {
	c := lab.StartTest(t, lab.Options{Controller: lab.Apache, Isolated: true, HangableShared: true, Conf: lab.ApacheTuned})
	w := writer.StartTest(t, c)
	old, err := c.WaitActive()
	must(t, err)
	must(t, old.Cut(lab.ZooKeeper|lab.Peers))
	_, err = w.WaitAck(old.Peer(), time.Now())
	must(t, err)
	for _, n := range []*lab.Node{old, old.Peer(), old} {
		_, err = w.WaitAck(n, time.Now())
		must(t, err)
	}
	verdict, err := w.Check(old.Peer())
	must(t, err)
	t.Log(verdict)
	if len(verdict.Lost) == 0 || len(verdict.Lost.From(old)) != len(verdict.Lost) || verdict.Overlap == 0 {
		t.Errorf("want two writers and only %s's writes lost, got %s", old, verdict)
	}
}

func TestWritesSurviveACrashUnderKerberos(t *testing.T) {
	c := lab.StartTest(t, lab.Options{Controller: lab.Apache, Kerberos: true, Protection: "privacy", JournalNodes: 1, DataNodes: 1})
	w := writer.StartTest(t, c)
	client, err := stockclient.Start(c, nil)
	must(t, err)
	defer client.Stop()
	old, err := c.WaitActive()
	must(t, err)
	must(t, w.Flood(old, 1000))
	crash := time.Now()
	old.KillNameNode()
	w.Require(t, old.Peer())
	if stall, recovered := client.Stall(crash, proc.Patience); !recovered {
		t.Errorf("the stock client is stuck after %s", stall)
	}
	if backOffs, err := client.BackOffs(); backOffs == 0 || err != nil {
		t.Errorf("Apache's controller is too slow to spare the client a back-off, yet %d were counted: %v", backOffs, err)
	}

	w.Stop()
	options, err := writer.ClientOptions(c)
	must(t, err)
	must(t, writer.DeleteAll(old.Peer(), options))
	verdict, err := w.Check(old.Peer())
	must(t, err)
	if verdict.Acknowledged == 0 || len(verdict.Lost) != verdict.Acknowledged {
		t.Errorf("after deleting everything: %s", verdict)
	}
}
