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
		suites = append(suites, c.junitSuite())
	}
	return writeSuites(w, suites)
}

func writeSuites(w io.Writer, suites []junitSuite) error {
	report := junitReport{Name: "locktrial"}
	for _, suite := range suites {
		report.Tests += suite.Tests
		report.Failures += suite.Failures
		report.Errors += suite.Errors
		report.Suites = append(report.Suites, suite)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

// Case is a test case of a JUnit file that is not about one run.
type Case struct {
	Class, Name string
	Status      results.Status
	// Message is one line, and Detail what follows it.
	Message, Detail string
}

// WriteCases writes a JUnit file with one suite, which takes its time from the run.
func WriteCases(w io.Writer, name string, run *results.Run, cases []Case) error {
	suite := newJUnitSuite(name, run)
	for _, c := range cases {
		suite.add(c.Class, c.Name, c.Status, true, c.Message, c.Detail)
	}
	return writeSuites(w, []junitSuite{suite})
}

func newJUnitSuite(name string, run *results.Run) junitSuite {
	return junitSuite{Name: ui.SafeLine(name), Time: fmt.Sprintf("%.3f", run.Duration.Seconds()), Timestamp: run.Started.UTC().Format("2006-01-02T15:04:05")}
}

func (c *column) junitSuite() junitSuite {
	suite, answer := newJUnitSuite(c.name, &c.Run), c.answer
	add := func(class, name string, status results.Status, decides bool, message string, detail ...string) {
		if status == results.Pass && !c.CrossHost {
			name += sameHostMark
		}
		suite.add(class, name, status, decides, message, strings.Join(detail, "\n"))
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
	return suite
}

func (s *junitSuite) add(class, name string, status results.Status, decides bool, message, detail string) {
	test := junitCase{Name: ui.SafeLine(name), Class: s.Name + "." + class}
	said := &junitMessage{Message: ui.SafeLine(message), Detail: ui.SafeLines(strings.TrimSpace(detail))}
	if status != results.Pass {
		said.Detail = joined("\n", said.Message, said.Detail) // GitLab shows only the body
	}
	switch {
	case status == results.Pass:
		test.Output = joined("\n", said.Message, said.Detail)
	case status == results.Skipped:
		test.Skipped = said
		s.Skipped++
	case !decides:
		said.Message = string(status) + ", but does not decide the result: " + said.Message
		test.Skipped = said
		s.Skipped++
	case status == results.Fail:
		test.Failure = said
		s.Failures++
	default:
		test.Error = said
		s.Errors++
	}
	s.Tests++
	s.Cases = append(s.Cases, test)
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
