package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"locktrial/internal/ui"
	"locktrial/results"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Time      string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// writeJUnit writes a suite for each run. A suite has a failure or an error only if the run's exit status is not
// 0. A failure that does not decide the status is shown as skipped, never as passed.
func writeJUnit(w io.Writer, columns []*column) error {
	var suites []junitSuite
	for _, c := range columns {
		suites = append(suites, newJUnitSuite(c.name, &c.Run, c.junitCases()))
	}
	return writeSuites(w, suites)
}

func writeSuites(w io.Writer, suites []junitSuite) error {
	report := junitReport{Name: "locktrial", Suites: suites}
	for _, suite := range suites {
		report.Tests += suite.Tests
		report.Failures += suite.Failures
		report.Errors += suite.Errors
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

// Case is a test case of a JUnit file.
type Case struct {
	Class, Name string
	Status      results.Status
	// Message is one line, and Detail what follows it.
	Message, Detail string
}

// WriteCases writes a JUnit file with one suite, which takes its time from the run.
func WriteCases(w io.Writer, name string, run *results.Run, cases []Case) error {
	return writeSuites(w, []junitSuite{newJUnitSuite(name, run, cases)})
}

func (c *column) junitCases() (cases []Case) {
	answer := c.answer
	add := func(class, name string, status results.Status, decides bool, message string, detail ...string) {
		if status == results.Pass && !c.CrossHost {
			name += sameHostMark
		} else if status.Worse(results.Skipped) && !decides {
			status, message = results.Skipped, string(status)+", but does not decide the result: "+message
		}
		cases = append(cases, Case{class, name, status, message, strings.Join(detail, "\n")})
	}
	why := slices.Concat(answer.Why, answer.Unrehearsed(), answer.Strength, answer.Changed)
	add("run", "result", answer.Status, true, answer.Headline+"  "+c.subject(), why...)
	c.eachNamedGrade(func(verdict results.Verdict, aspect results.Aspect) {
		status := answer.StatusOf(verdict.Application, aspect)
		if verdict.Grade(aspect) == results.GradeAccepted {
			status = results.Skipped
		}
		name := verdict.Application + ":" + string(aspect)
		add("application", name, status, true, string(verdict.Grade(aspect)), reasonsFor(verdict, aspect))
	})
	for _, probe := range c.orderedProbes() {
		status, message := probe.Status, probe.Summary
		if probe.Level == results.Trait && status.Answered() {
			status, message = results.Pass, joined(": ", c.word(probe.Level, probe.Status), message)
		}
		if c.accepted(probe) {
			status, message = results.Skipped, fmt.Sprintf("failed, and is %s. %s", answer.Acceptance(probe.ID), message)
		}
		add(string(probe.Level), probe.ID, status, answer.DecidedBy(probe.ID), message, c.junitDetail(probe)...)
	}
	for _, b := range c.Benchmarks {
		figures := fmt.Sprintf("%s ops/s, p50 %s, max %s, %s",
			rate(b.OpsPerSec), ui.Figure(b.Latency.P50), ui.Figure(b.Latency.Max), ui.Count(b.Latency.Samples, "sample"))
		add("benchmark", b.ID+" on "+b.Host, b.Status, answer.DecidedBy(b.ID), b.Summary, figures, b.Note)
	}
	return cases
}

func newJUnitSuite(name string, run *results.Run, cases []Case) junitSuite {
	s := junitSuite{Name: ui.SafeLine(name), junitCounts: junitCounts{Tests: len(cases)}}
	s.Time, s.Timestamp = fmt.Sprintf("%.3f", run.Duration.Seconds()), run.Started.UTC().Format("2006-01-02T15:04:05")
	for _, c := range cases {
		test := junitCase{Name: ui.SafeLine(c.Name), Class: s.Name + "." + c.Class}
		said := &junitMessage{Message: ui.SafeLine(c.Message)}
		said.Detail = joined("\n", said.Message, ui.SafeLines(strings.TrimSpace(c.Detail))) // GitLab shows only the body
		switch c.Status {
		case results.Pass:
			test.Output = said.Detail
		case results.Skipped:
			test.Skipped, s.Skipped = said, s.Skipped+1
		case results.Fail:
			test.Failure, s.Failures = said, s.Failures+1
		default:
			test.Error, s.Errors = said, s.Errors+1
		}
		s.Cases = append(s.Cases, test)
	}
	return s
}

func (c *column) junitDetail(probe results.Probe) []string {
	if probe.Status == results.Pass || probe.Level == results.Trait {
		return []string{measures(probe)}
	}
	lines := wholeTranscript(probe)
	for _, finding := range c.findings {
		if slices.Contains(finding.Probes, probe.ID) {
			lines = append(lines, "cause: "+finding.Cause, "fix: "+finding.Fix, "again: "+finding.Again)
		}
	}
	return lines
}
