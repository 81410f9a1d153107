package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/internal/report"
)

func TestAFleetNamesWhatHasGotWorse(t *testing.T) {
	broken, _ := filepath.Glob("../../results/reference/*-nfs3-nolock.json")
	now, err := report.Load(broken[0])
	if err != nil {
		t.Fatal(err)
	}
	worse := regressionsSince([]string{"../../results/reference/01-nfs3.json", "gone.json"}, now)
	if !slices.ContainsFunc(worse, func(line string) bool { return strings.HasPrefix(line, "fcntl.exclusive:") }) {
		t.Errorf("the regressions are %q", worse)
	}
}
