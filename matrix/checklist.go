package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/topic"
	"locktrial/internal/race"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Check is one of the six questions on the first page. Yes is the good reply to each.
type Check struct {
	Ask string
	// Reply is a word or two. Detail is a sentence that can stand without the question.
	Reply, Detail string
	// Grade says how good the reply is for the applications.
	Grade results.Grade
}

// SixQuestions sums up the evidence that bears on the applications.
func (a Answer) SixQuestions() []Check {
	return []Check{
		a.check("Does only one host get the lock?", oneHolder, topic.Exclusion, topic.Locking),
		a.check("Does the standby take over in time?", takesOver, topic.Takeover),
		a.check("Is the old master kept from writing?", oldMasterStops, topic.Fencing),
		a.check("Is acknowledged data kept?", dataKept, topic.Durability),
		a.check("Do hosts see each other's changes?", changesSeen, topic.Coherence),
		a.check("Is it fast enough?", fastEnough, topic.SyncSpeed, topic.LockSpeed),
	}
}

// topicEvidence is what an answer has on the topics of one question.
type topicEvidence struct {
	inquiry
	passed, failed []results.Probe
	// broken are the reasons that are failures, conditions or accepted failures.
	broken []reason
}

// check asks one question. Reply returns the zero Check if there is no evidence.
func (a Answer) check(ask string, reply func(topicEvidence) Check, topics ...topic.Topic) Check {
	onTopic := func(id string) bool { return slices.Contains(topics, probes.Find(id).BearsOn) && a.DependsOn(id) }
	with := func(status results.Status) []results.Probe {
		return where(a.Run.Probes, func(p results.Probe) bool {
			// A probe of exclusion that met stale data bears only on those whose rules need that data.
			needed := func(rule results.Rule) bool { return slices.Contains(needsIn(a.Run, rule), p.ID) }
			bears := a.DependsOn(p.ID) && (!race.OnlyStale(p) || slices.ContainsFunc(a.Demands.rules(), needed))
			return p.Status == status && slices.Contains(topics, TopicOf(p)) && bears
		})
	}
	e := topicEvidence{inquiry: a.inquiry, passed: with(results.Pass), failed: with(results.Fail)}
	e.broken = where(a.reasons, func(r reason) bool {
		return r.Grade != results.GradeUntested && slices.Contains(topics, r.topic())
	})
	asked := slices.ContainsFunc(a.Demands.rules(), func(rule results.Rule) bool { return slices.ContainsFunc(rule.Needs, onTopic) })
	if !asked && len(e.broken) == 0 {
		return Check{ask, "Not asked", "Nothing that was asked about depends on it.", results.GradeNA}
	}
	doubts := textsOf(where(a.reasons, func(r reason) bool {
		return r.Grade == results.GradeUntested && slices.ContainsFunc(r.ids, onTopic)
	}))
	for _, probe := range with(results.Inconclusive) {
		doubts = append(doubts, detailed("the test gave no answer", probe.Summary))
	}
	if !a.Run.CrossHost {
		doubts = []string{"one host alone cannot show it"}
	}
	c := reply(e)
	switch {
	case c.Grade == results.GradeFail && len(e.broken) > 0:
		c.Grade = worstGrade(e.broken) // the rules say whether it is a failure, a condition or accepted
	case c.Grade == results.GradePass && len(doubts) > 0:
		c = Check{Detail: sentence(doubts[0])}
	}
	if c.Reply == "" {
		c = Check{Reply: "Not known", Detail: cmp.Or(c.Detail, "It was not tested."), Grade: results.GradeUntested}
	}
	c.Ask = ask
	return c
}

func yes(detail string) Check { return Check{Reply: "Yes", Detail: detail, Grade: results.GradePass} }
func no(detail string) Check  { return Check{Reply: "No", Detail: detail, Grade: results.GradeFail} }

// faultsOf names the faults of some probes, as in "a network cut and a crash of the file server".
func faultsOf(of ...results.Probe) string {
	var names []string
	for _, probe := range of {
		if kind := probes.Find(probe.ID).Fault; kind != "" {
			names = distinct.Append(names, "a "+faultInWords(kind))
		}
	}
	return ui.List(names)
}

func oneHolder(e topicEvidence) Check {
	twice, settings := where(e.failed, twoHolders), where(e.broken, ofKind(badSetting))
	switch {
	case len(settings) > 0:
		basis := map[bool]string{true: "Lock calls on one host show that", false: "That is read from the settings"}[len(keptByKernel(e.Run)) > 0]
		return no(sentence(settings[0].Text) + " " + basis + ", and no second host was tested.")
	case len(twice) > 0 && faultsOf(twice[0]) != "":
		return no("In " + faultsOf(twice[0]) + " the master lost its lock to the standby while it was still running.")
	case len(twice) > 0:
		return no("Two held the lock at once (" + twice[0].ID + "), so two copies of an application that locks " +
			"in this way could run on the same data.")
	case len(e.failed) > 0 && len(e.broken) > 0:
		detail := detailed("The locks do not work as the application expects", e.failed[0].Summary) + "."
		return Check{Reply: "Not shown", Detail: detail, Grade: results.GradeFail}
	case slices.ContainsFunc(e.Demands, func(d Demand) bool { return d.TakesNoLock }):
		detail := "The application takes no lock, so no storage can keep it to one host."
		return Check{Reply: "No", Detail: detail, Grade: results.GradeConditional}
	case len(e.passed) == 0:
		return Check{}
	}
	var tries int64
	for _, probe := range e.passed {
		if behaviour := probes.Find(probe.ID).Behaviour; behaviour == "race-held" || behaviour == "race-create" {
			tries += probe.Measures[results.Trials]
		}
	}
	if tries == 0 {
		return yes("The second host was refused each time.")
	}
	return yes("The second host was refused in all of " + ui.Thousands(tries) + " tries.")
}

func takesOver(e topicEvidence) Check {
	if len(e.failed) > 0 {
		return no("After " + faultsOf(e.failed...) + " the master's lock stayed in place, " +
			"and the standby was still waiting when the test ended.")
	} else if len(e.passed) == 0 {
		return Check{}
	}
	took := ui.Figure(slowestTakeover(e.passed))
	if len(e.broken) > 0 {
		return no(fmt.Sprintf("The standby took %s to get the lock, which is over the limit.", took))
	}
	c := yes(fmt.Sprintf("The standby had the lock at most %s after %s. The application's own start comes on top.", took, faultsOf(e.passed...)))
	c.Reply += ", in " + took
	return c
}

func slowestTakeover(of []results.Probe) (slowest time.Duration) {
	for _, probe := range of {
		slowest = max(slowest, time.Duration(probe.Measures[results.Takeover]))
	}
	return slowest
}

func oldMasterStops(e topicEvidence) Check {
	failed, tried := failedFence(e.Run)
	switch fence, _ := provenFence(e.Run); {
	case tried:
		return no(detailed("The fence did not hold", failed.Summary) + ".")
	case len(e.failed) > 0 || e.Run.TwoWriters():
		return no("When the old master came back, the storage accepted its writes although the standby had taken over.")
	case len(e.passed) > 0 && fence != "":
		return yes("With " + fence + ", nothing of the old master's landed after the standby's first write.")
	case len(e.passed) > 0:
		return yes("When the old master came back, the storage refused its writes.")
	case Worst(e.Run, topic.Fencing, e.DependsOn) == results.Skipped:
		return Check{Detail: "It could not be tested, since the standby did not take over."}
	}
	return Check{}
}

func dataKept(e topicEvidence) Check {
	if len(e.failed) > 0 {
		return no(detailed("Data that the storage had confirmed was lost", e.failed[0].Summary) + ".")
	} else if faults := faultsOf(e.passed...); faults != "" {
		return yes("Everything that the storage had confirmed was there after " + faults + ".")
	}
	return Check{}
}

func changesSeen(e topicEvidence) Check {
	if len(e.failed) > 0 {
		return no(sentence(e.failed[0].Summary))
	} else if len(e.passed) == 0 {
		return Check{}
	}
	return yes("What one host had written, the next one read.")
}

func fastEnough(e topicEvidence) Check {
	if len(e.broken) > 0 {
		return no(sentence(e.broken[0].Text))
	}
	worst, measured := SlowestSync(e.Run, e.DependsOn)
	if !measured {
		return Check{}
	}
	return yes(fmt.Sprintf("Making a write safe usually took %s, and at most %s.", ui.Figure(worst.P50), ui.Figure(worst.Max)))
}
