package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"zkfc/failover"
	"zkfc/lab"
)

// Results is everything measured: the content of bench.json.
type Results struct {
	Machine  string   `json:"machine"`
	Hadoop   string   `json:"hadoop"`
	Commands []string `json:"arguments"`
	Samples  []Sample `json:"samples"`
	// Spoiled says why each run that had to be repeated gave no figure.
	Spoiled []string `json:"spoiled,omitempty"`

	mu sync.Mutex // For the clusters that add to it.
}

// Kind is a kind of cluster, and has one table.
type Kind struct {
	Journal  string `json:"journal"`
	Kerberos bool   `json:"kerberos"`
}

// Case is one line of a table.
type Case struct {
	Row      string `json:"row"`
	Settings string `json:"settings"` // Empty at the floor, which has no controller to tune.
	Kind
}

// Sample is one run of one case by one contender.
type Sample struct {
	Case
	Contender    string           `json:"contender"`
	Gap          time.Duration    `json:"gap_ns"`
	Stall        time.Duration    `json:"client_stall_ns,omitempty"`
	Stuck        bool             `json:"client_stuck,omitempty"` // Stall is only the wait until it was given up.
	BackOffs     int              `json:"client_back_offs"`
	AdvisedStall time.Duration    `json:"advised_client_stall_ns,omitempty"` // With the settings that doctor recommends.
	Phases       []failover.Phase `json:"phases,omitempty"`                  // As our controller reports them, or as the floor has them.
	Backlog      int64            `json:"backlog_edits"`
	Acknowledged int              `json:"acknowledged"`
	Lost         int              `json:"lost"`
	Memory       int64            `json:"pss_bytes,omitempty"`
	HAAdmin      time.Duration    `json:"haadmin_ns,omitempty"`
}

var rowTitles = map[string]string{
	"kill": "NameNode killed", "freeze": "NameNode frozen", "lost": "Host lost",
	"planned": "Planned failover", "backlog": "Planned, with a backlog",
}

var journalTitles = map[string]string{"file": "Shared directory", "qjm": "QJM"}

func (k Kind) title() string {
	if k.Kerberos {
		return journalTitles[k.Journal] + ", Kerberos"
	}
	return journalTitles[k.Journal]
}

func (c Case) title() string {
	if c.Settings == "tuned" {
		return rowTitles[c.Row] + ", tuned"
	}
	return rowTitles[c.Row]
}

// yardstick is the floor's case for this one. A backlog is held to the floor without one.
func (c Case) yardstick() Case {
	if c.Settings = ""; c.Row == "backlog" {
		c.Row = "planned"
	}
	return c
}

func (r *Results) noteCommand() {
	r.Machine, r.Commands = describeMachine(), append(r.Commands, strings.Join(os.Args[1:], " "))
}

// update saves each change at once, so that an interrupted run keeps its figures.
func (r *Results) update(change func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	return r.save(*out)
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
	r.Spoiled = append(r.Spoiled, earlier.Spoiled...)
	return nil
}

func (r *Results) save(dir string) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "bench.json"), append(data, '\n'), 0o644))
}

// write saves the figures with their tables and chart.
func (r *Results) write(dir string) error {
	return errors.Join(r.save(dir),
		os.WriteFile(filepath.Join(dir, "bench.md"), []byte(r.markdown()), 0o644),
		os.WriteFile(filepath.Join(dir, "bench.svg"), []byte(r.chart()), 0o644))
}

// tables lists the controllers' cases, kind by kind.
func (r *Results) tables() (tables [][]Case) {
	var all []Case
	for _, s := range r.Samples {
		if s.Contender != floor && !slices.Contains(all, s.Case) {
			all = append(all, s.Case)
		}
	}
	slices.SortFunc(all, func(a, b Case) int {
		return cmp.Or(cmp.Compare(a.Journal, b.Journal), cmp.Compare(a.Kind.title(), b.Kind.title()),
			slices.Index(rows.all, a.Row)-slices.Index(rows.all, b.Row), cmp.Compare(a.Settings, b.Settings))
	})
	for i, c := range all {
		if i == 0 || c.Kind != all[i-1].Kind {
			tables = append(tables, nil)
		}
		tables[len(tables)-1] = append(tables[len(tables)-1], c)
	}
	return tables
}

// line returns each contender's samples for a line of a table.
func (r *Results) line(c Case) (apache, ours, direct samples) {
	return r.by(string(lab.Apache)).in(c), r.by(string(lab.Ours)).in(c), r.by(floor).in(c.yardstick())
}

type samples []Sample

func (all samples) where(keep func(Sample) bool) samples {
	return slices.DeleteFunc(slices.Clone(all), func(s Sample) bool { return !keep(s) })
}

func (r *Results) by(contender string) samples {
	return samples(r.Samples).where(func(s Sample) bool { return s.Contender == contender })
}

func (all samples) in(c Case) samples { return all.where(func(s Sample) bool { return s.Case == c }) }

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
