package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// Explain describes a probe, a benchmark, a profile or a family of storage. A behaviour with no API, as a report's
// row has it, stands for all its APIs.
func Explain(p page.Page, profiles []results.Profile, name string) error {
	names := []string{Fencing}
	for _, profile := range profiles {
		if names = append(names, profile.Name); profile.Name == name {
			explainProfile(p, profile)
			return nil
		}
	}
	for _, storage := range matrix.Families() {
		if names = append(names, storage.Name); storage.Name == name {
			explainStorage(p, storage)
			return nil
		}
	}
	found := false
	for _, section := range sections() {
		for _, whole := range families(section.kind) {
			behaviour := whole[0].Behaviour
			names = append(append(names, whole.ids()...), behaviour)
			if i := slices.Index(whole.ids(), name); i >= 0 {
				whole[i:i+1].explain(p, profiles, name)
				return nil
			}
			if name == behaviour || name == whole.name() {
				whole.explain(p, profiles, whole.name())
				found = true
			}
		}
	}
	if found {
		return nil
	}
	return ui.WithHint(fmt.Errorf("no probe, benchmark, profile or storage is called %q", name),
		fmt.Sprintf("did you mean %s? locktrial list shows them all", ui.Nearest(name, names)))
}

func (f family) explain(p page.Page, profiles []results.Profile, title string) {
	entry := f[0]
	claim, ids := "claim", ""
	if entry.Kind == probes.Benchmark {
		claim = "pattern"
	}
	if title != entry.ID {
		ids = strings.Join(f.ids(), ", ")
	}
	var needs []string
	for _, each := range f {
		needs = append(needs, each.Needs...)
	}
	slices.Sort(needs)
	p.Heading(title)
	p.Facts([]page.Fact{
		{Name: "ids", Text: ids},
		{Name: claim, Text: entry.Claim},
		{Name: "level", Text: levelMeaning(entry.Level)},
		{Name: "runs with", Text: f.when()},
		{Name: "needs", Text: strings.Join(slices.Compact(needs), ", ")},
		{Name: "calls", Text: entry.Calls},
		{Name: "matters to", Text: entry.Matters},
		{Name: "profiles", Text: strings.Join(f.namedBy(profiles), ", ")},
		{Name: "causes", Text: entry.Causes},
		{Name: "what to do", Text: entry.Advice},
	})
}

func levelMeaning(level results.Level) string {
	return map[results.Level]string{
		results.Core:     "core: if it fails, the storage is unsafe",
		results.Standard: "standard: if it fails, some programs break",
		results.Trait:    "trait: either answer is legal",
	}[level]
}

func (f family) namedBy(profiles []results.Profile) []string {
	var names []string
	ours := func(id string) bool { return slices.Contains(f.ids(), id) }
	for _, profile := range profiles {
		if slices.ContainsFunc(profile.Rules, func(rule results.Rule) bool { return slices.ContainsFunc(rule.Needs, ours) }) {
			names = append(names, profile.Name)
		}
	}
	return names
}

func explainProfile(p page.Page, profile results.Profile) {
	facts := []page.Fact{
		{Name: "covers", Text: coverage(profile)},
		{Name: "file", Text: profile.File},
		{Name: "NFS options", Text: strings.Join(profile.NFSOptions, ",")},
		{Name: "rehearse one of", Text: ui.Join(profile.RehearseOneOf)},
	}
	if apis := matrix.LockAPIs(profile); len(apis) > 0 {
		facts = append(facts, page.Fact{Name: "also needs", Text: "that no probe of " + ui.List(apis) + " locks shows two holders"})
	}
	facts = append(facts, page.Fact{Name: "note", Text: matrix.OwnProfileNote(profile)})
	for _, note := range profile.Notes {
		if len(note.On) > 0 {
			note.Text = fmt.Sprintf("On %s: %s", strings.Join(note.On, ", "), note.Text)
		}
		facts = append(facts, page.Fact{Name: "note", Text: note.Text})
	}
	p.Heading(profile.Name)
	p.Facts(facts)
	for _, rule := range profile.Rules {
		needs, otherwise := strings.Join(rule.Needs, ", "), "otherwise"
		if rule.Optional {
			needs += ", if it was run"
		}
		if len(rule.Needs) == 0 {
			otherwise = "always"
		}
		grade := "fail"
		if rule.Condition != "" {
			grade = "conditional: " + rule.Condition
		} else if rule.Open != "" {
			grade = "untested: " + rule.Open
		}
		p.Heading(fmt.Sprintf("%s.%s", rule.Aspect, rule.Name))
		p.Facts([]page.Fact{
			{Name: "why", Text: rule.Why},
			{Name: "needs", Text: needs},
			{Name: "limit", Text: strings.Join(matrix.LimitsInWords(rule), "; ")},
			{Name: otherwise, Text: grade},
			{Name: "source", Text: cmp.Or(rule.Source, "none given") + " (" + checkMeaning(rule.Checked) + ")"},
		})
	}
}

func checkMeaning(check results.Check) string {
	return map[results.Check]string{
		results.CheckedRun:    "checked against the real program on two hosts",
		results.CheckedTraced: "the real program's calls were traced on one host",
		results.CheckedRead:   "only read",
	}[check]
}
