package web

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"zkfc/failover"
)

func newRegistry(source Source) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{source},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{
			Namespace: "zkfc_guard",
			PidFn:     func() (int, error) { return source.Status().GuardPID, nil },
		}),
	)
	return registry
}

// collector turns one Status into one scrape, so that a scrape's values agree with each other.
type collector struct{ source Source }

// Describe sends nothing, which lets each metric be declared once, where its value is read.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	status := c.source.Status()
	m := scrape{out, []string{"nameservice", status.Nameservice, "namenode", status.Node}}
	m.controller(status)
	m.nameNode(status.NameNode)
	m.witnesses(status)
	m.gates(status.Gates)
	m.policy(status)
	m.peers(status)
	m.transitions(status)
}

// scrape emits metrics. Labels are given as names and values in turn.
type scrape struct {
	out      chan<- prometheus.Metric
	identity []string
}

func (m scrape) emit(kind prometheus.ValueType, name, help string, value float64, labels ...string) {
	all := prometheus.Labels{}
	for pair := range slices.Chunk(slices.Concat(m.identity, labels), 2) {
		all[pair[0]] = pair[1]
	}
	desc := prometheus.NewDesc(name, help, nil, all)
	metric, err := prometheus.NewConstMetric(desc, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	m.out <- metric
}

func (m scrape) gauge(name, help string, value float64, labels ...string) {
	m.emit(prometheus.GaugeValue, name, help, value, labels...)
}

func (m scrape) flag(name, help string, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	m.gauge(name, help, value, labels...)
}

func (m scrape) timestamp(name, help string, t time.Time) {
	m.gauge(name, help, float64(t.UnixMilli())/1e3)
}

// reason gives the code alone: a sentence would make a new series of every change.
func (m scrape) reason(name, help string, reason failover.Reason) {
	if !reason.None() {
		m.gauge(name, help, 1, "code", string(reason.Code))
	}
}
