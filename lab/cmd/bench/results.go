package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"zkfc/failover"
)

// Results is everything measured: the content of bench.json.
type Results struct {
	Machine  string   `json:"machine"`
	Hadoop   string   `json:"hadoop"`
	Commands []string `json:"arguments"`
	Samples  []Sample `json:"samples"`
}

// Case is one line of the table.
type Case struct {
	Row      string `json:"row"`
	Settings string `json:"settings"`
	Journal  string `json:"journal"`
	Kerberos bool   `json:"kerberos"`
}

// Sample is one run of one case by one contender.
type Sample struct {
	Case
	Contender    string           `json:"contender"`
	Gap          time.Duration    `json:"gap_ns"`
	Stall        time.Duration    `json:"client_stall_ns,omitempty"`
	Stuck        bool             `json:"client_stuck,omitempty"`            // Stall is only the wait until it was given up.
	AdvisedStall time.Duration    `json:"advised_client_stall_ns,omitempty"` // With the settings that doctor recommends.
	Phases       []failover.Phase `json:"phases,omitempty"`                  // As our controller reports them.
	Backlog      int64            `json:"backlog_edits"`
	Acknowledged int              `json:"acknowledged"`
	Lost         int              `json:"lost"`
	Resident     int64            `json:"resident_bytes,omitempty"`
	HAAdmin      time.Duration    `json:"haadmin_ns,omitempty"`
}

var rowTitles = map[string]string{
	"kill": "NameNode killed", "freeze": "NameNode frozen", "lost": "Host lost",
	"planned": "Planned failover", "backlog": "Planned, with a backlog",
}

func (c Case) String() string {
	text := fmt.Sprintf("%s (%s, %s", rowTitles[c.Row], c.Settings, c.Journal)
	if c.Kerberos {
		text += ", Kerberos"
	}
	return text + ")"
}

func describeMachine() string {
	cpus, _ := os.ReadFile("/proc/cpuinfo")
	_, model, _ := strings.Cut(string(cpus), "model name\t: ")
	model, _, _ = strings.Cut(model, "\n")
	return strings.TrimSpace(fmt.Sprintf("%d cores, %s %s", runtime.NumCPU(), runtime.GOARCH, model))
}

// read adds an earlier run's samples.
func (r *Results) read(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var earlier Results
	if err := json.Unmarshal(data, &earlier); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	r.Machine, r.Hadoop = earlier.Machine, earlier.Hadoop
	r.Commands, r.Samples = append(r.Commands, earlier.Commands...), append(r.Samples, earlier.Samples...)
	return nil
}

func (r *Results) write(dir string) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "bench.json"), append(data, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, "bench.md"), []byte(r.markdown()), 0o644),
		os.WriteFile(filepath.Join(dir, "bench.svg"), []byte(r.chart()), 0o644))
}

// cases lists the cases in the order in which they were first run.
func (r *Results) cases() []Case {
	var all []Case
	for _, s := range r.Samples {
		if !slices.Contains(all, s.Case) {
			all = append(all, s.Case)
		}
	}
	return all
}

type samples []Sample

func (r *Results) by(contender string) samples {
	return slices.DeleteFunc(slices.Clone(r.Samples), func(s Sample) bool { return s.Contender != contender })
}

func (all samples) in(c Case) samples {
	return slices.DeleteFunc(slices.Clone(all), func(s Sample) bool { return s.Case != c })
}

func gapOf(s Sample) time.Duration { return s.Gap }

// spread returns the median and the worst of one figure; zeros if there are no samples.
func spread[T ~int64](all samples, figure func(Sample) T) (median, worst T) {
	if len(all) == 0 {
		return 0, 0
	}
	var values []T
	for _, s := range all {
		values = append(values, figure(s))
	}
	slices.Sort(values)
	last := len(values) - 1
	return (values[last/2] + values[(last+1)/2]) / 2, values[last]
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
