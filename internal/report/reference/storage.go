package reference

import (
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
)

// explainStorage shows one family's own facts. Those of the wider families have their own entries.
func explainStorage(p page.Page, storage matrix.Family) {
	knownBy := strings.Join(storage.On, "; or ")
	if knownBy == "" {
		knownBy = "nothing that a client shows"
	}
	p.Heading(storage.Name)
	p.Facts([]page.Fact{
		{Name: "storage", Text: storage.Title},
		{Name: "see also", Text: storage.Within},
		{Name: "known by", Text: knownBy},
		{Name: "takeover", Text: takeoverInWords(storage.Takeover)},
		{Name: "fencing", Text: strings.Join(storage.Recipes, ", ")},
	})
	var facts []page.Item
	add := func(kind string, fact matrix.Fact, fix string) {
		text := kind + ": " + strings.ReplaceAll(strings.TrimSuffix(fact.Text, "."), "{hosts}", "some hosts") + "."
		detail := "(" + fact.InWords() + ")"
		if fix != "" {
			detail = "Fix: " + strings.ReplaceAll(fix, "{hosts}", "those hosts") + ". " + detail
		}
		facts = append(facts, page.Item{Text: text, Detail: detail})
	}
	for _, setting := range storage.Settings {
		if len(setting.Breaks) > 0 {
			add("Breaks "+ui.List(setting.Breaks)+" locks", setting.Fact, setting.Fix)
		} else {
			add("Warning", setting.Fact, setting.Fix)
		}
	}
	for _, note := range storage.Notes {
		add("Note", note, "")
	}
	for _, unseen := range storage.Unseen {
		add("No client can see", unseen, "")
	}
	for _, cause := range storage.Causes {
		add("If "+behaviours(cause.Probes)+" fails", cause.Fact, cause.Fix)
	}
	p.Gap()
	p.List(facts)
}

// behaviours shortens the patterns of some probes' ids.
func behaviours(patterns []string) string {
	if slices.Contains(patterns, "*.*") {
		return "a probe"
	}
	var names []string
	for _, pattern := range patterns {
		names = distinct.Append(names, strings.TrimPrefix(pattern, "*."))
	}
	return strings.Join(names, " or ")
}

func takeoverInWords(takeover matrix.Takeover) string {
	if takeover.Then == "" {
		return ""
	}
	parts := []string{takeover.Then}
	if takeover.Setting != "" {
		parts = append(parts, "Set by "+strings.TrimSuffix(takeover.Setting, ","))
	}
	if takeover.Default > 0 {
		parts = append(parts, "Default "+ui.Duration(takeover.Default))
	}
	if takeover.Least > 0 {
		parts = append(parts, "Least "+ui.Duration(takeover.Least))
	}
	return strings.Join(parts, ". ") + " (" + takeover.InWords() + ")"
}

func storageRows() (rows [][]string) {
	for _, storage := range matrix.Families() {
		rows = append(rows, []string{storage.Name, storage.Title})
	}
	return rows
}
