package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/results"
)

const referenceRuns = "../../results/reference/*.json"

// expectGeneratedPart is expectGenerated for the part of a page that stands between two comments.
func expectGeneratedPart(t *testing.T, path, part string) {
	t.Helper()
	const begin, end = "<!-- written by make generate -->\n", "<!-- end -->\n"
	page, err := os.ReadFile(path)
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, marked := strings.Cut(rest, end)
	if !marked {
		t.Fatalf("%s lacks its marks: %v", path, err)
	}
	expectGenerated(t, path, before+begin+part+end+after)
}

func TestTheREADMEsMatrixIsFresh(t *testing.T) {
	runs, _ := filepath.Glob(referenceRuns)
	report, err := exec.CommandContext(t.Context(), "locktrial", append([]string{"report", "--format", "markdown"}, runs...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	table, _, _ := strings.Cut(string(report), "\n\n")
	expectGeneratedPart(t, "../../README.md", table+"\n")
}

func TestTheTableOfApplicationsIsFresh(t *testing.T) {
	paths, _ := filepath.Glob(referenceRuns)
	var runs []*results.Run
	for _, path := range paths {
		run, err := report.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	headlines := []string{matrix.Go, matrix.GoOnConditions, "GO with fencing", matrix.Undecided}
	table := "| application | " + strings.Join(headlines, " | ") + " |\n|---|---|---|---|---|\n"
	for _, profile := range matrix.Profiles() {
		storage := map[string][]string{}
		for _, run := range runs {
			question := results.Question{For: []string{profile.Name}}
			headline := matrix.Ask(run, question).Headline
			if question.ExternalFencing = true; headline == matrix.NoGo && matrix.Ask(run, question).Status == results.Pass {
				headline = "GO with fencing"
			}
			storage[headline] = append(storage[headline], run.Label)
		}
		table += "| " + profile.Name
		for _, headline := range headlines {
			table += " | " + cmp.Or(strings.Join(storage[headline], ", "), "-")
		}
		table += " |\n"
	}
	expectGeneratedPart(t, "../../docs/applications.md", table)
}
