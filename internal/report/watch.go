package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/internal/base/version"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// alarmsByWeight decides which alarm heads the report.
var alarmsByWeight = []results.AlarmKind{results.AlarmTwoHolders, results.AlarmTwoWriters, results.AlarmNoTakeover}

// WatchResult is the answer of a run that has a Watch.
func WatchResult(run *results.Run) results.Result {
	watch := run.Watch
	result := results.Result{Headline: "NO ALARM", Status: results.Pass, Why: gapsOf(run)}
	if len(result.Why) > 0 {
		result.Headline, result.Status = "COULD NOT TELL", results.Inconclusive
	}
	if len(watch.Alarms) > 0 {
		worst := slices.MinFunc(watch.Alarms, func(a, b results.Alarm) int {
			return slices.Index(alarmsByWeight, a.Kind) - slices.Index(alarmsByWeight, b.Kind)
		})
		result.Headline, result.Status, result.Why = worst.Kind.Headline(), results.Fail, nil
		for _, alarm := range watch.Alarms {
			result.Why = append(result.Why, alarm.Summary())
		}
	}
	for _, host := range watch.Hosts {
		result.Scope = append(result.Scope, fmt.Sprintf("%s: %s and %s", host.Host, ui.Count(host.Locks, "lock"), ui.Count(host.Writes, "write")))
	}
	return result
}

func gapsOf(run *results.Run) []string {
	gaps := slices.Clone(run.Watch.Gaps)
	if !run.Complete {
		gaps = append(gaps, "the watch was saved before its end")
	}
	return gaps
}

// WatchLine is an event of a watch as one line of text.
func WatchLine(began time.Time, event results.Event) string {
	return ui.SafeLine(fmt.Sprintf("%s  %s  %s", began.Add(event.At).Format("15:04:05.000"), event.Host, event.Text))
}

// WriteWatchSummary writes what follows the events of a watch in a terminal.
func WriteWatchSummary(w io.Writer, run *results.Run, colour bool) error {
	p := page.NewTerminal(colour)
	watchSummary(p, run)
	_, err := p.WriteTo(w)
	return err
}

func watchSummary(p page.Page, run *results.Run) {
	result, watch := WatchResult(run), run.Watch
	tone := map[results.Status]page.Tone{results.Pass: page.Good, results.Fail: page.Bad, results.Inconclusive: page.Doubtful}[result.Status]
	p.Banner(page.Cell{Text: result.Headline, Tone: tone}, fmt.Sprintf("%s, watched for %s", run.Label, ui.Duration(run.Duration)))
	var facts []page.Fact
	if f := watch.Failover; f != nil && f.Takeover > 0 {
		facts = append(facts, page.Fact{Name: "takeover", Text: fmt.Sprintf("%s got the lock on %s %s after the %s of %s", f.Standby, f.File, ui.Duration(f.Takeover), f.Kind, f.Holder.Host)})
	}
	for _, alarm := range watch.Alarms {
		text := fmt.Sprintf("%s, for %s from %s", alarm.Summary(), ui.Duration(alarm.To-alarm.From), run.Started.Add(alarm.From).UTC().Format(time.TimeOnly+" MST"))
		if alarm.Writes > 0 {
			text += ": at least " + ui.Count(alarm.Writes, "write")
		}
		facts = append(facts, page.Fact{Name: "alarm", Mark: page.Cell{Text: alarm.Kind.Headline(), Tone: page.Bad}, Text: text})
	}
	for _, gap := range gapsOf(run) {
		facts = append(facts, page.Fact{Name: "gap", Text: gap})
	}
	var bounds []string
	for _, host := range watch.Hosts {
		bounds = append(bounds, host.Host+" "+ui.Duration(host.ClockBound))
	}
	p.Facts(append(facts,
		page.Fact{Name: "seen", Text: strings.Join(result.Scope, "; ")},
		page.Fact{Name: "clocks", Text: "known to within: " + strings.Join(bounds, ", ") + ". An overlap that is shorter than that is not claimed"},
		page.Fact{Name: "not seen", Text: strings.Join(watch.Unseen, "; ")}))
}

func writeWatch(w io.Writer, format Format, run *results.Run, colour bool) error {
	var p page.Page
	switch format {
	case JSON:
		judged := *run
		judged.Result = WatchResult(run)
		return json.NewEncoder(w).Encode(&judged)
	case Prometheus:
		var metrics Metrics
		metrics.Set(exitStatusGauge, ExitStatus(WatchResult(run).Status), "share", run.Label)
		_, err := metrics.WriteTo(w)
		return err
	case CSV:
		return writeWatchCSV(w, run)
	case JUnit:
		result := WatchResult(run)
		suite := newJUnitSuite(run.Label, run)
		suite.add("watch", "result", result.Status, true, result.Headline, strings.Join(append(result.Why, result.Scope...), "\n"))
		return writeSuites(w, []junitSuite{suite})
	case HTML:
		p = page.NewHTML("Watch of "+run.Label, fmt.Sprintf("What the programs did from %s. Shown by locktrial %s.", run.Started.UTC().Format(time.DateTime+" MST"), version.String()))
	case Markdown:
		p = new(page.Markdown)
	default:
		p = page.NewTerminal(colour)
	}
	watchSummary(p, run)
	p.Heading("Timeline, in UTC")
	if html, is := p.(*page.HTML); is {
		html.Figures(page.Figure{Picture: watchChart(run), Caption: "Each host's events"})
	}
	var lines []string
	for _, event := range run.Watch.Timeline {
		lines = append(lines, WatchLine(run.Started.UTC(), event))
	}
	if p.Code(lines); run.Watch.Omitted > 0 {
		p.Paragraph(ui.Count(run.Watch.Omitted, "routine event") + " had to make room for later ones.")
	}
	_, err := p.WriteTo(w)
	return err
}

func writeWatchCSV(w io.Writer, run *results.Run) error {
	records := [][]string{{"time", "host", "kind", "pid", "file", "text"}}
	for _, e := range run.Watch.Timeline {
		records = append(records, []string{run.Started.Add(e.At).UTC().Format(time.RFC3339Nano), e.Host, string(e.Kind), strconv.Itoa(e.PID), e.File, e.Text})
	}
	result := WatchResult(run)
	records = append(records, []string{run.Started.Add(run.Duration).UTC().Format(time.RFC3339Nano), "", "result", "", "", joined(": ", result.Headline, strings.Join(result.Why, "; "))})
	return writeRecords(w, records)
}
