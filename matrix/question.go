package matrix

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Override is the parts of a question that flags give. What they leave empty or nil stays as the run saved it.
type Override struct {
	Given                                    results.Question
	Strict, AllowSameKernel, ExternalFencing *bool
}

// Apply returns the saved question with the parts that were given.
func (o Override) Apply(q results.Question) results.Question {
	if len(o.Given.For) > 0 {
		q.For = o.Given.For
	}
	if len(o.Given.Assumed) > 0 {
		q.Assumed = o.Given.Assumed
	}
	if o.Given.AcceptFile != "" {
		q.AcceptFile, q.Accepted = o.Given.AcceptFile, o.Given.Accepted
	}
	q.Profiles = replacing(q.Profiles, o.Given.Profiles...)
	q.Limits = eachLimit(o.Given.Limits, q.Limits, func(given, saved time.Duration) time.Duration {
		return cmp.Or(given, saved)
	})
	q.Strict = *cmp.Or(o.Strict, &q.Strict)
	q.AllowSameKernel = *cmp.Or(o.AllowSameKernel, &q.AllowSameKernel)
	q.ExternalFencing = *cmp.Or(o.ExternalFencing, &q.ExternalFencing)
	return q
}

// Ask answers a run's own question, with the parts that were given.
func (o Override) Ask(run *results.Run) Answer { return Ask(run, o.Apply(run.Settings.Question)) }

// Check returns an error if the applications or the limits that were given make sense with none of the questions.
func (o Override) Check(saved ...results.Question) (err error) {
	for _, question := range saved {
		question = o.Apply(question)
		if err = cmp.Or(checkApplications(o.Given.For, question), checkLimits(o.Given.Limits, question)); err == nil {
			break
		}
	}
	return err
}

// JoinQuestions returns the question for merged runs. It asks all that either asks, and allows what both allow.
func JoinQuestions(a, b results.Question) results.Question {
	a.Profiles = joinProfiles(a, b)
	a.For = distinct.Of(slices.Concat(a.For, b.For))
	a.Limits = eachLimit(a.Limits, b.Limits, func(x, y time.Duration) time.Duration {
		return cmp.Or(min(x, y), x, y)
	})
	a.Assumed = where(a.Assumed, among(b.Assumed))
	if a.Accepted = where(a.Accepted, among(b.Accepted)); len(a.Accepted) == 0 {
		a.AcceptFile = ""
	}
	a.Strict = a.Strict || b.Strict
	a.AllowSameKernel = a.AllowSameKernel && b.AllowSameKernel
	a.ExternalFencing = a.ExternalFencing && b.ExternalFencing
	return a
}

// joinProfiles gives each profile from a file the rules that either question has under its name. Those of a
// built-in profile count too, if one question named it and only the other replaced it.
func joinProfiles(a, b results.Question) []results.Profile {
	joined := replacing(a.Profiles, b.Profiles...)
	for _, q := range []results.Question{a, b} {
		q.Limits = results.Limits{} // they would come back as rules
		others := slices.Clone(q.Profiles)
		for _, demand := range DemandsOf(q) {
			others = append(others, demand.Profile)
		}
		for _, other := range others {
			if own := find(joined, other.Name); own != nil {
				own.Rules = slices.Concat(own.Rules, where(other.Rules, not(among(own.Rules))))
				own.Failures = slices.Concat(own.Failures, where(other.Failures, not(among(own.Failures))))
				own.TakesNoLock = own.TakesNoLock || other.TakesNoLock
			}
		}
	}
	return joined
}

func among[T any](list []T) func(T) bool {
	return func(one T) bool {
		return slices.ContainsFunc(list, func(other T) bool { return reflect.DeepEqual(one, other) })
	}
}

func not[T any](holds func(T) bool) func(T) bool { return func(one T) bool { return !holds(one) } }

func eachLimit(a, b results.Limits, pick func(a, b time.Duration) time.Duration) results.Limits {
	return results.Limits{
		Takeover: pick(a.Takeover, b.Takeover), Stall: pick(a.Stall, b.Stall),
		SyncP50: pick(a.SyncP50, b.SyncP50), SyncP99: pick(a.SyncP99, b.SyncP99),
	}
}

// flag is one part of a question, as a command line gives it. A switch that is on has one empty value.
type flag struct {
	name   string
	values []string
}

func flagsOf(q results.Question) []flag {
	var files []string
	for _, profile := range q.Profiles {
		files = append(files, cmp.Or(profile.File, profile.Name+".toml"))
	}
	flags := []flag{{"--profile-file", files}, {"--for", q.For}, {"--assume", ui.Strings(q.Assumed)}}
	add := func(name string, set bool, value string) {
		if flags = append(flags, flag{name: name}); set {
			flags[len(flags)-1].values = []string{value}
		}
	}
	add("--max-takeover", q.Limits.Takeover > 0, q.Limits.Takeover.String())
	add("--max-stall", q.Limits.Stall > 0, q.Limits.Stall.String())
	add("--max-sync-p50", q.Limits.SyncP50 > 0, q.Limits.SyncP50.String())
	add("--max-sync-p99", q.Limits.SyncP99 > 0, q.Limits.SyncP99.String())
	add("--accept", q.AcceptFile != "", q.AcceptFile)
	add("--strict", q.Strict, "")
	add("--allow-same-kernel", q.AllowSameKernel, "")
	add("--external-fencing", q.ExternalFencing, "")
	return flags
}

// changes says how a question differs from the one that the run saved.
func changes(saved, asked results.Question) (lines []string) {
	readAnew := map[string]bool{
		"--profile-file": !sameJSON(saved.Profiles, asked.Profiles),
		"--accept":       !sameJSON(saved.Accepted, asked.Accepted),
	}
	before := flagsOf(saved)
	for i, now := range flagsOf(asked) {
		was, given := before[i].values, strings.TrimSpace(now.name+" "+ui.List(now.values))
		switch {
		case slices.Equal(was, now.values) && readAnew[now.name]:
			lines = append(lines, given+" was read again, and differs from what the run saved")
		case slices.Equal(was, now.values):
		case len(was) == 0:
			lines = append(lines, given+" was added to the question that the run saved")
		case len(now.values) == 0:
			lines = append(lines, now.name+" was taken out of the question that the run saved")
		default:
			lines = append(lines, fmt.Sprintf("%s replaces %s, which the run saved", given, ui.List(was)))
		}
	}
	return lines
}

// sameJSON compares lists as a run file holds them, where an empty field is the same as none.
func sameJSON[T any](a, b []T) bool {
	first, _ := json.Marshal(a) // the run file's types always encode
	second, _ := json.Marshal(b)
	return len(a)+len(b) == 0 || bytes.Equal(first, second)
}
