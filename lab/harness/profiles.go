//go:build lab

package harness

import (
	"path/filepath"
	"testing"

	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/results"
)

// ExpectSameLockingVerdicts holds the profile in a file against a built-in one, on each saved run in a directory.
func ExpectSameLockingVerdicts(t *testing.T, directory, file, builtIn string) {
	t.Helper()
	profiles, err := matrix.ReadProfiles(file)
	runs, _ := filepath.Glob(filepath.Join(directory, "*.json"))
	if err != nil || len(runs) == 0 {
		t.Fatal(err, runs)
	}
	for _, path := range runs {
		run, err := report.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		verdicts := matrix.Ask(run, results.Question{Profiles: profiles}).Verdicts()
		learnt := verdicts[len(verdicts)-1]
		for _, verdict := range verdicts {
			if verdict.Application == builtIn && verdict.Locking != learnt.Locking {
				t.Errorf("on %s, %s is %s and the learnt profile %s:\n%+v\n%+v", run.Label, builtIn, verdict.Locking, learnt.Locking, verdict.Reasons, learnt.Reasons)
			}
		}
	}
}
