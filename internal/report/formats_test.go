package report

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"testing"

	"locktrial/results"
)

const awkward = "=1+1 <blink>&\x1b[2J\u202e|[x](y)`\n]]>\""

// awkwardRun has markup in every piece of text that came from a user, a host or a hook.
func awkwardRun(t *testing.T) *results.Run {
	t.Helper()
	quoted, _ := json.Marshal(awkward)
	text := string(sampleText(t, "format1"))
	keys := "label|tool|name|host|holder|contender|standby|path|hostname|kernel|boot_id|fstype|source|summary|call|args|result|expected|note|text|reason|procedure|method|kind"
	text = regexp.MustCompile(`"(`+keys+`)": "`).ReplaceAllString(text, "${0}"+strings.Trim(string(quoted), `"`)+`"`)
	run, err := results.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	run.Problems = append(run.Problems, awkward)
	run.Hosts[0].Options = append(run.Hosts[0].Options, awkward)
	run.Probes = append(run.Probes, results.Probe{ID: awkward + "." + awkward, Level: results.Core, Status: results.Fail})
	return run
}

func TestUsersTextStaysText(t *testing.T) {
	run := awkwardRun(t)
	code := regexp.MustCompile("(?ms)^```.*?^```$|`` [^\n]* ``$")
	for _, runs := range [][]*results.Run{{run}, {run, run}} {
		for _, verbose := range []bool{false, true} {
			for format, forbidden := range map[Format][]string{Text: nil, CSV: nil, HTML: {"<blink"}, JUnit: {"<blink"}, Markdown: {" <blink", "[x](y)"}} {
				text := render(t, format, rendering{Options: Options{Verbose: verbose}}, runs...)
				says(t, text, "blink")
				if format == Markdown {
					text = code.ReplaceAllString(text, "")
				}
				for _, markup := range append(forbidden, "\x1b", "\u202e", "\n]]>") {
					if format == JUnit && markup == "\n]]>" {
						continue // escaped there, with the line break kept
					}
					if i := strings.Index(text, markup); i >= 0 {
						t.Errorf("%s lets %q through: %q", format, markup, text[max(0, i-60):i+len(markup)])
					}
				}
			}
		}
	}
}

func records(t *testing.T, runs ...*results.Run) [][]string {
	t.Helper()
	all, err := csv.NewReader(strings.NewReader(render(t, CSV, rendering{}, runs...))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestCSVHasAColumnARun(t *testing.T) {
	all := records(t, sample(t, "minimal"), sample(t, "format1"))
	for _, want := range [][]string{
		{"kind", "id", "host", "field", "filer-a", "invented sample"},
		{"probe", "fcntl.exclusive", "", "status", "fail", "pass"},
		{"probe", "fcntl.deadlock-detected", "", "status", "", "no"},
		{"benchmark", "sync.fsync", "broker-east", "p99_ns", "", "6000000"},
	} {
		if !slices.ContainsFunc(all, func(record []string) bool { return slices.Equal(record, want) }) {
			t.Errorf("no row %q", want)
		}
	}
}

func TestCSVHasNoFormula(t *testing.T) {
	for _, cell := range slices.Concat(records(t, awkwardRun(t))...) {
		if strings.HasPrefix(cell, "=") {
			t.Errorf("a formula: %q", cell)
		}
	}
	for cell, want := range map[string]string{"a; =A1": "a;' =A1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", "a;+b": "a;'+b", "\t=A1": `\t=A1`, "a=b": "a=b"} {
		if got := escapeFormula(cell); got != want {
			t.Errorf("%q: got %q, want %q", cell, got, want)
		}
	}
}

func TestJUnitIsRedJustWhenTheRunIs(t *testing.T) {
	activeMQ := []string{"activemq:locking"}
	everything := []string{"activemq"}
	for _, test := range []struct {
		probe            string
		status           results.Status
		policy           results.Question
		failures, errors int
	}{
		{"fcntl.exclusive", results.Pass, results.Question{}, 0, 0},
		{"fcntl.exclusive", results.Fail, results.Question{}, 2, 0},
		{"fcntl.exclusive", results.Inconclusive, results.Question{}, 0, 2},
		{"fcntl.advisory", results.Fail, results.Question{Strict: true}, 0, 0},
		{"fcntl.upgrade", results.Fail, results.Question{}, 0, 0},
		{"fcntl.upgrade", results.Fail, results.Question{Strict: true}, 2, 0},
		{"flock.exclusive", results.Fail, results.Question{For: activeMQ}, 0, 0},
		{"fcntl.exclusive", results.Fail, results.Question{For: activeMQ}, 2, 0},
	} {
		run := flawless(t, 2)
		run.Probe(test.probe).Status = test.status
		var got junitReport
		text := render(t, JUnit, rendering{Question: test.policy}, run)
		if err := xml.Unmarshal([]byte(text), &got); err != nil {
			t.Fatal(err)
		}
		if got.Failures != test.failures || got.Errors != test.errors || got.Tests != len(got.Suites[0].Cases) ||
			strings.Count(text, "<failure") != test.failures || strings.Count(text, "<error") != test.errors {
			t.Errorf("%+v: got %+v", test, got.junitCounts)
		}
	}
	says(t, render(t, JUnit, rendering{Question: results.Question{For: everything}}, flawless(t, 2)),
		`name="activemq:failover" classname="flawless.application"> <error message="untested"`)
}
