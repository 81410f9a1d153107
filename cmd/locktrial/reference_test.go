package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheREADMEHasTheMatrixOfTheReferenceRuns(t *testing.T) {
	runs, _ := filepath.Glob("../../results/reference/*.json")
	report, err := exec.CommandContext(t.Context(), "locktrial", append([]string{"report", "--format", "markdown"}, runs...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	matrix, _, _ := strings.Cut(string(report), "\n## Applications")
	if readme, _ := os.ReadFile("../../README.md"); !strings.Contains(string(readme), matrix) {
		t.Errorf("the README should have this, which make reference writes:\n%s", matrix)
	}
}
