package web

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"zkfc/failover"
	"zkfc/internal/status"
)

// fullStatus gives every metric a reason to appear. No controller would report all this at once.
func fullStatus() status.Status {
	offset := -1500 * time.Millisecond
	return status.Status{
		Nameservice: "ns", Node: "nn1", Version: "1.2", GuardPID: os.Getpid(), SteppedAt: soon, Serving: true, Holder: "nn3",
		Reason:   failover.Because(failover.CodeServing, "active"),
		Unready:  failover.Because(failover.CodeClock, "skewed"),
		Blocked:  failover.Because(failover.CodeNoProof, "no proof"),
		NameNode: status.NameNode{Role: failover.Active, Healthy: true},
		Gates:    []status.Gate{{Name: "dns", Verdict: "pass", Warnings: []string{"a", "b"}}, {Name: "clock", Verdict: "unknown", Offset: &offset}},
		Edits:    status.Edits{Backlog: 42, Problem: failover.Because(failover.CodeEditsDamaged, "damaged")},
		Policy:   status.Policy{Paused: &status.Hold{Until: soon}, Drained: map[string]status.Hold{"nn2": {}}},
		Peers:    []status.Peer{{Node: "nn2", Heartbeat: true, Ready: true}, {Node: "nn3", Ready: true}},
		LastTakeover: &status.Entry{Time: time.Unix(1000, 0), Phases: []failover.Phase{
			{Name: "proof", Took: time.Second}, {Name: "promote", Took: 250 * time.Millisecond}, {Name: "proof", Took: time.Second},
		}},
		Transitions: []status.TransitionCount{{Result: failover.Promoted, Cause: failover.CauseExited, Count: 3}},
	}
}

// scrapeText leaves out the two labels that every series of ours has.
func scrapeText(report status.Status) string {
	text := request(fixed{status: report}, "GET", "/metrics").Body.String()
	const identity = `namenode="nn1",nameservice="ns"`
	return strings.NewReplacer("{"+identity+"}", "", identity+",", "", ","+identity, "").Replace(text)
}

func TestMetricsFollowConventions(t *testing.T) {
	for _, report := range []status.Status{{}, fullStatus()} {
		if problems, err := testutil.GatherAndLint(newRegistry(fixed{status: report})); err != nil || len(problems) > 0 {
			t.Error(problems, err)
		}
	}
}

func TestMetricValues(t *testing.T) {
	text := scrapeText(fullStatus())
	for _, line := range []string{
		`zkfc_serving 1`, `zkfc_ready 0`, `zkfc_holds_lock 0`, `zkfc_paused 1`, `zkfc_drained 0`,
		`zkfc_reason_info{code="serving"} 1`, `zkfc_unready_info{code="clock"} 1`, `zkfc_blocked_info{code="no-proof"} 1`,
		`zkfc_edits_problem_info{code="edits-damaged"} 1`, `zkfc_edits_backlog_transactions 42`,
		`zkfc_namenode_role_info{role="active"} 1`,
		`zkfc_check_success{check="dns"} 1`, `zkfc_check_success{check="clock"} 0`, `zkfc_check_warnings{check="dns"} 2`,
		`zkfc_clock_offset_seconds -1.5`,
		`zkfc_peer_ready{peer="nn2"} 1`, `zkfc_peer_ready{peer="nn3"} 0`, `zkfc_peer_holds_lock{peer="nn3"} 1`,
		`zkfc_transitions_total{cause="namenode-exited",result="promoted"} 3`,
		`zkfc_transitions_total{cause="host-silent",result="blocked"} 0`,
		`zkfc_last_takeover_timestamp_seconds 1000`, `zkfc_last_takeover_duration_seconds 2.25`,
		`zkfc_last_takeover_phase_seconds{phase="proof"} 2`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("the scrape lacks %s", line)
		}
	}
}

// The rules fire on the mere presence of these.
func TestWhatIsOverIsNotExported(t *testing.T) {
	text := scrapeText(status.Status{Nameservice: "ns", Node: "nn1", Policy: status.Policy{Paused: &status.Hold{Until: time.Unix(1, 0)}}})
	for _, unwanted := range []string{"zkfc_blocked_info", "zkfc_edits_problem_info", "zkfc_pause_end", "zkfc_paused 1"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the scrape has %s", unwanted)
		}
	}
}
