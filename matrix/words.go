package matrix

import (
	"strings"

	"locktrial/internal/ui"
)

// shortList is ui.List for what may be dozens of ids.
func shortList(items []string) string {
	const shown = 4
	if len(items) <= shown+1 {
		return ui.List(items)
	}
	return ui.Some(items, shown)
}

func detailed(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + strings.TrimSuffix(detail, ".")
}
