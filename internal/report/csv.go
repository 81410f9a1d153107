package report

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/results"
)

// csvKey names a row, which has a value for each run.
type csvKey struct{ kind, id, host, field string }

// sheet gathers the rows in the order of their first mention.
type sheet struct {
	keys   []csvKey
	values map[csvKey]map[*column]string
}

func (s *sheet) set(c *column, key csvKey, value string) {
	if value == "" {
		return
	}
	if s.values[key] == nil {
		s.keys, s.values[key] = append(s.keys, key), map[*column]string{}
	}
	s.values[key][c] = value
}

func writeCSV(w io.Writer, columns []*column) error {
	s := &sheet{values: map[csvKey]map[*column]string{}}
	for _, section := range []func(*column){s.addRun, s.addVerdicts, s.addProbes, s.addBenchmarks, s.addHosts} {
		for _, c := range columns {
			section(c)
		}
	}
	records := [][]string{{"kind", "id", "host", "field"}}
	for _, c := range columns {
		records[0] = append(records[0], c.name)
	}
	for _, key := range s.keys {
		record := []string{key.kind, key.id, key.host, key.field}
		for _, c := range columns {
			record = append(record, s.values[key][c])
		}
		records = append(records, record)
	}
	return writeRecords(w, records)
}

func writeRecords(w io.Writer, records [][]string) error {
	for _, record := range records {
		for i := range record {
			record[i] = escapeFormula(record[i])
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// escapeFormula keeps a spreadsheet from running a cell as a formula. It also checks after each semicolon, where
// some spreadsheets start a new cell.
func escapeFormula(cell string) string {
	parts := strings.Split(ui.SafeLine(cell), ";")
	for i, part := range parts {
		start := strings.TrimLeftFunc(part, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func (s *sheet) addRun(c *column) {
	s.set(c, csvKey{kind: "run", field: "result"}, c.answer.Headline)
	s.set(c, csvKey{kind: "run", field: "scope"}, strings.Join(c.answer.Scope, "; "))
	s.set(c, csvKey{kind: "run", field: "strength"}, strings.Join(c.answer.Strength, "; "))
	s.set(c, csvKey{kind: "run", field: "why"}, strings.Join(slices.Concat(c.answer.Why, c.answer.Unrehearsed()), "; "))
	s.set(c, csvKey{kind: "run", field: "changed"}, strings.Join(c.answer.Changed, "; "))
	s.set(c, csvKey{kind: "run", field: "problems"}, strings.Join(c.Problems, "; "))
	s.set(c, csvKey{kind: "run", field: "complete"}, strconv.FormatBool(c.Complete))
	s.set(c, csvKey{kind: "run", field: "cross_host"}, strconv.FormatBool(c.CrossHost))
	for _, fact := range c.provenance() {
		s.set(c, csvKey{kind: "run", field: fact.Name}, fact.Text)
	}
}

func (s *sheet) addVerdicts(c *column) {
	for _, verdict := range c.Verdicts {
		for _, aspect := range results.Aspects() {
			s.set(c, csvKey{"application", verdict.Application, "", string(aspect)}, string(verdict.Grade(aspect)))
			s.set(c, csvKey{"application", verdict.Application, "", string(aspect) + "_reasons"}, reasonsFor(verdict, aspect))
		}
	}
}

func (s *sheet) addProbes(c *column) {
	for _, probe := range c.orderedProbes() {
		s.set(c, csvKey{"probe", probe.ID, "", "level"}, string(probe.Level))
		s.set(c, csvKey{"probe", probe.ID, "", "status"}, c.word(probe.Level, probe.Status))
		s.set(c, csvKey{"probe", probe.ID, "", "summary"}, probe.Summary)
		for _, measure := range slices.Sorted(maps.Keys(probe.Measures)) {
			s.set(c, csvKey{"probe", probe.ID, "", string(measure)}, strconv.FormatInt(probe.Measures[measure], 10))
		}
	}
}

func (s *sheet) addBenchmarks(c *column) {
	for _, b := range c.Benchmarks {
		set := func(field, value string) { s.set(c, csvKey{"benchmark", b.ID, b.Host, field}, value) }
		set("status", c.word(results.Core, b.Status))
		set("summary", b.Summary)
		set("note", b.Note)
		set("ops_per_sec", strconv.FormatFloat(b.OpsPerSec, 'f', 2, 64))
		for i, l := range []results.Latency{b.Latency, b.SyncLatency} {
			figures := []int64{l.Samples, int64(l.P50), int64(l.P90), int64(l.P99), int64(l.P999), int64(l.Max)}
			for j, name := range []string{"samples", "p50_ns", "p90_ns", "p99_ns", "p999_ns", "max_ns"} {
				if figures[j] != 0 {
					set([]string{"", "sync_"}[i]+name, strconv.FormatInt(figures[j], 10))
				}
			}
		}
	}
}

func (s *sheet) addHosts(c *column) {
	for _, host := range c.Hosts {
		s.set(c, csvKey{"host", "", host.Name, "path"}, host.Path)
		for _, fact := range hostinfo.Settings(host) {
			s.set(c, csvKey{"host", "", host.Name, fact.Name}, fact.Value)
		}
		s.set(c, csvKey{"host", "", host.Name, "mount options"}, strings.Join(host.Options, ","))
	}
}
