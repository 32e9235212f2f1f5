package admin

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"zkfc/failover"
	"zkfc/internal/admin/survey"
	"zkfc/internal/rehearse"
	"zkfc/internal/status"
)

func TestStatusSaysWhetherTheStandbyCouldTakeOver(t *testing.T) {
	for name, test := range map[string]struct {
		plant func(active, standby *fakeNode)
		code  int
		want  string
	}{
		"healthy":       {func(_, _ *fakeNode) {}, 0, "nn2: could take over in about 300ms (10.3s if nn1's host is lost)"},
		"no controller": {func(_, s *fakeNode) { s.noController = true }, 0, "ns1.nn2:8020  standby  -        down"},
		"Apache's":      {func(_, s *fakeNode) { s.apache = true }, 0, "could take over, under Apache's controller"},
		"stuck":         {func(_, s *fakeNode) { s.stuck = true }, 0, "cannot take over: its controller gives its status, but"},
		"wrong address": {func(_, s *fakeNode) { s.status.Node = "nn7" }, 0, "that of nn7 in ns1 answers there"},
		"unguarded":     {func(a, _ *fakeNode) { a.status.Lease.Guardable = false }, 0, "UNGUARDED"},
		"lock stuck":    {func(a, _ *fakeNode) { a.status.NameNode.LockStuck = true }, 0, "nn1: its NameNode passes health checks, but"},
		"two actives":   {func(_, s *fakeNode) { s.serve() }, 1, "MORE THAN ONE ACTIVE: nn1 and nn2"},
		"no active":     {func(a, _ *fakeNode) { a.standBy() }, 1, "NO ACTIVE"},
		"suspended":     {func(a, _ *fakeNode) { a.status.Lease.Suspended = true }, 1, "suspended"},
		"gate": {func(_, s *fakeNode) {
			s.status.Ready, s.status.Unready = false, failover.Because(failover.CodeClock, "the clock is 9s ahead")
		}, 0, "nn2: cannot take over: the clock is 9s ahead"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFakeCluster(t, 1, 2)
			test.plant(c.nodes["ns1.nn1"], c.nodes["ns1.nn2"])
			c.run("", "status").want(test.code, test.want)
		})
	}
}

// No silent host is let go until all are being waited for, which asking in turn would never reach.
func TestFiftySilentHostsAreWaitedForTogether(t *testing.T) {
	const nameservices = 50
	for command, code := range map[string]int{"status": 0, "doctor": 2, "history": 0} {
		t.Run(command, func(t *testing.T) {
			c := newFakeCluster(t, nameservices, 2)
			for i := range nameservices {
				c.nodes[fmt.Sprintf("ns%d.nn2", i+1)].silent = true
			}
			var waiting atomic.Int32
			var early atomic.Bool
			all := make(chan struct{})
			c.silence = func(ctx context.Context) error {
				if waiting.Add(1) == nameservices {
					close(all)
				}
				select {
				case <-all:
				case <-ctx.Done():
					early.Store(true)
				}
				return context.DeadlineExceeded
			}
			c.run("", command).want(code, "ns50")
			if early.Load() {
				t.Error("a silent host used up the timeout before the others were asked")
			}
		})
	}
}

func TestTheTimeoutEndsTheWaitAndIsNamed(t *testing.T) {
	c := newFakeCluster(t, 1, 2)
	c.nodes["ns1.nn1"].silent, c.nodes["ns1.nn2"].silent = true, true
	c.run("", "status", "--timeout=50ms").want(1, "no node could be asked", "does not answer at ns1.nn1:8019 within 50ms (--timeout)")
	c.run("", "doctor", "--timeout=50ms").want(ExitUnknown, "UNKNOWN")
	c.run("", "history", "--timeout=50ms").want(1, "ZooKeeper fails too")
	c.run("", "pause", "--timeout=50ms").want(1, "nothing was changed")
}

func TestStatusJSON(t *testing.T) {
	c := newFakeCluster(t, 2, 2)
	c.nodes["ns2.nn2"].status.NameNode.Txid = 60
	var report StatusReport
	c.run("", "status", "--json", "--ns", "ns2").want(0).decode(&report)
	ns := report.Nameservices[0]
	if standby := ns.Node("nn2"); len(report.Nameservices) != 1 || ns.Active().ID != "nn1" || *standby.Backlog != 40 || standby.Takeover.Verdict != survey.Ready {
		t.Errorf("got %+v with %+v", ns, standby)
	}
}

type cancellingWriter struct {
	frames []string
	cancel func()
}

func (w *cancellingWriter) Write(frame []byte) (int, error) {
	if w.frames = append(w.frames, string(frame)); len(w.frames) == 2 {
		w.cancel()
	}
	return len(frame), nil
}

func TestWatchRepeatsUntilInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	out := &cancellingWriter{cancel: cancel}
	env := newFakeCluster(t, 1, 2).env("", nil, &strings.Builder{})
	env.Stdout = out
	code := Run(ctx, env, []string{"status", "--watch", "--interval=100ms", "--timeout=1m"})
	if code != 0 || len(out.frames) != 2 || !strings.Contains(out.frames[1], "nn1 is active") || strings.Contains(out.frames[1], "\x1b") {
		t.Errorf("exit code %d with frames %q", code, out.frames)
	}
}

func TestRemoteTextCannotSteerTheTerminal(t *testing.T) {
	const hostile = "\x1b[2J\u009b31m\u202e\r\a"
	c := newFakeCluster(t, 1, 2)
	standby := c.nodes["ns1.nn2"]
	standby.status.Ready, standby.status.Unready = false, failover.Because(failover.CodeDNS, hostile)
	standby.history = []status.Entry{{Node: hostile, By: hostile, Reason: standby.status.Unready}}
	standby.rehearsal.Findings = []status.Finding{{Check: hostile, Severity: hostile, Detail: hostile, Remedy: hostile, XML: hostile}}
	c.run("", "pause", "--reason", hostile).want(0)
	for _, args := range [][]string{{"status"}, {"history"}, {"doctor"}, {"failover"}, {"drain", hostile}, {"status", "--" + hostile}} {
		for _, format := range []string{"--json=false", "--json"} {
			r := c.run("", append(args, format)...)
			output := r.stdout + r.stderr
			if !strings.Contains(output, "[2J") || strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Errorf("%q %s printed %q", args, format, output)
			}
		}
	}
}

func TestHistoryMergesAndTrims(t *testing.T) {
	c := newFakeCluster(t, 1, 2)
	old := status.Entry{Time: time.Now().Add(-48 * time.Hour), Node: "nn2", Repeats: 7, Result: failover.Blocked, From: "nn1"}
	fresh := status.Entry{Time: time.Now(), Node: "nn2",
		Result: failover.Promoted, From: "nn1", To: "nn2", Cause: failover.CauseHostSilent, FirstTxid: 5, LastTxid: 9,
		Proofs: map[string]failover.Proof{"nn1": failover.ProofLeaseLapsed}, Phases: []failover.Phase{{Name: "lock", Took: 3 * time.Millisecond}}}
	c.nodes["ns1.nn1"].history, c.nodes["ns1.nn2"].history = []status.Entry{old}, []status.Entry{old, fresh}
	c.run("", "history").want(0, "2 events", "nn2 was BLOCKED from taking over from nn1", "7 more times",
		"nn2 took over from nn1", "cause: host-silent; proof: nn1 lease-lapsed; replayed: txids 5 to 9", "lock 3.0ms")
	c.run("", "history", "--since=12h").want(0, "1 event,", "1 earlier", "host-silent")
	c.run("", "history", "-n", "1").want(0, "1 event,", "host-silent")
}

func TestDoctorExitCodes(t *testing.T) {
	c := newFakeCluster(t, 1, 2)
	c.run("", "doctor").want(1, "WARNING clients", "ipc.client.rpc-timeout.ms")
	c.run("", "doctor", "--skip", "clients").want(0, "OK: 0 critical, 0 warnings")
	c.run("", "doctor", "--skip", "client").want(ExitUnknown, `no check "client"`)
	c.run("", "doctor", "--nope").want(ExitUnknown, "unknown flag")
	c.run("", "doctor", "--ns", "nope").want(ExitUnknown, "nope")

	c = newFakeCluster(t, 1, 2, rehearse.ClientSettings(10*time.Second)...)
	c.run("", "doctor").want(0)
	c.nodes["ns1.nn1"].rehearsal.Settings = map[string]string{"ha.zookeeper.parent-znode": "/a"}
	c.nodes["ns1.nn2"].rehearsal.Settings = map[string]string{"ha.zookeeper.parent-znode": "/b"}
	var report DoctorReport
	c.run("", "doctor", "--json").want(2, "separate elections", "<value>/a</value>").decode(&report)
	if report.Verdict != rehearse.Critical {
		t.Errorf("verdict %q", report.Verdict)
	}
}

func TestBadArguments(t *testing.T) {
	c := newFakeCluster(t, 2, 2)
	for args, want := range map[string]string{
		"stauts":                       "status",
		"status --timeout=0":           "must be positive",
		"status --interval=1ms":        "at least 100ms",
		"status extra":                 "extra",
		"pause":                        "choose one with --ns: ns1, ns2",
		"pause --ns ns1 --for=-1s":     "must be positive",
		"failover --ns ns1 nn1 nn2":    "failover --to nn2",
		"failover --ns ns1 --to=":      "nn1",
		"failover --ns ns1 --to nn9":   "nn9",
		"drain --ns ns1":               "name one node",
		"resume --ns ns1 nn9":          "nn9",
		"pause --ns ns1 --reason LONG": "the limit is 1000",
	} {
		c.run("", strings.Fields(strings.Replace(args, "LONG", strings.Repeat("x", 1001), 1))...).want(ExitUsage, want)
	}
	c.run("", "resume", "--ns", "ns1", "").want(ExitUsage)
	c.run("", "drain", "--ns", "ns1", "").want(ExitUsage)
	c.wantCalls()
}

func TestCompletion(t *testing.T) {
	c := newFakeCluster(t, 2, 2)
	c.run("", "__complete", "status", "--ns", "").want(0, "ns1\nns2\n")
	c.run("", "__complete", "failover", "--to", "").want(0, "nn1\nnn2\n:")
	c.run("", "__complete", "drain", "").want(0, "nn1\nnn2\n:")
	c.run("", "completion", "bash").want(0, "__start_haadmin")
}
