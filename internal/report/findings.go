package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

const (
	briefSteps    = 4  // of a transcript in a brief report
	briefProgram  = 12 // of a generated program, which has been shrunk to what matters
	briefFindings = 2  // after these, a finding that is not core gets only its summary
)

// causes shows each finding with the transcript of its first probe.
func (c *column) causes(p page.Page) {
	for _, finding := range c.findings {
		p.Fold(c.statusCell(finding.Level, results.Fail), finding.Summary, func() {
			if probe := c.example(finding); probe != nil {
				p.Code(wholeTranscript(*probe))
				departures(p, *probe)
			}
			p.Facts(append(c.advice(finding), c.otherFailures(finding)...))
		})
	}
}

func (c *column) briefCauses(p page.Page) {
	findings := slices.Clone(c.findings)
	if standard := slices.IndexFunc(findings, func(f matrix.Finding) bool { return f.Level != results.Core }); standard >= 0 {
		slices.SortStableFunc(findings[standard:], func(a, b matrix.Finding) int { return len(b.Probes) - len(a.Probes) })
	}
	var rest []string
	for i, finding := range findings {
		if finding.Level != results.Core && i >= briefFindings && len(findings) > briefFindings+1 {
			rest = append(rest, finding.Summary)
			continue
		}
		p.Gap()
		p.Paragraph(finding.Summary)
		if probe := c.example(finding); probe != nil {
			p.Code(briefTranscript(*probe))
		}
		p.Facts(c.advice(finding))
	}
	if len(rest) > 0 {
		p.Gap()
		p.Facts(named("also", append(rest, "(-v shows their transcripts, causes and fixes)")))
	}
}

// otherFailures lists the failures of a finding's other probes.
func (c *column) otherFailures(finding matrix.Finding) []page.Fact {
	var summaries groups
	for _, id := range finding.Probes {
		if probe := c.Probe(id); probe != nil && !strings.Contains(finding.Summary, probe.Summary) {
			summaries.add(probe.Summary, id)
		}
	}
	return named("also", summaries.lines(len(finding.Probes)))
}

// example returns the first of a finding's probes that has a transcript, or nil.
func (c *column) example(finding matrix.Finding) *results.Probe {
	for _, id := range finding.Probes {
		if probe := c.Probe(id); probe != nil && len(probe.Steps) > 0 {
			return probe
		}
	}
	return nil
}

func (c *column) advice(finding matrix.Finding) []page.Fact {
	var between []string
	for _, id := range finding.Probes {
		if probe := c.Probe(id); probe != nil {
			between = append(between, failedPairs(*probe))
		}
	}
	return []page.Fact{
		{Name: "hosts", Text: joined("; ", distinct.Of(between)...)},
		{Name: "cause", Text: finding.Cause},
		{Name: "fix", Text: finding.Fix},
		{Name: "fix", Text: finding.MountLine, Command: true},
		{Name: "again", Text: finding.Again, Command: true},
	}
}

// failedPairs says between which hosts a probe failed, unless it failed between all of them.
func failedPairs(probe results.Probe) string {
	if probe.OddHost != "" {
		return "every failure involves " + probe.OddHost
	}
	var failed []string
	for _, pair := range probe.Pairs {
		if pair.Status == results.Fail {
			failed = append(failed, pair.Holder+" → "+pair.Contender)
		}
	}
	if len(failed) == 0 || !slices.ContainsFunc(probe.Pairs, func(p results.Pair) bool { return p.Status == results.Pass }) {
		return ""
	}
	return fmt.Sprintf("failed for %d of %d pairs (holder → contender): %s", len(failed), len(probe.Pairs), ui.Some(failed, 4))
}

// briefTranscript has the step that went wrong and the few before it.
func briefTranscript(probe results.Probe) []string {
	end := cmp.Or(1+slices.IndexFunc(probe.Steps, func(s results.Step) bool { return s.Expected != "" }), len(probe.Steps))
	start := max(0, end-briefSteps)
	if len(probe.Departures) > 0 {
		start = max(0, end-briefProgram)
	}
	lines := transcript(probe.Steps[start:end], false)
	if len(lines) > 0 && start+probe.StepsLeftOut > 0 {
		lines = slices.Insert(lines, 0, "…")
	}
	return lines
}

// wholeTranscript says so if the run file lacks the start of a probe's transcript.
func wholeTranscript(probe results.Probe) []string {
	lines := transcript(probe.Steps, true)
	if probe.StepsLeftOut > 0 {
		return slices.Insert(lines, 0, fmt.Sprintf("… cut: %s came before these", ui.Count(probe.StepsLeftOut, "call")))
	}
	return lines
}

// transcript lays steps out in columns. A full one has the timings, and a line for each RPC.
func transcript(steps []results.Step, full bool) []string {
	processes := map[string]int{}
	shared := false
	for _, step := range steps {
		first, seen := processes[step.Host]
		shared = shared || seen && first != step.Process
		processes[step.Host] = step.Process
	}
	var rows [][]string
	for _, step := range steps {
		who, took, expected := step.Host, "", ""
		if shared {
			who = fmt.Sprintf("%s#%d", step.Host, step.Process)
		}
		if full {
			took = ui.Figure(step.Duration)
		}
		if step.Expected != "" {
			expected = "expected " + step.Expected
		}
		result := step.Result
		if step.Repeats > 0 {
			result += fmt.Sprintf(" ×%d", step.Repeats+1)
		}
		rows = append(rows, []string{who, step.Call + "(" + step.Args + ")", result, took, joined("  ", expected, sent(step, full))})
	}
	return page.Align(rows)
}

// sent names the RPCs of a step. It says "no RPC" only if the trace is complete.
func sent(step results.Step, full bool) string {
	if len(step.RPCs) == 0 {
		if step.Traced {
			return "[sent no RPC]"
		}
		return ""
	}
	var names []string
	for _, rpc := range step.RPCs {
		took := ""
		if full {
			took = ui.Duration(rpc.Total)
		}
		names = append(names, joined(" ", rpc.Program, rpc.Procedure, rpc.Status, took))
	}
	if full {
		return "[" + strings.Join(names, ", ") + "]"
	}
	return "[" + ui.Some(names, 2) + "]"
}

// evidence shows the transcripts of the probes that keep says to, each under its status.
func (c *column) evidence(p page.Page, keep func(results.Probe) bool) {
	for _, probe := range c.orderedProbes() {
		if len(probe.Steps) == 0 || !keep(probe) {
			continue
		}
		p.Fold(page.Cell{Text: c.word(probe.Level, probe.Status), Tone: c.probeCell(probe.ID).Tone}, joined(": ", probe.ID, probe.Summary), func() {
			p.Code(wholeTranscript(probe))
			departures(p, probe)
			p.Facts([]page.Fact{{Name: "claim", Text: probes.Find(probe.ID).Claim}, {Name: "hosts", Text: failedPairs(probe)}, {Name: "measured", Text: measures(probe)}})
		})
	}
}

// legal reports whether a probe passed, or is a trait that answered no.
func legal(probe results.Probe) bool {
	return probe.Status == results.Pass || probe.Status == results.Fail && probe.Level == results.Trait
}

// unshown reports whether a probe went wrong, and no finding shows its transcript.
func (c *column) unshown(probe results.Probe) bool {
	shows := func(finding matrix.Finding) bool { return c.example(finding) == c.Probe(probe.ID) }
	return !legal(probe) && probe.Status != results.Skipped && !slices.ContainsFunc(c.findings, shows)
}
