package soak

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/histogram"
	"locktrial/internal/base/topic"
	"locktrial/probes"
	"locktrial/results"
)

// violationsPerProbe bounds what a soak keeps of a failure that comes in every cycle.
const violationsPerProbe = 2

// record is the run file of a soak. Its size does not depend on the number of cycles.
type record struct {
	// run is nil until the first cycle has ended.
	run   *results.Run
	soak  results.Soak
	start time.Time
	// early has what the standing runs found before that.
	early             []*standing
	takeovers, stalls map[results.FaultKind]*histogram.Histogram
}

func newRecord(o Options) *record {
	return &record{
		start: time.Now(), soak: results.Soak{Planned: o.Duration, Interval: o.Interval, Seed: o.Settings.Seed, Failures: map[string]int{}},
		takeovers: map[results.FaultKind]*histogram.Histogram{}, stalls: map[results.FaultKind]*histogram.Histogram{},
	}
}

func (r *record) failures() (count int) {
	for _, times := range r.soak.Failures {
		count += times
	}
	return count
}

// addCycle takes in a cycle's run. Of one that was interrupted, only what was answered counts.
func (r *record) addCycle(c cycle, played *results.Run, interrupted bool) {
	if r.run == nil {
		first := *played
		first.Probes, first.Faults, first.Problems, first.Complete = []results.Probe{}, nil, nil, false
		r.run = &first
		r.run.Soaks = []results.Soak{r.soak}
	}
	r.soak.Cycles = c.number
	r.run.Problems = distinct.Append(r.run.Problems, played.Problems...)
	var rehearsed results.Fault
	if len(played.Faults) > 0 {
		rehearsed = played.Faults[0]
		r.addFault(rehearsed.Kind, played.Probes)
	}
	news := false
	for _, probe := range played.Probes {
		if interrupted && probe.Status == results.Inconclusive {
			continue
		}
		entry := probes.Find(probe.ID)
		if entry.Kind == probes.Fault {
			news = r.addProbe(probe, rehearsed) || news
		} else {
			r.addProbe(probe, results.Fault{})
		}
	}
	// A report judges the histories again, so each status keeps the rehearsal that gave it.
	if news && rehearsed.Kind != "" {
		r.run.Faults = append(r.run.Faults, rehearsed)
	}
	early := r.early
	r.early = nil
	for _, st := range early {
		r.addStanding(st)
	}
	r.run.Duration, r.run.Soaks[0] = time.Since(r.start), r.soak
}

// addStanding takes in a standing run. A fault may have stalled or ended it, and then only its failures count.
func (r *record) addStanding(st *standing) {
	if r.run == nil {
		r.early = append(r.early, st)
		return
	}
	disturbed := st.FaultSince(st.began)
	if st.err != nil && !disturbed {
		r.run.Problems = distinct.Append(r.run.Problems, "the standing lock could not be taken: "+st.err.Error())
	}
	if st.err != nil {
		return
	}
	for _, probe := range st.run.Probes {
		entry := probes.Find(probe.ID)
		if entry.Kind == probes.Soak && (!disturbed || probe.Status != results.Inconclusive) || probe.ID == probes.Responsive && !disturbed {
			r.addProbe(probe, results.Fault{})
		}
	}
	for _, problem := range st.run.Problems {
		if !disturbed || strings.Contains(problem, st.run.ID) { // the id names a directory that was left behind
			r.run.Problems = distinct.Append(r.run.Problems, problem)
		}
	}
	r.run.Soaks[0] = r.soak
}

// addProbe keeps the worse of a probe's results, and reports whether that is the new one.
func (r *record) addProbe(probe results.Probe, during results.Fault) (worse bool) {
	if probe.Status == results.Fail && probe.Level != results.Trait {
		r.addViolation(probe, during)
	}
	kept := r.run.Probe(probe.ID)
	if kept == nil {
		r.run.Probes = append(r.run.Probes, probe)
		return true
	}
	worse = probes.Supersedes(probe, *kept)
	*kept = probes.Join(*kept, probe)
	return worse
}

func (r *record) addViolation(probe results.Probe, during results.Fault) {
	if r.soak.Failures[probe.ID]++; r.soak.Failures[probe.ID] > violationsPerProbe {
		return
	}
	v := results.Violation{Cycle: r.soak.Cycles, At: time.Since(r.start), ID: probe.ID, Summary: probe.Summary, Timeline: during.Timeline, Overlap: during.Overlap}
	// One rehearsal fails a probe for each API, and one timeline shows them all.
	if n := len(r.soak.Violations); n > 0 && during.Kind != "" && r.soak.Violations[n-1].Cycle == v.Cycle && slices.Equal(r.soak.Violations[n-1].Timeline, v.Timeline) {
		return
	}
	if during.Kind == "" {
		v.Timeline = timelineOf(probe)
	}
	r.soak.Violations = append(r.soak.Violations, v)
}

// timelineOf turns the end of a transcript into events, with the wrong call at 0. A transcript has only each call's
// length, so the calls stand end to end, apart from a standing lock's wait.
func timelineOf(probe results.Probe) (events []results.Event) {
	const few = 6
	var at time.Duration
	for i, step := range slices.Backward(probe.Steps[max(len(probe.Steps)-few, 0):]) {
		event := results.Event{At: at, Kind: results.EventCall, Host: step.Host, Text: fmt.Sprintf("%s(%s) gave %s", step.Call, step.Args, step.Result)}
		if at -= step.Duration; step.Expected != "" {
			event.Kind, event.Text = results.EventViolation, event.Text+", expected "+step.Expected
			at -= time.Duration(probe.Measures[results.HeldFor])
		}
		if events = append(events, event); i == 0 {
			slices.Reverse(events)
		}
	}
	return events
}

func (r *record) addFault(kind results.FaultKind, judged []results.Probe) {
	at := slices.IndexFunc(r.soak.Faults, func(f results.SoakedFault) bool { return f.Kind == kind })
	if at < 0 {
		at, r.soak.Faults = len(r.soak.Faults), append(r.soak.Faults, results.SoakedFault{Kind: kind})
		r.takeovers[kind], r.stalls[kind] = histogram.New(), histogram.New()
	}
	var takeover, stall int64
	everyLock := true
	for _, probe := range judged {
		if entry := probes.Find(probe.ID); entry.Fault == kind {
			takeover, stall = max(takeover, probe.Measures[results.Takeover]), max(stall, probe.Measures[results.Stall])
			if entry.BearsOn == topic.Takeover && probe.Status.Worse(results.Skipped) {
				everyLock = false
			}
		}
	}
	if takeover > 0 && everyLock {
		r.takeovers[kind].Record(time.Duration(takeover))
	}
	if stall > 0 {
		r.stalls[kind].Record(time.Duration(stall))
	}
	soaked := &r.soak.Faults[at]
	soaked.Count, soaked.Takeover, soaked.Stall = soaked.Count+1, r.takeovers[kind].Latency(), r.stalls[kind].Latency()
}
