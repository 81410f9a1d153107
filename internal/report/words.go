package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/internal/plain"
	"locktrial/results"
)

// unique drops repeats, and keeps the order.
func unique(values []string) []string {
	seen := map[string]bool{}
	var kept []string
	for _, value := range values {
		if !seen[value] {
			seen[value] = true
			kept = append(kept, value)
		}
	}
	return kept
}

// some lists names, and counts those beyond the limit.
func some(names []string, limit int) string {
	if len(names) <= limit+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func counted[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// groups gathers names under what they have in common, so that it is said once.
type groups struct {
	keys  []string
	names map[string][]string
}

func (g *groups) add(key, name string) {
	if g.names == nil {
		g.names = map[string][]string{}
	}
	if g.names[key] == nil {
		g.keys = append(g.keys, key)
	}
	if !slices.Contains(g.names[key], name) {
		g.names[key] = append(g.names[key], name)
	}
}

// lines gives "names: key" for each group.
func (g *groups) lines(limit int) []string {
	var lines []string
	for _, key := range g.keys {
		lines = append(lines, joined(": ", some(g.names[key], limit), key))
	}
	return lines
}

// duration prints a figure that may be absent.
func duration(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return plain.Duration(d)
}

func rate(perSecond float64) string {
	if perSecond < 100 {
		return strconv.FormatFloat(perSecond, 'g', 3, 64)
	}
	return strconv.FormatFloat(perSecond, 'f', 0, 64)
}

// measures prints a probe's figures by the unit at the end of their names.
func measures(probe results.Probe) string {
	var parts []string
	for _, measure := range slices.Sorted(maps.Keys(probe.Measures)) {
		name, value := strings.ReplaceAll(string(measure), "_", " "), probe.Measures[measure]
		if stem, ok := strings.CutSuffix(name, " ns"); ok {
			parts = append(parts, stem+" "+plain.Duration(time.Duration(value)))
		} else if stem, ok := strings.CutSuffix(name, " bytes"); ok {
			parts = append(parts, stem+" "+counted(value, "byte"))
		} else {
			parts = append(parts, fmt.Sprintf("%s %d", name, value))
		}
	}
	return strings.Join(parts, ", ")
}
