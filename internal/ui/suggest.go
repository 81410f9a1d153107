package ui

import "github.com/xrash/smetrics"

// Nearest returns the candidate with the smallest edit distance from name, or "" if there are none.
func Nearest(name string, candidates []string) string {
	best, least := "", 0
	for _, candidate := range candidates {
		if distance := smetrics.WagnerFischer(name, candidate, 1, 1, 2); best == "" || distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
