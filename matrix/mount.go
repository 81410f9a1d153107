package matrix

import (
	"slices"
	"strings"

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
