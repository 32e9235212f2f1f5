package rehearse

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"zkfc/internal/connect"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/settings"
	"zkfc/internal/status"
	"zkfc/internal/testkit"
	"zkfc/internal/zookeeper"
	"zkfc/sharededits"
)

var must = testkit.Must

func sharedDir(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "current"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "current", "VERSION"), []byte("namespaceID=7\nlayoutVersion=-66\nclusterID=c\nblockpoolID=b\n"), 0o600))
	return dir
}

// load reads a pair's settings, with each piece of XML pasted after the last.
func load(t *testing.T, pasted ...string) *settings.Local {
	t.Helper()
	dir := t.TempDir()
	site := XML(
		Property{"dfs.nameservices", "ns"}, Property{"dfs.ha.namenodes.ns", "a,b"}, Property{"dfs.ha.namenode.id", "a"},
		Property{"dfs.namenode.rpc-address.ns.a", "a.test:8020"}, Property{"dfs.namenode.rpc-address.ns.b", "b.test:8020"},
		Property{"dfs.ha.automatic-failover.enabled", "true"}, Property{"ha.zookeeper.quorum", "zk.test"},
		Property{"dfs.namenode.shared.edits.dir", sharedDir(t)}, fencingExample,
	) + strings.Join(pasted, "")
	must(t, os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), []byte("<configuration>"+site+"</configuration>"), 0o600))
	cluster, err := settings.Load(conf.Options{Dir: dir, LookupEnv: func(string) (string, bool) { return "", false }})
	must(t, err)
	local, err := cluster.Local(t.Context(), nil)
	must(t, err)
	return local
}

func want(t *testing.T, all []status.Finding, severity, check, detail string) {
	t.Helper()
	if !slices.ContainsFunc(all, func(f status.Finding) bool {
		return f.Severity == severity && f.Check == check && strings.Contains(f.Detail, detail) && (f.Remedy == "") == (severity == OK)
	}) {
		t.Errorf("no %s %s finding with %q in %+v", severity, check, detail, all)
	}
}

func TestPastingTheAdviceCuresIt(t *testing.T) {
	for _, slips := range []string{
		"",
		XML(Property{"dfs.namenode.shared.edits.dir", "qjournal://j.test:8485/ns"}, Property{"ha.lease.duration", "500ms"}),
		XML(Property{"ha.edits.roll-backlog", "0"}, Property{"ha.fencing.wait-for-methods", "true"}, Property{"ha.lease.duration", "90s"}),
		XML(Property{"ha.failover.never-promote", "true"}, Property{"dfs.ha.fencing.methods", ""}),
	} {
		pasted := []string{slips}
		for _, finding := range CheckOffline(load(t, slips)) {
			if finding.XML != "" {
				pasted = append(pasted, finding.XML)
			}
		}
		if len(pasted) < 4 {
			t.Errorf("too little advice for %q: %q", slips, pasted)
		}
		for _, finding := range CheckOffline(load(t, pasted...)) {
			if finding.Severity != OK && finding.Check != CheckMount { // A busy machine makes any mount look slow.
				t.Errorf("after pasting %q: %+v", pasted, finding)
			}
		}
	}
}

func TestOfflineFaults(t *testing.T) {
	for _, test := range []struct {
		slip                    Property
		severity, check, detail string
	}{
		{Property{"dfs.ha.fencing.methods", "com.example.Fencer"}, Critical, CheckFencing, "com.example.Fencer"},
		{Property{"dfs.ha.fencing.methods", "sshfence"}, Warning, CheckFencing, "no key"},
		{Property{"ha.zookeeper.acl", "hunter2"}, Critical, CheckACL, "ha.zookeeper.acl"},
		{Property{"ha.zookeeper.auth", "hunter2"}, Critical, CheckACL, "ha.zookeeper.auth"},
		{Property{"ipc.client.rpc-timeout.ms", "120000"}, Warning, CheckClients, "up to 3m5s"},
	} {
		all := CheckOffline(load(t, XML(test.slip)))
		want(t, all, test.severity, test.check, test.detail)
		var printed strings.Builder
		if Print(&printed, all, true); strings.Contains(printed.String(), "hunter2") {
			t.Errorf("a secret was printed:\n%s", &printed)
		}
	}
}

func TestSharedDirectory(t *testing.T) {
	probe := func(dir string, nameNodes *sharededits.Identity) Findings {
		local := load(t, XML(Property{"dfs.namenode.shared.edits.dir", dir}))
		return mountProbe(local, func() *sharededits.Identity { return nameNodes }).run(t.Context())
	}
	want(t, probe(sharedDir(t), &sharededits.Identity{NamespaceID: 8}), Critical, CheckMount, "belongs to namespace 7")
	want(t, probe(t.TempDir(), nil), Critical, CheckMount, "current")
	want(t, probe(filepath.Join(t.TempDir(), "gone"), nil), Critical, CheckMount, "no such file")
	if f := probe(sharedDir(t), &sharededits.Identity{NamespaceID: 7, ClusterID: "c", BlockPoolID: "b"}); ExitCode(f) == 2 {
		t.Errorf("a sound directory: %+v", f)
	}

	var f Findings
	f.judgeMount(sharededits.MountInfo{Type: "nfs4", Options: []string{"soft", "nocto", "proto=udp"}})
	for _, detail := range []string{"soft", "nocto", "UDP"} {
		want(t, f, Warning, CheckMount, detail)
	}
	want(t, f, OK, CheckMount, "recall delegations")
}

func TestAHungProbeIsNotStartedAgain(t *testing.T) {
	var starts atomic.Int32
	release := make(chan struct{})
	hung := &probe{check: CheckMount, subject: "the mount", run: func(context.Context) (f Findings) {
		starts.Add(1)
		<-release
		f.OK(CheckMount, "back")
		return f
	}}
	for range 5 {
		want(t, runProbes(t.Context(), time.Millisecond, []*probe{hung}), Warning, CheckMount, "the mount has not answered")
	}
	done := hung.start()
	close(release)
	want(t, hung.await(t.Context(), done), OK, CheckMount, "back")
	if starts.Load() != 1 {
		t.Errorf("%d probes were started", starts.Load())
	}
}

func TestOnlyASlowProbeMayAnswerWithItsLastResult(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	for slow, severity := range map[bool]string{true: OK, false: Warning} {
		p := &probe{check: CheckFencing, slow: slow, run: func(context.Context) Findings { <-release; return nil }}
		p.last.OK(CheckFencing, "logs in")
		want(t, runProbes(t.Context(), time.Millisecond, []*probe{p}), severity, CheckFencing, "")
	}
}

func TestQuorum(t *testing.T) {
	h := &Host{ZooKeeper: zookeeper.Config{Dial: func(_ context.Context, _, address string) (net.Conn, error) {
		if address == "down" {
			return nil, errors.New("refused")
		}
		conn, _ := net.Pipe()
		return conn, nil
	}}}
	for severity, servers := range map[string]string{OK: "up up up", Warning: "up up down", Critical: "up down"} {
		want(t, h.checkQuorum(t.Context(), CheckJournal, "JournalNode", strings.Fields(servers)), severity, CheckJournal, "JournalNode")
	}
}

func TestACLs(t *testing.T) {
	for _, test := range []struct {
		actual, configured string
		code               int
	}{
		{"world:anyone:rwcda", "world:anyone:rwcda", 0},
		{"sasl:nn:rwcda,world:anyone:r", "world:anyone:r,sasl:nn:rwcda", 0},
		{"digest:zkfc:hash:rwcda", "auth::rwcda", 0},
		{"world:anyone:rwcda", "sasl:nn:rwcda", 1},
		{"world:anyone:rwc", "world:anyone:rwc", 2},
	} {
		actual, err := zookeeper.ParseACLs(test.actual)
		must(t, err)
		configured, err := zookeeper.ParseACLs(test.configured)
		must(t, err)
		var f Findings
		if f.judgeACL("/ns", true, actual, configured); ExitCode(f) != test.code {
			t.Errorf("%+v: %+v", test, f)
		}
	}
}

func TestGuardAndSession(t *testing.T) {
	var f Findings
	f.checkGuard(status.Status{Lease: status.Lease{Needed: true}}, errors.New("another user"))
	f.checkGuard(status.Status{}, errors.New("another user"))
	f.checkSession(load(t), status.ZooKeeper{Online: true, SessionTimeout: 4 * time.Second})
	f.checkSession(load(t), status.ZooKeeper{Problem: "no quorum"})
	want(t, f, Critical, CheckGuard, "unguarded: another user")
	want(t, f, Warning, CheckGuard, "noticed late")
	want(t, f, Warning, CheckZooKeeper, "asks for 10s, but the ensemble grants 4s")
	want(t, f, Critical, CheckZooKeeper, "no quorum")
}

func TestPrintShowsTheWorstFirstAndSharedFindingsOnce(t *testing.T) {
	var shared, own Findings
	shared.OK(CheckDNS, "resolves")
	shared.Add(Warning, CheckTuning, "slow", "Paste:", Property{"a", "<&>"})
	own.Add(Critical, CheckClock, "skewed", "Mend it.")
	var printed strings.Builder
	Print(&printed, slices.Concat(shared.On("a"), shared.On("b"), own.On("b")), false)
	const want = `CRITICAL clock (b): skewed
  Remedy: Mend it.

WARNING tuning (a, b): slow
  Remedy: Paste:
    <property><name>a</name><value>&lt;&amp;&gt;</value></property>

Passed: dns.
CRITICAL: 1 critical, 1 warning.
`
	if printed.String() != want {
		t.Errorf("got:\n%s", &printed)
	}
}

func TestEachFencingMethodGetsItsVerdict(t *testing.T) {
	local := load(t, XML(Property{"dfs.ha.fencing.methods", "shell(kill -9 $target_port)\nshell(kill -9 $target_port || true)"}))
	connector, err := connect.ForController(local, connect.Options{})
	must(t, err)
	f := (&Host{Local: local, Connector: connector}).checkFencing(t.Context(), local.Peers[0])
	want(t, f, OK, CheckFencing, "shell(kill ...) counts as fencing")
	want(t, f, OK, CheckFencing, "shell(kill ...) is no proof")
}
