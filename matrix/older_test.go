package matrix

import (
	"os"
	"slices"
	"strings"
	"testing"

	"locktrial/probes"
	"locktrial/results"
)

func firstEdition(t *testing.T) *results.Run {
	t.Helper()
	data, err := os.ReadFile("../results/testdata/first-catalogue-smb3.json")
	if err != nil {
		t.Fatal(err)
	}
	run, err := results.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// Otherwise every saved run would seem to have left a new probe out.
func TestEachProbeThatTheFirstReleaseLackedIsMarked(t *testing.T) {
	run := firstEdition(t)
	for _, entry := range probes.All() {
		if byDefault := entry.Kind != probes.Fault && entry.Kind != probes.Benchmark && !entry.Thorough; byDefault && (entry.Since == 1) != inRun(run, entry.ID) {
			t.Errorf("%s is marked as of edition %d: see probes/editions.go", entry.ID, entry.Since)
		}
	}
}

func TestARunOfTheFirstEditionIsJudgedOnWhatItHas(t *testing.T) {
	old := flawless(rehearsing(), func(run *results.Run) {
		run.Probes = slices.DeleteFunc(run.Probes, func(p results.Probe) bool { entry := probes.Find(p.ID); return entry.Since > 1 })
	})
	if got := ask(t, old, ""); got.Headline != "PASS" || !strings.Contains(strings.Join(got.Strength, ""), "had no races") {
		t.Errorf("got %+v", got)
	}
	if got := ask(t, old, "activemq:locking"); got.Headline != Undecided || !strings.Contains(said(got), "fcntl.race-held") {
		t.Errorf("without the races: %+v", got.Result)
	}
	if old.Catalogue = probes.Edition; ask(t, old, "").Status != results.Inconclusive {
		t.Error("a run of this edition passed without its races")
	}
	// SMB renames a locked file, and refuses to rename its directory.
	smb := Derive(firstEdition(t))
	if smb.Probe("ofd.survives-rename").Status != results.Pass || smb.Probe("fs.rename-while-open").Status != results.Fail || smb.Probe("fs.stable-creation-time").Status != results.Pass {
		t.Errorf("got %+v", smb.Probes)
	}
}

func TestAPassStatesTheStrengthOfItsWeakestAPI(t *testing.T) {
	run := flawless(func(run *results.Run) {
		for _, api := range []string{"flock", "fcntl", "lockf", "ofd"} {
			run.Probe(api + ".race-held").Measures[results.Trials] = 90_000
		}
		run.Probe("lockf.race-held").Measures[results.Trials] = 41_500
	})
	mustContain(t, strings.Join(ask(t, run, "").Strength, ""), "no wrong grant in 41,000 contended tries: under 1 in 13,000, at 95% confidence")
}

func TestALostRaceFailsThoseWhoRelyOnItsLock(t *testing.T) {
	for _, verdict := range ask(t, flawless(failing("flock.race-hand-over")), "").Verdicts() {
		if want, named := map[string]results.Grade{"flock-cron": results.GradeFail, "sqlite": results.GradePass}[verdict.Application]; named && verdict.Locking != want {
			t.Errorf("%s is %s", verdict.Application, verdict.Locking)
		}
	}
}

func TestAFenceThatWasNotTriedWithANewFileIsOpen(t *testing.T) {
	old := flawless(func(run *results.Run) { delete(run.Probe("fs.fenced-after-partition").Measures, results.NewFileTries) })
	if got := ask(t, old, "activemq"); got.Headline != Undecided || !strings.Contains(said(got), "from writing? Not known") {
		t.Error(said(got))
	}
	if got := ask(t, old, ""); got.Headline != "PASS" || got.Run.Probe("fs.fenced-after-partition").Status != results.Pass {
		t.Errorf("it did not keep its status: %v", got.Result)
	}
}
