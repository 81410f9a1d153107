package ui

import (
	"fmt"
	"strings"
)

// List writes "a", "a and b" or "a, b and c".
func List[S ~string](items []S) string {
	if last := len(items) - 1; last > 0 {
		return Join(items[:last]) + " and " + string(items[last])
	}
	return Join(items)
}

// Join writes "a, b, c".
func Join[S ~string](items []S) string { return strings.Join(Strings(items), ", ") }

// Some writes "a, b and 3 more". It lists one name too many rather than write "and 1 more".
func Some(names []string, limit int) string {
	if len(names) <= limit+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Count writes "1 probe" or "2 probes".
func Count[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Thousands writes 41000 as "41,000".
func Thousands(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Thousands(n/1000), n%1000)
}

// Strings returns the items as plain strings.
func Strings[S ~string](items []S) (texts []string) {
	for _, item := range items {
		texts = append(texts, string(item))
	}
	return texts
}
