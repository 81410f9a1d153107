// Package distinct keeps lists free of repeats, in the order in which their items first came.
package distinct

import "slices"

// Append adds the items that the list lacks.
func Append[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Of returns the items without their repeats. The list may come from a file, and be long.
func Of[T comparable](items []T) (kept []T) {
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}
