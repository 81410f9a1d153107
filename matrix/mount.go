package matrix

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/results"
)

// hostTest picks hosts by their facts.
type hostTest func(results.Host) bool

func (test hostTest) and(other hostTest) hostTest {
	return func(host results.Host) bool { return test(host) && other(host) }
}

// hostTerm returns the test that a term of a family's on stands for, or nil.
func hostTerm(name string, values []string) func(results.Host) bool {
	if values == nil {
		return map[string]hostTest{
			"local":               hostinfo.Local,
			"root":                func(host results.Host) bool { return host.UID == 0 },
			"recovers-lost-locks": func(host results.Host) bool { return host.RecoverLostLocks },
			"other-owner": func(host results.Host) bool {
				uid, _ := host.Option("uid")
				return cmp.Or(uid, "0") != strconv.Itoa(host.UID)
			},
		}[name]
	}
	fits := func(text string) bool { return matchesAny(values, text) }
	if release, sound := hostinfo.Release(values[0]); name == "kernel-before" && sound {
		return func(host results.Host) bool { return hostinfo.KernelBefore(host, release) }
	}
	return map[string]hostTest{
		"type":   func(host results.Host) bool { return fits(host.FSType) },
		"source": func(host results.Host) bool { return fits(host.Source) },
		"option": func(host results.Host) bool { return slices.ContainsFunc(host.Options, fits) },
	}[name]
}

// matchesAny reports whether a text fits one of the patterns, in which * stands for anything, slashes too.
func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
		return matched
	})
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
	return where(ours, func(our string) bool {
		return slices.ContainsFunc(theirs, func(their string) bool { return contrary(our, their) })
	})
}
