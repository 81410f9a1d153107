package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Basis says what the answer rests on besides the evidence. Whoever signs it must know all of this.
func (a Answer) Basis() (basis []hostinfo.Setting) {
	add := func(name, text string) { basis = append(basis, hostinfo.Setting{Name: name, Value: text}) }
	if len(a.Demands) > 0 {
		add("limits", cmp.Or(strings.Join(LimitsInWords(a.Demands.rules()...), "; "), "none"))
	}
	if SlowestTakeover(a.Run, a.DependsOn) > 0 {
		add("timeout", "the takeover waited for "+cmp.Or(Timeout(a.Run), "a timeout that is not known")+
			". A longer one in production makes the takeover longer")
	}
	for _, r := range where(a.reasons, ofKind(assumed)) {
		add("assumed", "a "+faultInWords(r.fault)+" does no harm. It was not rehearsed (--assume)")
	}
	basis = append(basis, fenceBasis(a.Run)...)
	if a.onlyDeclaresFencing() {
		add("declared", "something outside the storage stops the old master before the standby starts. "+
			"That was not tested (--external-fencing)")
	}
	if a.Question.Strict && len(a.Demands) > 0 {
		add("strict", "no condition is allowed (--strict)")
	}
	if len(a.Run.Resumed) > 0 {
		add("older", ui.List(a.Run.Resumed)+": from an earlier command, of "+a.Run.Started.UTC().Format("2006-01-02 15:04 UTC")+
			" or later. A change on the server since then would not show in them (--resume)")
	}
	for _, change := range a.Changed {
		add("changed", change)
	}
	return distinct.Of(basis)
}

// LimitsInWords says what the rules limit, and who chose each limit.
func LimitsInWords(rules ...results.Rule) (limits []string) {
	for _, rule := range rules {
		add := func(what string, limit time.Duration) {
			if limit != 0 {
				text := fmt.Sprintf("%s may take %s (%s limit)", what, ui.Duration(limit), whose(rule.LimitBy))
				limits = distinct.Append(limits, text)
			}
		}
		alone := map[bool]string{true: ", without the write,"}[rule.SyncOnly]
		add("a takeover", rule.Takeover)
		add("a stall", rule.Max)
		add("the median sync"+alone, rule.P50)
		add("99 of 100 syncs"+alone, rule.P99)
	}
	return limits
}

// Notes has what the vendors of the named applications say about this storage, and where they contradict each other.
func (a Answer) Notes() (notes []string) {
	for i, demand := range a.Demands {
		notes = append(notes, notesOn(a.Run, demand.Profile)...)
		for _, other := range a.Demands[i+1:] {
			if ours := clashes(demand.NFSOptions, other.NFSOptions); len(ours) > 0 {
				notes = append(notes, fmt.Sprintf("On NFS %s wants %s, but %s wants %s: give each a mount of its own.",
					demand.Name, ui.List(ours), other.Name, ui.List(clashes(other.NFSOptions, demand.NFSOptions))))
			}
		}
	}
	return notes
}

// OwnProfileNote says that a user's profile has the name of a built-in one, or is empty.
func OwnProfileNote(profile results.Profile) string {
	if profile.File == "" || find(builtIn(), profile.Name) == nil {
		return ""
	}
	return "Judged by your own " + profile.Name + " profile, not by the built-in one."
}

// isAbout reports whether a note is about a run's filesystem. NFSv4 counts as nfs4 even where its type is nfs.
func isAbout(note results.Note, run *results.Run) bool {
	return len(note.On) == 0 || slices.ContainsFunc(run.Hosts, func(host results.Host) bool {
		if hostinfo.NFSv4(host) {
			host.FSType = "nfs4"
		}
		return slices.Contains(note.On, host.FSType)
	})
}

// notesOn returns what stands beside an application's grades on this storage.
func notesOn(run *results.Run, profile results.Profile) (notes []string) {
	for _, note := range profile.Notes {
		if isAbout(note, run) {
			notes = append(notes, note.Text)
		}
	}
	if note := OwnProfileNote(profile); note != "" {
		notes = append(notes, note)
	}
	for _, host := range where(run.Hosts, hostinfo.NFS) {
		if wanted := clashes(profile.NFSOptions, host.Options); len(wanted) > 0 {
			notes = distinct.Append(notes, fmt.Sprintf("The vendor asks for %s, but the mount has %s.",
				ui.List(wanted), ui.List(clashes(host.Options, wanted))))
		}
	}
	return notes
}

// takeoverNotes says how long the standby waited, for the takeover probes that the profile needs.
func takeoverNotes(run *results.Run, profile results.Profile) (notes []string) {
	for _, rule := range rulesOf(profile, results.AspectFailover) {
		for _, id := range needsIn(run, rule) {
			if probe, entry := run.Probe(id), probes.Find(id); has(run, id, results.Pass) && probe.Measures[results.Takeover] > 0 {
				notes = distinct.Append(notes, fmt.Sprintf("Another host got the %s lock %s after the %s.",
					entry.API, ui.Duration(time.Duration(probe.Measures[results.Takeover])), faultInWords(entry.Fault)))
			}
		}
	}
	return notes
}

// onlyDeclaresFencing reports whether the question declares a fence, and the run has neither proven one nor seen a hook fail.
func (in inquiry) onlyDeclaresFencing() bool {
	proven, _ := provenFence(in.Run)
	failed, _ := failedFence(in.Run)
	return in.Question.ExternalFencing && proven == "" && !byHook(failed)
}
