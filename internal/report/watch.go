package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// WatchLine is an event of a watch as one line of text.
func WatchLine(began time.Time, event results.Event) string {
	return ui.SafeLine(fmt.Sprintf("%s  %s  %s", began.Add(event.At).Format("15:04:05.000"), event.Host, event.Text))
}

// WriteWatchSummary writes what follows the events of a watch in a terminal.
func WriteWatchSummary(w io.Writer, answer matrix.Answer, colour bool) error {
	p := page.NewTerminal(colour)
	watchSummary(p, answer)
	_, err := p.WriteTo(w)
	return err
}

func watchSummary(p page.Page, answer matrix.Answer) {
	run, watch := answer.Run, answer.Run.Watch
	p.Banner(Headline(answer), fmt.Sprintf("%s, watched for %s", run.Label, ui.Duration(run.Duration)))
	var facts []page.Fact
	if f := watch.Failover; f != nil && f.Takeover > 0 {
		facts = append(facts, page.Fact{Name: "takeover", Text: fmt.Sprintf("%s got the lock on %s %s after the %s of %s", f.Standby, f.File, ui.Duration(f.Takeover), f.Kind, f.Holder.Host)},
			page.Fact{Name: "fence", Text: f.Fence})
	}
	for _, alarm := range watch.Alarms {
		text := fmt.Sprintf("%s, for %s from %s", alarm.Summary(), ui.Duration(alarm.To-alarm.From), run.Started.Add(alarm.From).UTC().Format(time.TimeOnly+" MST"))
		if alarm.Writes > 0 {
			text += ": at least " + ui.Count(alarm.Writes, "write")
		}
		facts = append(facts, page.Fact{Name: "alarm", Mark: page.Cell{Text: alarm.Kind.Headline(), Tone: page.Bad}, Text: text})
	}
	for _, gap := range matrix.Gaps(run) {
		facts = append(facts, page.Fact{Name: "gap", Text: gap})
	}
	var bounds []string
	for _, host := range watch.Hosts {
		bounds = append(bounds, host.Host+" "+ui.Duration(host.ClockBound))
	}
	p.Facts(append(facts,
		page.Fact{Name: "seen", Text: strings.Join(answer.Scope, "; ")},
		page.Fact{Name: "clocks", Text: "known to within: " + strings.Join(bounds, ", ") + ". An overlap that is shorter than that is not claimed"},
		page.Fact{Name: "not seen", Text: strings.Join(watch.Unseen, "; ")}))
}

func writeWatch(w io.Writer, format Format, answer matrix.Answer, colour bool) error {
	run := answer.Run
	switch format {
	case JSON:
		return answer.Saved().Encode(w)
	case Prometheus:
		var metrics Metrics
		metrics.Set(exitStatusGauge, float64(answer.Status.ExitStatus()), "share", run.Label)
		_, err := metrics.WriteTo(w)
		return err
	case CSV:
		return writeWatchCSV(w, answer)
	case JUnit:
		why := strings.Join(slices.Concat(answer.Why, answer.Scope), "\n")
		return WriteCases(w, run.Label, run, []Case{{"watch", "result", answer.Status, answer.Headline, why}})
	}
	p := NewPage(format, "Watch of "+run.Label+", from "+run.Started.UTC().Format(time.DateTime+" MST"), colour)
	watchSummary(p, answer)
	p.Heading("Timeline, in UTC")
	chart := eventChart("Timeline of the watch", run.Watch.Timeline, run.Watch.Alarms, run.Duration)
	p.Figures(page.Figure{Picture: chart, Caption: "Each host's events"})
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

func writeWatchCSV(w io.Writer, answer matrix.Answer) error {
	run := answer.Run
	records := [][]string{{"time", "host", "kind", "pid", "file", "text"}}
	for _, e := range run.Watch.Timeline {
		records = append(records, []string{run.Started.Add(e.At).UTC().Format(time.RFC3339Nano), e.Host, string(e.Kind), strconv.Itoa(e.PID), e.File, e.Text})
	}
	records = append(records, []string{run.Started.Add(run.Duration).UTC().Format(time.RFC3339Nano), "", "result", "", "", joined(": ", answer.Headline, strings.Join(answer.Why, "; "))})
	return writeRecords(w, records)
}
