package runner

import (
	"fmt"
	"path"
	"slices"

	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Bench is the value of --bench.
type Bench string

// The sets of benchmarks.
const (
	Quick Bench = "quick"
	Full  Bench = "full"
	Off   Bench = "off"
)

// Selection is what the user asked for.
type Selection struct {
	// Only and Skip hold globs.
	Only, Skip []string
	// Needed holds the ids that --for needs. Like Only, it replaces the default set.
	Needed   []string
	Thorough bool
	Bench    Bench
	Faults   []results.FaultKind
}

// Entries returns the chosen part of the catalogue, with what it depends on, skipped or not.
func (c Selection) Entries() ([]probes.Entry, error) {
	chosen := map[string]bool{}
	for _, id := range c.Needed {
		chosen[id] = true
	}
	for _, glob := range c.Only {
		named, err := c.named(glob)
		if err != nil {
			return nil, err
		}
		for _, entry := range named {
			chosen[entry.ID] = true
		}
	}
	all := probes.All()
	for _, entry := range all {
		chosen[entry.ID] = chosen[entry.ID] || c.byDefault(entry)
	}
	for _, glob := range c.Skip {
		skipped, err := match("--skip", glob)
		if err != nil {
			return nil, err
		}
		for _, entry := range skipped {
			chosen[entry.ID] = false
		}
	}
	// A fault brings all its probes, whatever is skipped. They come from one history, and to leave one
	// out would only hide what was seen.
	for _, entry := range all {
		chosen[entry.ID] = chosen[entry.ID] && (entry.Kind != probes.Benchmark || c.Bench != Off) || entry.Kind == probes.Fault && slices.Contains(c.Faults, entry.Fault)
	}
	for _, entry := range all {
		for _, id := range entry.Needs {
			chosen[id] = chosen[id] || chosen[entry.ID]
		}
		// Every rehearsal holds whichever of these locks work.
		if entry.Kind == probes.Fault && chosen[entry.ID] {
			for _, api := range fault.APIs() {
				chosen[probes.ID(api, probes.Exclusive)] = true
			}
		}
	}
	return slices.DeleteFunc(all, func(entry probes.Entry) bool { return !chosen[entry.ID] }), nil
}

func (c Selection) byDefault(entry probes.Entry) bool {
	switch {
	case len(c.Only) > 0 || entry.Kind == probes.Fault || entry.Kind == probes.Soak:
		return false
	case entry.Kind == probes.Benchmark:
		return c.Bench == Full || entry.Quick && c.Needed == nil
	}
	return c.Needed == nil && (c.Thorough || !entry.Thorough)
}

// named returns what a glob of --only stands for. A wide one leaves out what takes minutes.
func (c Selection) named(glob string) ([]probes.Entry, error) {
	matched, err := match("--only", glob)
	if err != nil {
		return nil, err
	}
	first := matched[0]
	matched = slices.DeleteFunc(matched, func(entry probes.Entry) bool {
		return entry.Kind == probes.Fault && !slices.Contains(c.Faults, entry.Fault) || entry.Kind == probes.Soak
	})
	if len(matched) == 0 && first.Kind == probes.Soak {
		return nil, ui.WithHint(fmt.Errorf("%s cannot be chosen", first.ID), "locktrial soak always runs it")
	} else if len(matched) == 0 {
		return nil, ui.WithHint(fmt.Errorf("%s runs only in a fault", first.ID), "add --fault "+string(first.Fault))
	}
	if brief := slices.DeleteFunc(slices.Clone(matched), func(entry probes.Entry) bool { return entry.Thorough }); !c.Thorough && len(brief) > 0 {
		return brief, nil
	}
	return matched, nil
}

func match(flag, glob string) ([]probes.Entry, error) {
	var matched []probes.Entry
	for _, entry := range probes.All() {
		if matches, err := path.Match(glob, entry.ID); err != nil {
			return nil, fmt.Errorf("%s %q: %w", flag, glob, err)
		} else if matches {
			matched = append(matched, entry)
		}
	}
	if len(matched) == 0 {
		return nil, ui.WithHint(fmt.Errorf("%s %q matches no probe or benchmark", flag, glob), probes.Suggest(glob))
	}
	return matched, nil
}
