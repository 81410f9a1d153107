package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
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
	g.names[key] = distinct.Append(g.names[key], name)
}

// lines gives "names: key" for each group.
func (g *groups) lines(limit int) []string {
	var lines []string
	for _, key := range g.keys {
		lines = append(lines, joined(": ", ui.Some(g.names[key], limit), key))
	}
	return lines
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
			parts = append(parts, stem+" "+ui.Duration(time.Duration(value)))
		} else if stem, ok := strings.CutSuffix(name, " bytes"); ok {
			parts = append(parts, stem+" "+ui.Count(value, "byte"))
		} else {
			parts = append(parts, fmt.Sprintf("%s %d", name, value))
		}
	}
	return strings.Join(parts, ", ")
}

// named returns a fact for each text, all under one name.
func named(name string, texts []string) (facts []page.Fact) {
	for _, text := range texts {
		facts = append(facts, page.Fact{Name: name, Text: text})
	}
	return facts
}
