// Package reference describes the probes, benchmarks and profiles, from their declarations:
// for list, for explain, and as docs/probes.md.
package reference

import (
	"fmt"
	"slices"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/probes"
	"locktrial/results"
)

// family is the entries of one declaration: a behaviour with each of its APIs, or a single entry.
type family []probes.Entry

func families(kind probes.Kind) []family {
	var all []family
	for _, entry := range probes.All() {
		if entry.Kind != kind {
			continue
		}
		if last := len(all) - 1; last >= 0 && all[last].name() == (family{entry}).name() {
			all[last] = append(all[last], entry)
		} else {
			all = append(all, family{entry})
		}
	}
	return all
}

// name is API.BEHAVIOUR for a lock probe, and otherwise the id.
func (f family) name() string {
	if f[0].API == "" {
		return f[0].ID
	}
	return "API." + f[0].Behaviour
}

func (f family) ids() []string {
	ids := make([]string, len(f))
	for i, entry := range f {
		ids[i] = entry.ID
	}
	return ids
}

// when says what it takes for the family to run, or "" if every run has it.
func (f family) when() string {
	switch entry := f[0]; {
	case entry.Fault != "":
		return "--fault " + string(entry.Fault)
	case entry.Thorough:
		return "--thorough"
	case entry.Kind == probes.Benchmark && !entry.Quick:
		return "--bench full"
	}
	return ""
}

type section struct {
	kind         probes.Kind
	topic, title string
}

func sections() []section {
	return []section{
		{probes.Lock, "probes", "Lock probes"},
		{probes.Filesystem, "probes", "Filesystem probes"},
		{probes.Fault, "probes", "Fault probes"},
		{probes.Soak, "probes", "Soak probes"},
		{probes.Benchmark, "benchmarks", "Benchmarks"},
	}
}

// List shows the topics, each of probes, benchmarks, profiles and storage, or all of them if none is named.
// Every id has a line of its own, for grep.
func List(p page.Page, profiles []results.Profile, topics []string) error {
	known := []string{"probes", "benchmarks", "profiles", "storage"}
	for _, topic := range topics {
		if !slices.Contains(known, topic) {
			return ui.WithHint(fmt.Errorf("cannot list %q", topic),
				fmt.Sprintf("did you mean %s? locktrial explain ID describes one id", ui.Nearest(topic, known)))
		}
	}
	if len(topics) == 0 {
		topics = known
	}
	for _, section := range sections() {
		if !slices.Contains(topics, section.topic) {
			continue
		}
		var rows [][]string
		for _, family := range families(section.kind) {
			claim := family[0].Claim
			if when := family.when(); when != "" {
				claim += " (" + when + ")"
			}
			for _, entry := range family {
				rows = append(rows, slices.DeleteFunc([]string{entry.ID, string(entry.Level), claim}, func(text string) bool { return text == "" }))
			}
		}
		p.Heading(section.title)
		p.Code(page.Align(rows))
	}
	if slices.Contains(topics, "profiles") {
		var rows [][]string
		for _, profile := range profiles {
			rows = append(rows, []string{profile.Name, coverage(profile)})
		}
		p.Heading("Application profiles")
		p.Code(page.Align(rows))
	}
	if slices.Contains(topics, "storage") {
		p.Heading("Families of storage")
		p.Code(page.Align(storageRows()))
	}
	return nil
}

func coverage(profile results.Profile) string {
	if profile.Versions == "" {
		return profile.Product
	}
	return profile.Product + "; " + profile.Versions
}
