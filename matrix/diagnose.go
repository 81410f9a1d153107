package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/distinct"
	"locktrial/internal/prose"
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
}

// failure is a probe or a benchmark that failed.
type failure struct {
	results.Probe
	run *results.Run
	// wrong is the step that went wrong, if the transcript has one.
	wrong results.Step
}

// Diagnose explains the core and standard probes and the benchmarks that failed, core first.
func Diagnose(run *results.Run) []Finding {
	var keys []string
	groups := map[string][]failure{}
	for _, failed := range failures(run) {
		// With no cause to join them, the same wrong answer to the same question is one defect.
		key := behaviour(failed.ID) + " " + failed.wrong.Result
		if cause, _, known := explain(failed); known {
			key = cause
		} else if subject(failed.ID) == "sync" {
			key = "sync"
		} else if subject(failed.ID) == "fs" {
			key = failed.ID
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
		failed := failure{Probe: probe, run: run}
		if i := slices.IndexFunc(probe.Steps, func(step results.Step) bool { return step.Expected != "" }); i >= 0 {
			failed.wrong = probe.Steps[i]
		}
		if probe.Level == results.Standard {
			standard = append(standard, failed)
		} else {
			core = append(core, failed)
		}
	}
	for _, benchmark := range run.Benchmarks {
		if benchmark.Status == results.Fail {
			summary := detailed("on "+benchmark.Host, benchmark.Summary)
			core = append(core, failure{Probe: results.Probe{ID: benchmark.ID, Level: results.Core, Summary: summary}, run: run})
		}
	}
	return append(core, standard...)
}

func finding(group []failure) Finding {
	first := group[0]
	found := Finding{Level: first.Level}
	var apis []string
	for _, failed := range group {
		found.Probes = distinct.Append(found.Probes, failed.ID)
		if behaviour(failed.ID) == behaviour(first.ID) {
			apis = distinct.Append(apis, subject(failed.ID))
		}
	}
	found.Summary = detailed(shortList(found.Probes)+" failed", first.Summary)
	if first.grantedTwice() && first.run.CrossHost {
		found.Summary = prose.List(apis) + " locks stay on the host that took them: both hosts held the same lock"
	}
	var known bool
	if found.Cause, found.Fix, known = explain(first); !known {
		entry, _ := probes.Find(first.ID)
		found.Cause = "no known cause fits this mount's type and options"
		if entry.Causes != "" {
			found.Cause += ". Elsewhere: " + entry.Causes
		}
		found.Fix = cmp.Or(entry.Advice, "send the transcript to the storage's vendor")
	}
	if first.OddHost != "" {
		found.Cause = strings.TrimSuffix(found.Cause, ".") + ". " + oddHost(first.run, first.OddHost)
	}
	found.Again = again(first.run, first.ID)
	return found
}

// grantedTwice reports whether the transcript shows a second exclusive lock being granted.
func (f failure) grantedTwice() bool {
	return behaviour(f.ID) == "exclusive" && f.wrong.Result == "ok" && strings.Contains(f.wrong.Expected, "EAGAIN")
}

// oddHost names the host that took part in every failure, and what it alone has.
func oddHost(run *results.Run, name string) string {
	var own, others []string
	for _, host := range run.Hosts {
		facts := slices.DeleteFunc(append([]string{"Linux " + host.Kernel, host.FSType, fmt.Sprintf("uid %d", host.UID)}, host.Options...),
			func(fact string) bool { return strings.HasPrefix(fact, "clientaddr=") })
		if host.Name == name {
			own = facts
		} else {
			others = append(others, facts...)
		}
	}
	own = slices.DeleteFunc(own, func(fact string) bool { return slices.Contains(others, fact) })
	if len(own) == 0 {
		return fmt.Sprintf("Every failure involved %s, so look at that host first", name)
	}
	return fmt.Sprintf("Every failure involved %s, which alone has %s", name, prose.List(own))
}
