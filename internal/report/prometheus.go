package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

// Metrics gathers gauges in Prometheus's text format, which node_exporter's textfile collector reads.
type Metrics struct{ families map[Gauge][]string }

// Gauge is a metric's name, without its prefix, and its help.
type Gauge struct{ Name, Help string }

// Set adds a sample. The labels are names and values in turn.
func (m *Metrics) Set(gauge Gauge, value float64, labels ...string) {
	if m.families == nil {
		m.families = map[Gauge][]string{}
	}
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(ui.SafeLine(pair[1]))+`"`)
	}
	m.families[gauge] = append(m.families[gauge], fmt.Sprintf("locktrial_%s{%s} %s\n", gauge.Name, strings.Join(pairs, ","), strconv.FormatFloat(value, 'f', -1, 64)))
}

// WriteTo writes each gauge's samples together, as the format demands.
func (m *Metrics) WriteTo(w io.Writer) (int64, error) {
	var text strings.Builder
	for _, gauge := range slices.SortedFunc(maps.Keys(m.families), func(a, b Gauge) int { return strings.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(&text, "# HELP locktrial_%s %s\n# TYPE locktrial_%[1]s gauge\n%[3]s", gauge.Name, gauge.Help, strings.Join(m.families[gauge], ""))
	}
	n, err := io.WriteString(w, text.String())
	return int64(n), err
}

var exitStatusGauge = Gauge{"exit_status", "0 if the share passed, 1 if it failed, 3 if the run could not tell."}

// Add adds the gauges of one share's answer.
func (m *Metrics) Add(share string, answer matrix.Answer) {
	c := newColumn(answer)
	set := func(name, help string, value float64, labels ...string) {
		m.Set(Gauge{name, help}, value, append([]string{"share", share}, labels...)...)
	}
	m.Set(exitStatusGauge, float64(c.answer.Status.ExitStatus()), "share", share)
	set("run_timestamp_seconds", "When the run began.", float64(c.Started.Unix()))
	set("cross_host", "1 if two kernels took part. Without that a pass says nothing about two hosts.", map[bool]float64{true: 1}[c.CrossHost])
	set("acceptances_to_review", "Accepted failures that have expired, no longer fail or cannot be accepted.", float64(len(c.answer.Lapsed())))
	c = c.narrowed()
	c.eachNamedGrade(func(verdict results.Verdict, aspect results.Aspect) {
		set("verdict", "1, with the grade as a label.", 1,
			"application", verdict.Application, "aspect", string(aspect), "grade", string(verdict.Grade(aspect)))
	})
	for _, probe := range c.Probes {
		if probe.Status == results.Fail && probe.Level != results.Trait {
			set("probe_failed", "1 for each probe that failed.", 1, "probe", probe.ID, "level", string(probe.Level), "accepted", strconv.FormatBool(c.accepted(probe)))
		}
		if took := probe.Measures[results.Takeover]; took > 0 && probe.Status == results.Pass {
			set("takeover_seconds", "From the fault until the standby had the lock.", time.Duration(took).Seconds(), "probe", probe.ID)
		}
	}
	for _, b := range c.Benchmarks {
		for i, figure := range []time.Duration{b.Latency.P50, b.Latency.P99, b.Latency.Max} {
			if figure > 0 {
				set("latency_seconds", "A benchmark's latency on one host.", figure.Seconds(), "benchmark", b.ID, "host", b.Host, "figure", []string{"p50", "p99", "max"}[i])
			}
		}
	}
}

func writeMetrics(w io.Writer, columns []*column) error {
	var metrics Metrics
	for _, c := range columns {
		metrics.Add(c.name, c.answer)
	}
	_, err := metrics.WriteTo(w)
	return err
}
