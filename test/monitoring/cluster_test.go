//go:build integration

package monitoring

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/zookeeper"
	"zkfc/lab"
	"zkfc/lab/writer"
)

var screenshot = flag.String("screenshot", "", "save a picture of the status page in this `file`")

// night is one cluster that meets fault after fault. Each is mended as the runbook says.
type night struct {
	*lab.Cluster
	monitor *monitor
	writer  *writer.Writer
}

func TestAlertsFireAndClearOnRealFaults(t *testing.T) {
	c := lab.StartTest(t, lab.Options{Isolated: true, HostNames: true, HangableShared: true, Conf: lab.Conf{"ha.lease.duration": "3s"}})
	n := &night{c, startMonitor(t, c), writer.StartTest(t, c)}
	n.monitor.settles(t)
	for _, step := range []struct {
		name string
		run  func(t *testing.T, active, standby *lab.Node)
	}{
		{"maintenance", n.maintenance},
		{"gates", n.gates},
		{"suspension", n.suspension},
		{"breadcrumb", n.breadcrumb},
		{"damage", n.damage},
		{"dropped", n.dropped},
		{"flapping", n.flapping},
		{"page", n.page},
		{"restarts", n.restarts},
	} {
		if !t.Run(step.name, func(t *testing.T) {
			active, err := c.WaitActive()
			check(t, err)
			step.run(t, active, active.Peer())
			n.monitor.settles(t)
		}) {
			return
		}
	}
	n.monitor.checkDashboard(t)
	t.Run("mixed", n.mixedPairRaisesNoAlarm)
}

func (n *night) mixedPairRaisesNoAlarm(t *testing.T) {
	ours, err := n.WaitActive()
	check(t, err)
	apache := ours.Peer()
	check(t, apache.SwapController(lab.Apache))
	n.monitor.startAfresh(t, n.Cluster)
	const quiet = `namenode:zkfc_active{namenode=%q} and on () namenode:zkfc_foreign unless on () ALERTS`
	n.monitor.waitFor(t, fmt.Sprintf(quiet, ours.ID))
	// Apache's controller listens before it has found its NameNode healthy, and refuses until then.
	check(t, proc.WaitFor("a failover to Apache's", proc.Patience, func() error {
		return n.HAAdmin(lab.Ours, "", "failover", "--to", apache.ID).Err
	}))
	n.monitor.waitFor(t, fmt.Sprintf(quiet, apache.ID))
	n.writer.Require(t, apache) // No remedy has cost a write.
}

func (n *night) haadmin(t *testing.T, args ...string) {
	t.Helper()
	check(t, n.HAAdmin(lab.Ours, "", args...).Err)
}

// pause returns once both controllers have heard of it.
func (n *night) pause(t *testing.T, reason string) {
	n.haadmin(t, "pause", "--reason", reason)
	n.monitor.waitFor(t, "sum(zkfc_paused) == 2")
}

func (n *night) maintenance(t *testing.T, active, standby *lab.Node) {
	n.haadmin(t, "drain", standby.ID)
	n.pause(t, markup)
	n.monitor.fires(t, "ZkfcLeftPaused", on(standby, "ZkfcLeftDrained"), "ZkfcNoStandbyReady")
	requireOnPage(t, "http://"+active.StatusAddr, "Failover is paused", markup, standby.ID+" is drained")
	n.haadmin(t, "resume")
	n.haadmin(t, "resume", standby.ID)
}

func (n *night) gates(t *testing.T, active, standby *lab.Node) {
	standby.SkewClock(time.Minute)
	for _, server := range n.DNS {
		check(t, server.Remove(t.Context(), standby.HostName))
	}
	n.monitor.fires(t, on(standby, "ZkfcClockSkewed"), on(standby, "ZkfcDNSFailing"), on(active, "ZkfcCheckDegraded"), "ZkfcNoStandbyReady")
	standby.SkewClock(0)
	for _, server := range n.DNS {
		check(t, server.Set(t.Context(), standby.HostName, standby.IP))
	}
}

// suspension takes one witness from the active and then the other, while no standby may take over.
func (n *night) suspension(t *testing.T, active, _ *lab.Node) {
	n.pause(t, "testing")
	check(t, active.Cut(lab.SharedEdits))
	options, err := writer.ClientOptions(n.Cluster)
	check(t, err)
	client := namenode.NewClient(active.RPCAddr, options)
	defer client.Close()
	go client.RollEdits(t.Context()) //nolint:errcheck // It is to hang on the mount, holding the namesystem lock.
	n.monitor.fires(t, on(active, "ZkfcSharedEditsUnreachable"), on(active, "ZkfcNameNodeLockStuck"))

	check(t, active.Cut(lab.ZooKeeper))
	n.monitor.fires(t, "ZkfcNoActive", on(active, "ZkfcSuspended"), on(active, "ZkfcZooKeeperLost"))
	check(t, active.Heal())
	n.monitor.waitFor(t, "zkfc_serving == 1 and zkfc_holds_lock == 1 and zkfc_zookeeper_online == 1")
	n.haadmin(t, "resume")
}

func (n *night) breadcrumb(t *testing.T, active, standby *lab.Node) {
	n.pause(t, "testing")
	active.KillNameNode()
	n.monitor.fires(t, "ZkfcNoActive", on(active, "ZkfcNameNodeDown"))

	session, err := zookeeper.Dial(t.Context(), zookeeper.Config{
		Servers: n.ZooKeeper.Addrs(), SessionTimeout: time.Minute, ACL: []zookeeper.ACL{{Perms: zookeeper.PermAll, Scheme: "world", ID: "anyone"}},
	})
	check(t, err)
	defer session.Close()
	crumb := path.Join("/hadoop-ha", n.Nameservice(), failover.CrumbZnode)
	check(t, session.DeleteTree(t.Context(), crumb))
	_, err = session.Multi(t.Context(), zookeeper.Create(crumb, nil))
	check(t, err)

	n.haadmin(t, "resume")
	n.monitor.fires(t, on(standby, "ZkfcFailoverBlocked"))
	n.haadmin(t, "repair-breadcrumb")
	check(t, standby.WaitState(lab.Active))
	check(t, active.StartNameNode())
}

// damage spoils an edit while the standby's controller is away, since it reads each edit only once.
func (n *night) damage(t *testing.T, active, standby *lab.Node) {
	standby.KillController()
	n.monitor.fires(t, on(standby, "ZkfcControllerDown"), "ZkfcNoStandbyReady")

	victim, err := n.writer.WaitAck(active, time.Now())
	check(t, err)
	check(t, n.writer.Flood(active, 1000)) // Good edits behind it tell damage from a torn tail.
	spoil(t, n.SharedDir(n.Nameservice()), victim.Path)
	check(t, standby.StartController(lab.Ours))
	n.monitor.fires(t, on(standby, "ZkfcSharedEditsDamaged"))

	active.KillNameNode()
	n.monitor.fires(t, "ZkfcNoActive")
	n.haadmin(t, "edits", "repair", n.SharedDir(n.Nameservice()), "--from", active.NameDir, "--writer-stopped")
	check(t, standby.WaitState(lab.Active))
	check(t, active.StartNameNode())
}

// spoil changes one byte of the edit that names a path.
func spoil(t *testing.T, sharedDir, editPath string) {
	segments, err := filepath.Glob(filepath.Join(sharedDir, "current", "edits_*"))
	check(t, err)
	for _, segment := range slices.Backward(segments) {
		if offset := bytes.Index([]byte(read(t, segment)), []byte(editPath)); offset >= 0 {
			file, err := os.OpenFile(segment, os.O_WRONLY, 0)
			check(t, err)
			defer file.Close()
			_, err = file.WriteAt([]byte{'?'}, int64(offset))
			check(t, err)
			return
		}
	}
	t.Fatalf("no segment names %s", editPath)
}

// dropped has the standby fail one write to the shared directory.
func (n *night) dropped(t *testing.T, _, standby *lab.Node) {
	version := filepath.Join(standby.SharedDir, "current", "VERSION")
	check(t, standby.Run("mount", "--bind", "-o", "ro", filepath.Join(standby.NameDir, "current", "VERSION"), version).Err)
	for _, args := range [][]string{{"-safemode", "enter"}, {"-saveNamespace"}} {
		check(t, n.DFSAdmin(append([]string{"-fs", "hdfs://" + standby.RPCAddr}, args...)...).Err)
	}
	check(t, standby.Run("umount", version).Err)
	n.monitor.fires(t, on(standby, "ZkfcSharedEditsDropped"))
	standby.KillNameNode()
	check(t, standby.StartNameNode())
}

// flapping adds the third failover that nobody asked for.
func (n *night) flapping(t *testing.T, active, standby *lab.Node) {
	check(t, active.Cut(lab.ZooKeeper|lab.Peers))
	check(t, standby.WaitState(lab.Active))
	check(t, active.Heal())
	n.monitor.fires(t, "ZkfcFlapping")
}

func (n *night) page(t *testing.T, active, standby *lab.Node) {
	n.haadmin(t, "failover", "--to", standby.ID)
	n.monitor.settles(t)
	url := "http://" + standby.StatusAddr
	dom := requireOnPage(t, url, fmt.Sprintf("%s is active, and %s could take over now", standby, active),
		"DNSpass", "Clockpass", "Guardarmed", fmt.Sprintf("%s → %s · planned", active, standby), "repair-breadcrumb", "replayed txids")
	for _, element := range []string{`data-phase="proof"`, `data-phase="promote"`, fmt.Sprintf(`href="//%s/"`, active.StatusAddr)} {
		if !strings.Contains(dom, element) {
			t.Errorf("the page lacks %s", element)
		}
	}
	if *screenshot != "" {
		browse(t, url, "--screenshot="+*screenshot, "--window-size=1180,1400", "--hide-scrollbars")
	}
}

func (n *night) restarts(t *testing.T, _, standby *lab.Node) {
	for range 3 {
		var report status.Status
		check(t, standby.Status(&report))
		check(t, syscall.Kill(report.DaemonPID, syscall.SIGQUIT))
		// Prometheus must see each daemon to count it.
		n.monitor.waitFor(t, fmt.Sprintf(`timestamp(zkfc_ready{namenode=%q}) > %d`, standby.ID, time.Now().Unix()+1))
	}
	n.monitor.fires(t, on(standby, "ZkfcControllerRestarting"))
	if !strings.Contains(standby.ControllerLog(), "goroutine 1 ") {
		t.Error("SIGQUIT left no stacks, which the runbook promises")
	}
}
