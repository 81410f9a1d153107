package matrix

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Finding is one defect of the storage.
type Finding struct {
	// Probes holds the ids of the probes or benchmarks that failed for this one cause.
	// The first supplies the transcript, unless it is a benchmark's.
	Probes []string
	// Level is Core also for a benchmark, since its failure fails the run.
	Level                      results.Level
	Summary, Cause, Fix, Again string
	// MountLine is the whole mount command with the fix in it, where that is a mount option.
	MountLine string
}

// failure is a probe or a benchmark that failed.
type failure struct {
	results.Probe
	entry probes.Entry
	run   *results.Run
	// wrong is the step that went wrong, if the transcript has one.
	wrong results.Step
}

// Diagnose explains the core and standard probes and the benchmarks that failed, core first.
func Diagnose(run *results.Run) []Finding {
	var keys []string
	groups := map[string][]failure{}
	for _, failed := range failures(run) {
		// Without a known cause, group the failures of one behaviour that had the same result.
		key := failed.entry.Behaviour + " " + failed.wrong.Result
		if cause, _, known := explain(failed); known {
			key = cause
		} else if failed.entry.BearsOn == topic.SyncSpeed {
			key = "sync"
		} else if failed.entry.API == "" {
			key = failed.ID
		}
		// A finding shows only its first program, which must stand for all.
		if len(failed.Departures) > 0 {
			key += fmt.Sprint(failed.Departures[0].Uses)
		}
		keys = distinct.Append(keys, key)
		groups[key] = append(groups[key], failed)
	}
	var findings []Finding
	for _, key := range keys {
		findings = append(findings, finding(groups[key]))
	}
	return findings
}

func failures(run *results.Run) []failure {
	var core, standard []failure
	for _, probe := range run.Probes {
		if probe.Status != results.Fail || probe.Level == results.Trait {
			continue
		}
		failed := failureOf(run, probe)
		if probe.Level == results.Standard {
			standard = append(standard, failed)
		} else {
			core = append(core, failed)
		}
	}
	for _, benchmark := range run.Benchmarks {
		if benchmark.Status == results.Fail {
			summary := detailed("on "+benchmark.Host, benchmark.Summary)
			core = append(core, failureOf(run, results.Probe{ID: benchmark.ID, Level: results.Core, Summary: summary}))
		}
	}
	return append(core, standard...)
}

func failureOf(run *results.Run, probe results.Probe) failure {
	failed := failure{Probe: probe, entry: probes.Find(probe.ID), run: run}
	if i := slices.IndexFunc(probe.Steps, func(step results.Step) bool { return step.Expected != "" }); i >= 0 {
		failed.wrong = probe.Steps[i]
	}
	return failed
}

const unknownCause = "no known cause fits this evidence"

func finding(group []failure) Finding {
	first := group[0]
	found := Finding{Level: first.Level}
	var apis []string
	for _, failed := range group {
		found.Probes = distinct.Append(found.Probes, failed.ID)
		if failed.entry.Behaviour == first.entry.Behaviour {
			apis = distinct.Append(apis, failed.entry.Subject)
		}
	}
	found.Summary = detailed(shortList(found.Probes)+" failed", first.Summary)
	// With a duplicate client name, or a LOCK in the trace, the lock did reach the server.
	if first.grantedTwice() && first.run.CrossHost && keptLocal(first) && len(duplicateClients(first.run)) == 0 {
		found.Summary = ui.List(apis) + " locks stay on the host that took them: both hosts held the same lock"
	}
	var known bool
	if found.Cause, found.Fix, known = explain(first); !known {
		found.Cause, found.Fix = unknownCause, whatToCollect(first)
	}
	found.MountLine = MountLine(first.run, []string{first.ID})
	switch differ := differences(first.run.Hosts); {
	case first.OddHost != "":
		found.Cause += ". " + oddHost(first.run, first.OddHost)
	case !known && len(differ) > 0:
		found.Cause += ". The hosts differ, which may matter: " + strings.Join(differ, "; ")
	}
	if found.Again = Again(first.run, first.ID); first.ID == probes.Responsive {
		found.Again = command(first.run) // alone, it makes too few calls to meet a stall
	}
	return found
}

// grantedTwice reports whether the transcript shows a second exclusive lock being granted.
func (f failure) grantedTwice() bool {
	return f.entry.Behaviour == probes.Exclusive && f.wrong.Result == "ok" && strings.Contains(f.wrong.Expected, "EAGAIN")
}

// whatToCollect is the advice when no cause is known.
func whatToCollect(f failure) string {
	advice := "collect the run file, the output of dmesg on each host, and the storage's own log from the time of the run"
	traced := slices.ContainsFunc(f.Steps, func(step results.Step) bool { return step.Traced })
	if slices.ContainsFunc(f.run.Hosts, hostinfo.Served) && len(f.Steps) > 0 && !traced {
		advice += "; as root, --trace on also records what each call sent"
	}
	return advice
}

// facts lists what may set a host apart.
func facts(host results.Host) []string {
	facts := []string{"Linux " + host.Kernel, host.FSType, fmt.Sprintf("uid %d", host.UID)}
	if hostinfo.Served(host) {
		facts = append(facts, "the source "+host.Source)
	}
	if host.RecoverLostLocks {
		facts = append(facts, "nfs.recover_lost_locks")
	}
	return append(facts, hostinfo.StableOptions(host)...)
}

// differences says which hosts have each fact that not all have.
func differences(hosts []results.Host) (lines []string) {
	var all, groups []string
	having, factsOf := map[string][]string{}, map[string][]string{}
	for _, host := range hosts {
		for _, fact := range facts(host) {
			if having[fact] = append(having[fact], host.Name); len(having[fact]) == 1 {
				all = append(all, fact)
			}
		}
	}
	for _, fact := range all {
		if group := shortList(having[fact]); len(having[fact]) < len(hosts) {
			groups, factsOf[group] = distinct.Append(groups, group), append(factsOf[group], fact)
		}
	}
	for _, group := range groups {
		lines = append(lines, ui.List(factsOf[group])+" on "+group)
	}
	return lines
}

// oddHost names the host that took part in every failure, and what it alone has.
func oddHost(run *results.Run, name string) string {
	var own, others []string
	for _, host := range run.Hosts {
		if host.Name == name {
			own = facts(host)
		} else {
			others = append(others, facts(host)...)
		}
	}
	own = slices.DeleteFunc(own, among(others))
	if len(own) == 0 {
		return fmt.Sprintf("Every failure involved %s, so look at that host first", name)
	}
	return fmt.Sprintf("Every failure involved %s, which alone has %s", name, ui.List(own))
}
