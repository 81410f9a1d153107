package matrix

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Question is one of the six that a decision answers.
type Question struct {
	Ask string
	// Reply is a word or two, and Detail the sentence behind it.
	Reply, Detail string
	// Grade says how good the reply is for the applications.
	Grade results.Grade
}

// topic is what a probe is about. The most important come first.
type topic int

const (
	oneHolder topic = iota
	dataKept
	oldMaster
	standby
	visibility
	otherTopic
	speed
)

func topicOf(id string) topic {
	entry, _ := probes.Find(id)
	begins := func(stems ...string) bool {
		return slices.ContainsFunc(stems, func(stem string) bool { return strings.HasPrefix(behaviour(id), stem) })
	}
	switch {
	case entry.Kind == probes.Benchmark:
		return speed
	case isTakeover(id):
		return standby
	case begins("fenced-after-"):
		return oldMaster
	case begins("durable-", "direct-durable-", "journal-"):
		return dataKept
	case begins("coherent", "close-to-open", "prompt-", "atomic-rename", "race-rename-over"):
		return visibility
	case testsExclusion(entry) || entry.Race || begins("kept-across-", "held-", "exclusive-create", "query-shared"):
		return oneHolder
	}
	return otherTopic
}

// inquiry is the part of a run that bears on some applications.
type inquiry struct {
	run     *results.Run
	bearsOn func(id string) bool
	reasons []results.Reason
	// asked has the topics that the applications' rules cover.
	asked       map[topic]bool
	takesNoLock bool
}

func (p *Profiles) questions(run *results.Run, demands []Demand) []Question {
	in := inquiry{run: run, bearsOn: p.BearsOn(demands), asked: map[topic]bool{}}
	for _, demand := range demands {
		profile := p.find(demand.Application)
		in.takesNoLock = in.takesNoLock || profile.TakesNoLock
		for _, aspect := range profile.demanded(demand) {
			in.reasons = append(in.reasons, profile.judge(run, p.accepted, aspect).reasons...)
			for _, rule := range profile.rules(aspect) {
				for _, id := range rule.Needs {
					in.asked[topicOf(id)] = true
				}
			}
		}
	}
	in.asked[oldMaster] = in.asked[oldMaster] || run.TwoWriters()
	return []Question{
		in.ask("Can two hosts hold the lock?", oneHolder, in.twoHolders),
		in.ask("Does the standby take over, and how soon?", standby, in.takeover),
		in.ask("Can the old master still write?", oldMaster, in.lateWrites),
		in.ask("Is acknowledged data kept?", dataKept, in.durability),
		in.ask("Do hosts see each other's changes?", visibility, in.coherence),
		in.ask("Is it fast enough?", speed, in.latency),
	}
}

// evidence is the probes on one topic, by status.
type evidence map[results.Status][]results.Probe

// ask has a topic answered, unless nothing was asked or learnt about it.
func (in inquiry) ask(words string, about topic, answer func(evidence) Question) Question {
	found := evidence{}
	for _, probe := range in.run.Probes {
		// A pass on one kernel says nothing about two hosts.
		if topicOf(probe.ID) == about && in.bearsOn(probe.ID) && (in.run.CrossHost || probe.Status != results.Pass) {
			found[probe.Status] = append(found[probe.Status], probe)
		}
	}
	q := Question{Reply: "Not asked", Detail: "Nothing that was asked about depends on it.", Grade: results.GradeNA}
	if in.asked[about] {
		q = answer(found)
	}
	if q.Reply == "" {
		q = Question{Reply: "Not known", Detail: q.Detail, Grade: results.GradeUntested}
		if open := found[results.Inconclusive]; len(open) > 0 {
			q.Detail = "The test gave no answer: " + strings.TrimSuffix(open[0].Summary, ".") + "."
		} else if q.Detail == "" {
			q.Detail = "It was not tested."
		}
	}
	// The rules say whether a bad reply is a failure, a condition or accepted.
	if grade := in.worstGrade(about); q.Grade == results.GradeFail && grade != "" {
		q.Grade = grade
	}
	q.Ask = words
	return q
}

func (in inquiry) worstGrade(about topic) (worst results.Grade) {
	for _, reason := range in.reasons {
		if topicOf(reason.Evidence) == about && reason.Grade != results.GradeUntested && severity(reason.Grade) > severity(worst) {
			worst = reason.Grade
		}
	}
	return worst
}

func (e evidence) sound() bool { return len(e[results.Pass]) > 0 && len(e[results.Inconclusive]) == 0 }

func good(reply, detail string) Question {
	return Question{Reply: reply, Detail: detail, Grade: results.GradePass}
}
func bad(reply, detail string) Question {
	return Question{Reply: reply, Detail: detail, Grade: results.GradeFail}
}

// faultsOf names the faults of some probes, as in "a network cut and a crash of the file server".
func faultsOf(of []results.Probe) string {
	var names []string
	for _, probe := range of {
		names = distinct.Append(names, "a "+FaultInWords(faultOf(probe.ID)))
	}
	return ui.List(names)
}

func (in inquiry) twoHolders(found evidence) Question {
	failed := found[results.Fail]
	at := slices.IndexFunc(failed, func(probe results.Probe) bool { return twoHolders(probe) || behaviour(probe.ID) == "query-shared" })
	switch {
	case in.takesNoLock:
		return Question{Reply: "Yes", Detail: "The application takes no lock, so no storage can keep it to one host.", Grade: results.GradeConditional}
	case at >= 0 && faultOf(failed[at].ID) != "":
		return bad("Yes", fmt.Sprintf("In %s the master lost its lock to the standby while it was still running.", faultsOf(failed[at:at+1])))
	case at >= 0:
		return bad("Yes", "Both were given it at once, so two copies of the application could run on the same data.")
	case len(failed) > 0 && in.worstGrade(oneHolder) != "":
		return Question{Reply: "Not ruled out", Grade: in.worstGrade(oneHolder),
			Detail: "The locks do not work as the application expects: " + strings.TrimSuffix(failed[0].Summary, ".") + "."}
	case !found.sound() || slices.ContainsFunc(in.reasons, func(r results.Reason) bool {
		return r.Grade == results.GradeUntested && topicOf(r.Evidence) == oneHolder
	}):
		return Question{}
	}
	var tries int64
	for _, probe := range found[results.Pass] {
		if behaviour(probe.ID) == "race-held" || probe.ID == "fs.race-create" {
			tries += probe.Measures[results.Trials]
		}
	}
	if tries == 0 {
		return good("No", "The second host was refused each time.")
	}
	return good("No", fmt.Sprintf("The second host was refused in all of %s tries.", ui.Thousands(tries)))
}

func (in inquiry) takeover(found evidence) Question {
	if failed := found[results.Fail]; len(failed) > 0 {
		return bad("No", fmt.Sprintf("After %s the master's lock stayed in place, and the standby was still waiting when the test ended.", faultsOf(failed)))
	} else if !found.sound() {
		return Question{}
	}
	slowest := slices.MaxFunc(found[results.Pass], func(a, b results.Probe) int { return int(a.Measures[results.Takeover] - b.Measures[results.Takeover]) })
	took := ui.Figure(time.Duration(slowest.Measures[results.Takeover]))
	detail := fmt.Sprintf("It had the lock at most %s after %s. The application's own start comes on top.", took, faultsOf(found[results.Pass]))
	if in.worstGrade(standby) != "" {
		return bad("Too late, in "+took, detail)
	}
	return good("Yes, in "+took, detail)
}

func (in inquiry) lateWrites(found evidence) Question {
	switch {
	case len(found[results.Fail]) > 0 || in.run.TwoWriters():
		return bad("Yes", "When it came back, the storage accepted its writes although the standby had taken over.")
	case found.sound():
		return good("No", "When it came back, the storage refused its writes.")
	case len(found[results.Skipped]) > 0:
		return Question{Detail: "It could not be tested, since the standby did not take over."}
	}
	return Question{}
}

func (in inquiry) durability(found evidence) Question {
	if failed := found[results.Fail]; len(failed) > 0 {
		return bad("No", "Data that the storage had confirmed was lost: "+strings.TrimSuffix(failed[0].Summary, ".")+".")
	}
	rehearsed := slices.DeleteFunc(found[results.Pass], func(probe results.Probe) bool { return faultOf(probe.ID) == "" })
	if len(rehearsed) == 0 || len(found[results.Inconclusive]) > 0 {
		return Question{}
	}
	return good("Yes", fmt.Sprintf("Everything that the storage had confirmed was there after %s.", faultsOf(rehearsed)))
}

func (in inquiry) coherence(found evidence) Question {
	if failed := found[results.Fail]; len(failed) > 0 {
		return bad("Not always", sentence(failed[0].Summary))
	} else if !found.sound() {
		return Question{}
	}
	return good("Yes", "What one host had written, the next one read.")
}

func (in inquiry) latency(evidence) Question {
	worst, measured := SlowestSync(in.run, in.bearsOn)
	if !measured {
		return Question{}
	}
	detail := fmt.Sprintf("Making a write safe usually took %s, and at most %s.", ui.Figure(worst.P50), ui.Figure(worst.Max))
	switch {
	case in.worstGrade(speed) != "":
		return bad("Too slow", detail)
	case slices.ContainsFunc(in.reasons, func(r results.Reason) bool {
		return r.Aspect == results.AspectLatency && r.Grade == results.GradeUntested
	}):
		return Question{Detail: detail + " That is too little evidence for the limits."}
	}
	return good("Yes", detail)
}

// SlowestSync returns the worst of each figure among the chosen sync benchmarks, on all hosts.
func SlowestSync(run *results.Run, chosen func(id string) bool) (worst results.Latency, measured bool) {
	for _, b := range run.Benchmarks {
		if subject(b.ID) == "sync" && chosen(b.ID) && b.Status == results.Pass {
			worst.P50, worst.P99, worst.Max, measured = max(worst.P50, b.Latency.P50), max(worst.P99, b.Latency.P99), max(worst.Max, b.Latency.Max), true
		}
	}
	return worst, measured
}
