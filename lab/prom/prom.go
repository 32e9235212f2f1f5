// Package prom runs a real Prometheus over the lab's controllers.
package prom

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"zkfc/internal/testkit/proc"
)

// Interval is the time between scrapes, and between evaluations of the rules.
const Interval = time.Second

const config = `global: {scrape_interval: %[1]s, scrape_timeout: %[1]s, evaluation_interval: %[1]s}
rule_files: [rules.yml]
scrape_configs:
  - job_name: zkfc
    static_configs:
      - targets: [%[2]s]
`

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}

// Labels identify a series.
type Labels = map[string]string

// Server is one Prometheus, on loopback.
type Server struct {
	URL string

	dir     string
	process *proc.Process
}

// Start scrapes the targets, each host:port, as the job "zkfc" and evaluates the rules. Its files go in dir.
func Start(dir, rules string, targets ...string) (*Server, error) {
	program, err := exec.LookPath("prometheus")
	if err != nil {
		return nil, fmt.Errorf("install the package prometheus: %w", err)
	}
	port, err := proc.FreePort()
	if err != nil {
		return nil, err
	}
	addr := fmt.Sprint("127.0.0.1:", port)
	s := &Server{URL: "http://" + addr, dir: dir}
	if err := s.write(rules, targets); err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "--config.file="+filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+addr, "--web.enable-lifecycle")
	if s.process, err = proc.Start(cmd, filepath.Join(dir, "prometheus.log")); err != nil {
		return nil, err
	}
	if err := s.process.WaitReady("Prometheus", func() error { _, err := s.Query("vector(1)"); return err }); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the server.
func (s *Server) Close() { s.process.Kill() }

func (s *Server) write(rules string, targets []string) error {
	return errors.Join(
		os.WriteFile(filepath.Join(s.dir, "rules.yml"), []byte(rules), 0o644),
		os.WriteFile(filepath.Join(s.dir, "prometheus.yml"), fmt.Appendf(nil, config, Interval, strings.Join(targets, ", ")), 0o644),
	)
}

// Reload replaces the rules and targets of the running server.
func (s *Server) Reload(rules string, targets ...string) error {
	if err := s.write(rules, targets); err != nil {
		return err
	}
	response, err := client.Post(s.URL+"/-/reload", "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the rules were refused:\n%s", proc.Tail(s.process.LogPath, 5))
	}
	return nil
}

// Query returns the series that an expression gives now.
func (s *Server) Query(expr string) ([]Labels, error) {
	return s.ask("query", url.Values{"query": {expr}})
}

// QuerySince returns the series that an expression has given at any time since start.
func (s *Server) QuerySince(expr string, start time.Time) ([]Labels, error) {
	return s.ask("query_range", url.Values{
		"query": {expr}, "step": {Interval.String()},
		"start": {start.Format(time.RFC3339)}, "end": {time.Now().Format(time.RFC3339)},
	})
}

func (s *Server) ask(endpoint string, form url.Values) ([]Labels, error) {
	response, err := client.PostForm(s.URL+"/api/v1/"+endpoint, form)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []struct{ Metric Labels } }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("asking Prometheus: %s: %w", response.Status, err)
	}
	if answer.Error != "" {
		return nil, fmt.Errorf("%s: %s", form.Get("query"), answer.Error)
	}
	var series []Labels
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series, nil
}
