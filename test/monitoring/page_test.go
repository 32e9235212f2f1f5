//go:build integration

package monitoring

import (
	"fmt"
	"html"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/web"
)

// markup is text that would show as elements if the page took it for HTML.
const markup = `<img src=x onerror=alert(1)></div><script>alert(2)</script> & "quoted"`

// browse opens url in headless Chromium and lets five seconds of the page's time pass.
func browse(t *testing.T, url string, flags ...string) proc.Result {
	t.Helper()
	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server", "--enable-logging=stderr",
		"--user-data-dir="+t.TempDir(), "--virtual-time-budget=5000")
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // It refuses to start otherwise.
	}
	result := proc.Run(exec.Command("chromium", append(flags, url)...), "")
	check(t, result.Err)
	return result
}

// requireOnPage wants each text on the page, no element made from markup, and no complaint on the console.
func requireOnPage(t *testing.T, url string, texts ...string) (dom string) {
	t.Helper()
	result := browse(t, url, "--dump-dom")
	shown := html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(result.Stdout, ""))
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			t.Errorf("the page lacks %q:\n%s", text, shown)
		}
	}
	for _, element := range []string{`<img src="x"`, "<script>", `href="javascript:`} {
		if strings.Contains(result.Stdout, element) {
			t.Errorf("text became %s", element)
		}
	}
	for line := range strings.Lines(result.Stderr) {
		if strings.Contains(line, ":CONSOLE") {
			t.Errorf("on the console: %s", line)
		}
	}
	return result.Stdout
}

// scripted is a controller whose status may depend on how often it has been asked.
type scripted struct {
	asked   atomic.Int32
	status  func(asked int32) status.Status
	history []status.Entry
}

func (s *scripted) Status() status.Status   { return s.status(s.asked.Add(1)) }
func (s *scripted) History() []status.Entry { return s.history }

func serve(t *testing.T, source web.Source) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	go web.Serve(t.Context(), listener, source, web.Protection{}, slog.New(slog.DiscardHandler)) //nolint:errcheck // The browser would fail.
	return "http://" + listener.Addr().String()
}

func TestPageKeepsTextAsTextAndRefreshes(t *testing.T) {
	var texts []string
	text := func(field string) string {
		texts = append(texts, field+markup)
		return field + markup
	}
	reason := func(field string) failover.Reason { return failover.Reason{Code: "code", Sentence: text(field)} }
	report := status.Status{
		Nameservice: text("nameservice"), Node: text("node"), Host: text("host"), SteppedAt: time.Now().Add(time.Hour),
		Reason: reason("reason"), Unready: reason("unready"), Blocked: reason("blocked"),
		NameNode:  status.NameNode{Problem: text("namenode")},
		ZooKeeper: status.ZooKeeper{Problem: text("zookeeper")},
		Edits:     status.Edits{Problem: reason("edits")},
		Gates:     []status.Gate{{Name: text("gate"), Detail: text("detail"), Warnings: []string{text("warning")}}},
		Policy:    status.Policy{Drained: map[string]status.Hold{text("drained"): {By: text("by"), Reason: text("why")}}},
		Peers:     []status.Peer{{Node: text("peer"), URL: "javascript:alert(3)"}},
	}
	source := &scripted{
		status: func(asked int32) status.Status {
			s := report
			s.Version = fmt.Sprint("refreshed-", asked > 2) // Each refresh asks twice.
			return s
		},
		history: []status.Entry{{Result: failover.Blocked, From: text("from"), By: text("asker"), Reason: reason("entry")}},
	}
	requireOnPage(t, serve(t, source), append(texts, "refreshed-true")...)
}

func TestPageDoubtsAStuckController(t *testing.T) {
	source := &scripted{status: func(int32) status.Status { return status.Status{SteppedAt: time.Now().Add(-time.Hour)} }}
	if dom := requireOnPage(t, serve(t, source), "The controller is stuck", "Nothing has happened yet."); !strings.Contains(dom, `class="stale"`) {
		t.Error("the old facts are not greyed out")
	}
}
