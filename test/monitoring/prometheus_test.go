//go:build integration

package monitoring

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/prom"
)

const deploy = "../../deploy/"

func TestMain(m *testing.M) {
	lab.EnterSandbox()
	os.Exit(m.Run())
}

var check = testkit.Must

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func TestPromtool(t *testing.T) {
	for _, args := range [][]string{
		{"check", "config", deploy + "prometheus/prometheus.yml"},
		{"test", "rules", deploy + "prometheus/rules_test.yml"},
	} {
		check(t, proc.Run(exec.Command("promtool", args...), "").Err)
	}
}

// monitor is a Prometheus that watches a cluster with the shipped rules, less their patience.
type monitor struct {
	*prom.Server
	rules   string
	started time.Time
}

func startMonitor(t *testing.T, c *lab.Cluster) *monitor {
	rules := regexp.MustCompile(`for: \w+`).ReplaceAllString(read(t, deploy+"prometheus/rules.yml"), "for: 1s")
	server, err := prom.Start(t.TempDir(), rules, targets(c)...)
	check(t, err)
	t.Cleanup(server.Close)
	return &monitor{server, rules, time.Now()}
}

// targets leaves out the nodes under Apache's controller, as the manual asks.
func targets(c *lab.Cluster) (addresses []string) {
	for _, n := range c.Nodes {
		if n.Controller() != lab.Apache {
			addresses = append(addresses, n.StatusAddr)
		}
	}
	return addresses
}

// startAfresh follows a change of controllers, and lets the alerts that count events forget them.
func (m *monitor) startAfresh(t *testing.T, c *lab.Cluster) {
	check(t, m.Reload(regexp.MustCompile(`\[\d+[mh]\]`).ReplaceAllString(m.rules, "[3s]"), targets(c)...))
}

// on names an alert about one node.
func on(n *lab.Node, alert string) string { return alert + "/" + n.ID }

func (m *monitor) firing() ([]string, error) {
	series, err := m.Query(`ALERTS{alertstate="firing"}`)
	var names []string
	for _, labels := range series {
		names = append(names, strings.TrimSuffix(labels["alertname"]+"/"+labels["namenode"], "/"))
	}
	return names, err
}

// fires waits until all these alerts fire at once.
func (m *monitor) fires(t *testing.T, alerts ...string) {
	t.Helper()
	check(t, proc.WaitFor(fmt.Sprint(alerts, " to fire"), proc.Patience, func() error {
		firing, err := m.firing()
		if err == nil && slices.ContainsFunc(alerts, func(alert string) bool { return !slices.Contains(firing, alert) }) {
			return fmt.Errorf("firing: %v", firing)
		}
		return err
	}))
}

// settles waits until the rules see an active and a ready standby, and no alert is firing or
// about to, but for those that count past events.
func (m *monitor) settles(t *testing.T) {
	t.Helper()
	m.waitFor(t, `count(namenode:zkfc_active) == 1 and sum(zkfc_ready) == 1
		unless on () ALERTS{alertname!~"ZkfcFlapping|ZkfcControllerRestarting"}`)
}

// waitFor waits until an expression gives something.
func (m *monitor) waitFor(t *testing.T, expr string) {
	t.Helper()
	check(t, proc.WaitFor(expr, proc.Patience, func() error {
		if series, err := m.Query(expr); err != nil || len(series) > 0 {
			return err
		}
		firing, _ := m.firing() // Only to explain a failure.
		return fmt.Errorf("it gives nothing; firing: %v", firing)
	}))
}

// checkDashboard runs each panel's queries as Grafana would, and wants data and every label of its legend.
func (m *monitor) checkDashboard(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	check(t, json.Unmarshal([]byte(read(t, deploy+"grafana/dashboards/zkfc.json")), &dashboard))
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	variables := strings.NewReplacer("$nameservice", lab.DefaultNameservice, "$__range", "1h", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			series, err := m.QuerySince(variables.Replace(target.Expr), m.started)
			if len(series) == 0 {
				t.Errorf("%s: no data from %s (error: %v)", panel.Title, target.Expr, err)
				continue
			}
			for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				if series[0][label[1]] == "" {
					t.Errorf("%s: %s gives no label %s", panel.Title, target.Expr, label[1])
				}
			}
		}
	}
}
