package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Answer says whether to deploy.
type Answer string

// The answers.
const (
	Go             Answer = "GO"
	GoOnConditions Answer = "GO, ON CONDITIONS"
	Undecided      Answer = "UNDECIDED"
	NoGo           Answer = "NO GO"
)

// Answers lists the answers, best first.
func Answers() []Answer { return []Answer{Go, GoOnConditions, Undecided, NoGo} }

// Decision is the answer for the demanded applications, in words for those who sign it.
type Decision struct {
	Answer Answer
	// Status is Pass for both kinds of go, Fail for no go, and otherwise Inconclusive.
	Status    results.Status
	Questions []Question
	// Changes would turn a no go into a go, and Conditions are those of a go. The most important come first.
	Changes, Conditions []Item
	// MountLine mounts the storage with the options that the changes and conditions ask for, if they ask for any.
	MountLine string
	// Open has what keeps the answer undecided, and NotTested what no answer here covers.
	Open      []Item
	NotTested []string
	// Accepted and Lapsed are those of the Outcome.
	Accepted, Lapsed []string
}

// Item is something to do, with its reason.
type Item struct {
	What, Why string
	// Command, if set, does it.
	Command string
}

// Decide judges a run as Policy.Qualify says. The policy must have demands.
func (p *Profiles) Decide(run *results.Run, policy Policy) Decision {
	run, policy.Qualify = Derive(run), true
	outcome := p.Conclude(run, policy)
	d := Decision{Status: outcome.Status, Questions: p.questions(run, policy.Demands), Accepted: outcome.Accepted, Lapsed: outcome.Lapsed}
	var reasons []results.Reason
	var unrehearsed []results.FaultKind
	for _, demand := range policy.Demands {
		profile := p.find(demand.Application)
		for _, aspect := range profile.demanded(demand) {
			j := profile.judge(run, p.accepted, aspect)
			reasons, unrehearsed = append(reasons, j.reasons...), distinct.Append(unrehearsed, j.unrehearsed...)
		}
	}
	slices.SortStableFunc(reasons, func(a, b results.Reason) int { return cmp.Compare(topicOf(a.Evidence), topicOf(b.Evidence)) })
	d.weigh(run, reasons)
	d.weighWholeRun(p, run, policy)
	d.weighFaults(p, run, policy, unrehearsed)
	d.NotTested = append(d.NotTested, Unseen(run)...)
	switch {
	case d.Status == results.Fail:
		d.Answer, d.Open = NoGo, nil
	case d.Status != results.Pass:
		if d.Answer = Undecided; len(d.Open) == 0 {
			d.Open = []Item{{What: "Finish the test.", Why: sentence(strings.Join(outcome.Why, "; ")), Command: p.qualifyCommand(run, policy)}}
		}
	case len(d.Conditions) > 0 || len(d.Accepted) > 0:
		d.Answer = GoOnConditions
	default:
		d.Answer = Go
	}
	return d
}

// weigh turns the verdicts' reasons into things to do.
func (d *Decision) weigh(run *results.Run, reasons []results.Reason) {
	findings := Diagnose(run)
	var behind []string
	for _, reason := range reasons {
		switch {
		case reason.Grade == results.GradeFail:
			d.Changes, behind = addItem(d.Changes, changeFor(run, reason, findings)), append(behind, reason.Evidence)
		case reason.Condition != "":
			why := sentence(strings.TrimSuffix(reason.Text, " "+reason.Condition))
			if probe := run.Probe(reason.Evidence); probe != nil && probe.Status == results.Pass && AboutAccounts(probe.ID) {
				why = "The test ran as root, which can open any file."
			} else if topicOf(reason.Evidence) == oldMaster {
				why = fencingInPlainWords
			}
			d.Conditions, behind = addItem(d.Conditions, Item{What: reason.Condition, Why: why}), append(behind, reason.Evidence)
		case reason.Grade == results.GradeUntested && reason.Evidence != "" && AboutAccounts(reason.Evidence) && AsRoot(run):
			d.Open = addItem(d.Open, Item{What: "Repeat the test as the application's account, with --user.", Why: "Root can open any file, which hides faults."})
		}
	}
	d.MountLine = MountLine(run, behind)
}

const fencingInPlainWords = "A master that is cut off from the storage writes to it again when it comes back, beside the new master, which can corrupt the data. " +
	"To fence it is to have something, such as a cluster manager, power it off or shut it out first."

func addItem(items []Item, item Item) []Item {
	if slices.ContainsFunc(items, func(earlier Item) bool { return earlier.What == item.What }) {
		return items
	}
	return append(items, item)
}

func changeFor(run *results.Run, reason results.Reason, findings []Finding) Item {
	probe := run.Probe(reason.Evidence)
	if i := slices.IndexFunc(findings, func(f Finding) bool { return slices.Contains(f.Probes, reason.Evidence) }); i >= 0 {
		if !strings.HasPrefix(findings[i].Cause, unknownCause) {
			return Item{What: sentence(findings[i].Fix), Why: sentence(findings[i].Cause)}
		}
		return Item{What: "Report this failure to the storage's vendor, or choose other storage.", Why: sentence(reason.Text)}
	}
	switch {
	case probe != nil && probe.Status == results.Fail: // a trait, for which there is no finding
		if _, fix, known := explain(failureOf(run, *probe)); known {
			return Item{What: sentence(fix), Why: sentence(reason.Text)}
		}
		return Item{What: "Choose other storage for this application.", Why: sentence(reason.Text)}
	case isTakeover(reason.Evidence):
		return Item{What: "Shorten the time for which the storage waits for a silent host, such as the NFS lease, or allow a longer takeover.", Why: sentence(reason.Text)}
	}
	return Item{What: "Use faster storage, or allow a higher limit.", Why: sentence(reason.Text)}
}

// weighWholeRun adds what holds whatever the rules say.
func (d *Decision) weighWholeRun(p *Profiles, run *results.Run, policy Policy) {
	fenced := slices.ContainsFunc(d.Conditions, func(item Item) bool { return item.Why == fencingInPlainWords })
	if run.TwoWriters() && !fenced && p.Accepted(run, policy.Demands, twoWritersEvidence(run)) == nil {
		d.Conditions = slices.Insert(d.Conditions, 0, Item{What: "Fence the old master before the standby starts.", Why: fencingInPlainWords})
	}
	if stall := run.Probe(probes.Responsive); stall != nil && stall.Status == results.Fail && p.Accepted(run, policy.Demands, stall.ID) == nil {
		d.Conditions = append(d.Conditions, Item{What: "The application must be able to wait that long for the storage.", Why: sentence(stall.Summary)})
	}
	if !run.CrossHost {
		d.Open = append(d.Open, Item{What: "Repeat the test from two separate hosts.", Why: "One kernel took part, so nothing is known about locks between hosts."})
	}
}

// weighFaults names each fault that gave no answer as an assumption, as an open question, or as not tested.
func (d *Decision) weighFaults(p *Profiles, run *results.Run, policy Policy, unrehearsed []results.FaultKind) {
	for _, kind := range p.Faults(policy.Demands) {
		f, notMade := fault.Find(kind), ""
		if i := slices.IndexFunc(run.Unmade, func(unmade results.Unmade) bool { return unmade.Kind == kind }); i >= 0 {
			notMade = " It was not made: " + strings.TrimSuffix(run.Unmade[i].Reason, ".") + "."
		}
		switch {
		case !slices.Contains(unrehearsed, kind):
			if at := slices.IndexFunc(Unjudged(run), func(id string) bool { return faultOf(id) == kind }); at >= 0 {
				why := Rule{}.observe(run, Unjudged(run)[at]).text
				d.Open = append(d.Open, Item{What: fmt.Sprintf("Rehearse the %s again.", FaultInWords(kind)), Why: sentence(why), Command: p.qualifyCommand(run, policy, kind)})
			}
		case slices.Contains(policy.Assumed, kind):
			d.Conditions = append(d.Conditions, Item{What: "Make sure that " + f.Assumption + ".", Why: fmt.Sprintf("A %s was not rehearsed, and is taken on trust.", FaultInWords(kind))})
		case d.Status == results.Fail || !run.CrossHost:
			d.NotTested = append(d.NotTested, fmt.Sprintf("What happens in a %s.%s", FaultInWords(kind), notMade))
		default:
			d.Open = append(d.Open, Item{
				What: fmt.Sprintf("Rehearse a %s, or take it on trust with --assume %s.", FaultInWords(kind), kind), Why: f.Asks + notMade, Command: p.qualifyCommand(run, policy, kind),
			})
		}
	}
}

// qualifyCommand asks the same question again, with what it takes to make the faults.
func (p *Profiles) qualifyCommand(run *results.Run, policy Policy, kinds ...results.FaultKind) string {
	reach := commandWords(run)
	words := []string{"locktrial", "qualify"}
	if inPods(run) {
		words[1] = reach[0]
	}
	for _, demand := range policy.Demands {
		if file := p.find(demand.Application).File; file != "" {
			words = append(words, "--profile-file", file)
		}
		words = append(words, "--for", demand.String())
	}
	words = append(words, policy.Flags...)
	for _, kind := range kinds {
		if flags := faultFlags(run, []results.FaultKind{kind}); inPods(run) {
			words = append(words, flags...)
		} else if suitable(run, []results.FaultKind{kind, results.HostCrash}) == kind && builtin(kind) {
			words = append(append(words, "--yes"), flags[2:]...)
		} else {
			words = append(append(words, "--yes"), hookFlags(kind)...)
		}
	}
	return ui.ShellQuote(append(words, reach[1:]...)...)
}

// FaultInWords names a fault for those who do not know the flags.
func FaultInWords(kind results.FaultKind) string {
	words := map[results.FaultKind]string{results.Partition: "network cut", results.HostCrash: "crash of the master's host", results.ServerCrash: "crash of the file server"}
	return cmp.Or(words[kind], strings.ReplaceAll(string(kind), "-", " "))
}

// sentence gives a clause its capital and its full stop. One that starts with an id, an option or a host's name keeps that as it is.
func sentence(clause string) string {
	first, _, _ := strings.Cut(clause, " ")
	if len(first) > 1 && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return strings.TrimSuffix(clause, ".") + "."
}
