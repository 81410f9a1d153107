package matrix

import (
	"strings"

	"locktrial/internal/prose"
)

// shortList is prose.List for what may be dozens of ids.
func shortList(items []string) string {
	const shown = 4
	if len(items) <= shown+1 {
		return prose.List(items)
	}
	return prose.Some(items, shown)
}

func detailed(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + strings.TrimSuffix(detail, ".")
}
