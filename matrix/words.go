package matrix

import (
	"fmt"
	"slices"
	"strings"
)

// list writes "a", "a and b" or "a, b and c".
func list[S ~string](items []S) string {
	var text strings.Builder
	for i, item := range items {
		if i > 0 && i == len(items)-1 {
			text.WriteString(" and ")
		} else if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(string(item))
	}
	return text.String()
}

// shortList is list for what may be dozens of ids.
func shortList(items []string) string {
	const shown = 4
	if len(items) <= shown+1 {
		return list(items)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func detailed(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + strings.TrimSuffix(detail, ".")
}

func appendNew[T comparable](items []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
