package matrix

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/results"
)

// hostTest picks hosts by their facts.
type hostTest func(results.Host) bool

// with narrows the test to mounts that have one of the options.
func (test hostTest) with(options ...string) hostTest {
	return func(host results.Host) bool {
		return test(host) && slices.ContainsFunc(options, func(option string) bool { return slices.Contains(host.Options, option) })
	}
}

func hostsWhere(run *results.Run, test hostTest) []string {
	var names []string
	for _, host := range run.Hosts {
		if test(host) {
			names = append(names, host.Name)
		}
	}
	return names
}

// contrary reports whether one NFS mount cannot have both options.
func contrary(a, b string) bool {
	opposites := [][2]string{{"hard", "soft"}, {"hard", "softerr"}, {"async", "sync"}, {"async", "noac"}, {"ac", "noac"}, {"cto", "nocto"}}
	nameA, valueA, _ := strings.Cut(a, "=")
	nameB, valueB, _ := strings.Cut(b, "=")
	return nameA == nameB && valueA != valueB || slices.Contains(opposites, [2]string{a, b}) || slices.Contains(opposites, [2]string{b, a})
}

// clashes returns the options of ours that are contrary to one of theirs.
func clashes(ours, theirs []string) []string {
	return slices.DeleteFunc(slices.Clone(ours), func(our string) bool {
		return !slices.ContainsFunc(theirs, func(their string) bool { return contrary(our, their) })
	})
}

// Conflicts says where two of the applications want contrary mount options.
func (p *Profiles) Conflicts(applications []string) []string {
	chosen := slices.DeleteFunc(slices.Clone(p.all), func(profile Profile) bool { return !slices.Contains(applications, profile.Name) })
	var conflicts []string
	for i, a := range chosen {
		for _, b := range chosen[i+1:] {
			if ofA := clashes(a.NFSOptions, b.NFSOptions); len(ofA) > 0 {
				conflicts = append(conflicts, fmt.Sprintf("On NFS %s wants %s, but %s wants %s: give each a mount of its own.",
					a.Name, ui.List(ofA), b.Name, ui.List(clashes(b.NFSOptions, a.NFSOptions))))
			}
		}
	}
	return conflicts
}

// NotesOn returns what stands beside the grades on this storage.
func (p *Profile) NotesOn(run *results.Run) []string {
	var notes []string
	for _, note := range p.Notes {
		if len(note.On) == 0 || slices.ContainsFunc(run.Hosts, hostinfo.OneOf(note.On...)) {
			notes = append(notes, note.Text)
		}
	}
	for _, host := range run.Hosts {
		if wanted := clashes(p.NFSOptions, host.Options); hostinfo.NFS(host) && len(wanted) > 0 {
			notes = distinct.Append(notes, fmt.Sprintf("The vendor asks for %s, but the mount has %s.", ui.List(wanted), ui.List(clashes(host.Options, wanted))))
		}
	}
	return notes
}
