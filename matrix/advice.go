package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/topic"
	"locktrial/internal/fault"
	"locktrial/probes"
	"locktrial/results"
)

// Item is something to do, with its reason.
type Item struct {
	What, Why string
	// Command, if set, does it.
	Command string
}

// Advice words the answer on some applications for those who sign it. In each list the most important comes first.
type Advice struct {
	// Changes would turn a no go into a go. Open has what keeps the answer undecided.
	Changes, Open, Conditions []Item
	// MountLine mounts the storage with the options that the changes and conditions ask for, if they ask for any.
	MountLine string
	NotTested []string
}

// Advice says what to do about each of the answer's reasons.
func (a Answer) Advice() (advice Advice) {
	reasons, findings := slices.Clone(a.reasons), Diagnose(a.Run)
	slices.SortStableFunc(reasons, func(x, y reason) int { return cmp.Compare(x.topic(), y.topic()) })
	var behind []string
	for _, r := range reasons {
		switch {
		case r.Grade == results.GradeFail:
			advice.Changes, behind = withItem(advice.Changes, a.change(r, findings)), append(behind, r.Evidence)
		case r.status(a.Question.Strict) == results.Inconclusive:
			if a.Status != results.Fail && a.worthAsking(r) {
				advice.Open = withItem(advice.Open, a.openQuestion(r))
			}
		case r.Grade == results.GradeConditional:
			advice.Conditions, behind = withItem(advice.Conditions, condition(r)), append(behind, r.Evidence)
		}
	}
	advice.MountLine = MountLine(a.Run, behind)
	for _, kind := range a.Demands.Faults() {
		switch {
		case attempted(a.Run, kind):
		case !fault.Find(kind).AppliesTo(a.Run.Hosts):
			advice.NotTested = append(advice.NotTested, "A "+faultInWords(kind)+", since this storage has none.")
		case a.Status == results.Fail || !a.Run.CrossHost:
			advice.NotTested = append(advice.NotTested, a.notMade(kind))
		}
	}
	advice.NotTested = append(advice.NotTested, Unseen(a.Run)...)
	return advice
}

// withItem adds an item, unless the list asks for the same already.
func withItem(items []Item, item Item) []Item {
	if slices.ContainsFunc(items, func(earlier Item) bool { return earlier.What == item.What }) {
		return items
	}
	return append(items, item)
}

// topic returns what a reason bears on. A stall that is over its limit is a matter of speed, whichever probe timed it.
func (r reason) topic() topic.Topic {
	bearsOn := probes.Find(r.Evidence).BearsOn
	if r.kind == overLimit && bearsOn != topic.Takeover {
		return topic.SyncSpeed
	}
	return bearsOn
}

const whyFence = "A master that is cut off from the storage writes to it again when it comes back, beside the new master, " +
	"which can corrupt the data. To fence it is to switch it off, or to shut it out of the storage, first."

func (a Answer) change(r reason, findings []Finding) Item {
	probe, why := a.Run.Probe(r.Evidence), sentence(r.Text)
	at := slices.IndexFunc(findings, func(f Finding) bool { return slices.Contains(f.Probes, r.Evidence) })
	switch {
	case r.kind == twoWriters:
		return a.buildFence(r)
	case r.kind == badSetting:
		return Item{What: sentence(r.settle), Why: why}
	case r.kind == oddHosts:
		return Item{What: "Mount the share on these hosts as the others do.", Why: why}
	case r.kind == ruledOut:
		return Item{What: "Choose storage that the application's vendor supports.", Why: why}
	case r.kind == rulesMissing:
		return Item{What: "Give the profile again with --profile-file, to see what to change.", Why: why}
	case r.kind == overLimit && r.topic() == topic.Takeover:
		return Item{What: a.quickerTakeover(), Why: why}
	case r.kind == overLimit || at < 0 && (probe == nil || probe.Status != results.Fail):
		return Item{What: "Use faster storage, or allow a higher limit.", Why: why}
	case at >= 0 && strings.HasPrefix(findings[at].Cause, unknownCause):
		return Item{What: "Report this failure to the storage's vendor, or choose other storage.", Why: why}
	case at >= 0:
		return Item{What: sentence(findings[at].Fix), Why: sentence(findings[at].Cause)}
	}
	// It is a trait, for which there is no finding.
	_, fix, _ := explain(failureOf(a.Run, *probe))
	return Item{What: sentence(cmp.Or(fix, "choose other storage for this application")), Why: why}
}

func condition(r reason) Item {
	item := Item{What: r.Condition, Why: sentence(strings.TrimSuffix(r.Text, " "+r.Condition))}
	switch {
	case r.kind == hiddenByRoot:
		item.Why = "The test ran as root, which can open any file."
	case r.kind == assumed:
		item.Why = "A " + faultInWords(r.fault) + " was not rehearsed, and is taken on trust."
	case r.topic() == topic.Fencing:
		item.Why = whyFence
	}
	return item
}

// worthAsking is false for an open question that only follows from a larger one.
func (a Answer) worthAsking(r reason) bool {
	if !anythingRan(a.Run) {
		return r.kind == unfinished
	}
	return a.Run.CrossHost || r.fault == ""
}

func (a Answer) openQuestion(r reason) Item {
	why, rehearsed := sentence(r.Text), probes.Find(r.Evidence).Fault
	switch {
	case r.kind == noFailover:
		why = a.notMade(r.fault) + " A failover is never taken wholly on trust."
		return Item{"Rehearse a " + faultInWords(r.fault) + ".", why, a.qualifyCommand(r.fault)}
	case r.fault != "" && a.Question.Strict:
		why = a.notMade(r.fault) + " With --strict nothing is taken on trust."
		return Item{"Rehearse a " + faultInWords(r.fault) + ".", why, a.qualifyCommand(r.fault)}
	case r.fault != "":
		what := fmt.Sprintf("Rehearse a %s, or take it on trust with --assume %s.", faultInWords(r.fault), r.fault)
		return Item{what, a.notMade(r.fault), a.qualifyCommand(r.fault)}
	case r.kind == hiddenByRoot:
		return Item{What: "Repeat the test as the application's account, with --user.", Why: "Root can open any file, which hides faults."}
	case r.kind == oneKernel:
		return Item{What: "Repeat the test from two separate hosts.", Why: "One kernel took part, so nothing is known about locks between hosts."}
	case r.kind == oddHosts:
		return Item{"Check these hosts again.", why, command(a.Run)}
	case r.kind == noProbe:
		return Item{What: r.settle, Why: why}
	case r.kind == rulesMissing:
		return Item{What: "Give the application's profile with --profile-file.", Why: why}
	case r.kind == unfinished:
		return Item{"Finish the test.", sentence(strings.Join(textsOf(where(a.reasons, ofKind(unfinished))), "; ")), a.qualifyCommand()}
	case rehearsed != "":
		return Item{"Rehearse the " + faultInWords(rehearsed) + " again.", why, a.qualifyCommand(rehearsed)}
	}
	return Item{fmt.Sprintf("Test the %s of %s again.", r.Aspect, r.application), why, a.qualifyCommand()}
}

// notMade says that a fault was not made, and why not if the run says so.
func (a Answer) notMade(kind results.FaultKind) string {
	text := "A " + faultInWords(kind) + " was not rehearsed"
	if i := slices.IndexFunc(a.Run.Unmade, func(unmade results.Unmade) bool { return unmade.Kind == kind }); i >= 0 {
		text = detailed(text, a.Run.Unmade[i].Reason)
	}
	return text + "."
}

// Next returns the steps that would settle what is open in an answer that is about no application.
func (a Answer) Next() (steps []Item) {
	_, tried := failedFence(a.Run)
	for _, r := range a.reasons {
		switch {
		case r.status(a.Question.Strict) == results.Pass:
		case r.kind == twoWriters && tried:
			steps = withItem(steps, Item{What: "mend the fence, and rehearse it again. For the recipes:", Command: explainFencing})
		case r.kind == twoWriters:
			steps = withItem(steps, Item{What: "fence the old master, and prove it with --hook fence; or declare a fence with " +
				"--external-fencing. For the recipes:", Command: explainFencing})
		case r.kind == oneKernel && inPods(a.Run):
			steps = withItem(steps, Item{What: "use a cluster whose nodes are separate machines, and not containers on one"})
		case r.kind == oneKernel:
			steps = withItem(steps, Item{What: "name the directory on two hosts, as in a:/mnt/store b:/mnt/store, " +
				"or accept one with --allow-same-kernel"})
		case r.kind == notMade:
			steps = withItem(steps, Item{What: "run them too, or ask a narrower question with --only or --for"})
		case r.kind == fromEvidence && len(r.ids) > 0 && a.Status != results.Fail && a.Run.Complete:
			steps = withItem(steps, Item{What: "repeat what gave no answer:", Command: Again(a.Run, r.ids[:min(len(r.ids), 4)]...)})
		}
	}
	if len(a.Unrehearsed()) > 0 {
		flags := faultFlags(a.Run, []results.FaultKind{suitable(a.Run, holderFaults())})
		steps = append(steps, Item{What: "rehearse the failover:", Command: command(a.Run, flags...)})
	}
	return steps
}

// WhatToDo says in a few sentences what the answer asks of its reader: one for the locks, the takeover and the fencing.
func (a Answer) WhatToDo() string {
	if len(a.Demands) > 0 {
		advice := a.Advice()
		return append(slices.Concat(advice.Changes, advice.Open, advice.Conditions), Item{What: "Deploy."})[0].What
	}
	var locks, takeover, fencing string
	if settings := where(a.reasons, ofKind(badSetting)); len(settings) > 0 {
		locks = sentence(settings[0].settle)
	}
	for _, finding := range Diagnose(a.Run) {
		switch entry := probes.Find(finding.Probes[0]); {
		case !slices.ContainsFunc(finding.Probes, a.DecidedBy):
		case entry.BearsOn == topic.Takeover:
			takeover = sentence(finding.Fix)
		case entry.BearsOn == topic.Fencing:
			fencing = fenceFirst
		default:
			locks = cmp.Or(locks, sentence(finding.Fix))
		}
	}
	if steps := strings.Fields(locks + " " + takeover + " " + fencing); len(steps) > 0 {
		return strings.Join(steps, " ")
	} else if a.Status != results.Pass {
		return sentence(a.Why[0])
	}
	return "Ask about your application, with --for."
}
