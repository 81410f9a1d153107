package outcomes

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/internal/fault"
	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

var update = flag.Bool("update", false, "write the table in docs/programs.md")

const root = "../../"

// notInstallable are the profiles of programs that neither Debian, conda-forge nor Maven Central has.
var notInstallable = []string{"activemq-native-locker", "ibm-mq", "qpid", "tibco-ems", "weblogic", "websphere"}

// onlyTraced are the profiles whose programs have no trial in the lab.
var onlyTraced = []string{"maildir", "mercurial", "mpi-io", "rename-cache", "sqlite-wal"}

func load(t *testing.T) []Observed {
	t.Helper()
	saved, err := Load(root + File)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

// prediction is a profile's grade for one trial.
type prediction struct {
	grade results.Grade
	// fencing is set if the grade's condition is fencing, which most trials go without.
	fencing bool
}

func (p prediction) String() string {
	if p.fencing {
		return "needs fencing"
	}
	return string(p.grade)
}

func predict(t *testing.T, trial Trial) prediction {
	t.Helper()
	paths, _ := filepath.Glob(root + "results/reference/[0-9][0-9]-" + trial.Storage + ".json")
	if len(paths) != 1 {
		t.Fatalf("%d reference runs for %s", len(paths), trial.Storage)
	}
	run, err := report.Load(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	// The trial had one fault at most, so what the other rehearsals found must not count.
	run.Probes = slices.DeleteFunc(run.Probes, func(probe results.Probe) bool {
		entry := probes.Find(probe.ID)
		return entry.Fault != "" && entry.Fault != trial.Fault
	})
	run.Faults = slices.DeleteFunc(run.Faults, func(made results.Fault) bool { return made.Kind != trial.Fault })
	// With these, a verdict tells a need for fencing from a failure, and waits for no other fault.
	verdicts := matrix.Ask(run, results.Question{ExternalFencing: true, Assumed: fault.Kinds()}).Verdicts()
	verdict := verdicts[slices.IndexFunc(verdicts, func(v results.Verdict) bool { return v.Application == trial.Profile })]
	if trial.Fault == "" {
		return prediction{verdict.Locking, verdict.TakesNoLock && verdict.Locking == results.GradeConditional}
	}
	if verdict.Failover != results.GradeConditional {
		return prediction{grade: verdict.Failover}
	}
	// The conditions without evidence are only the faults that were left out.
	predicted := prediction{grade: results.GradePass}
	for _, reason := range verdict.Reasons {
		if reason.Aspect == results.AspectFailover && reason.Evidence != "" {
			predicted = prediction{reason.Grade, predicted.fencing || strings.HasPrefix(reason.Evidence, "fs.fenced-")}
		}
	}
	return predicted
}

func TestProfilesPredictWhatTheProgramsDid(t *testing.T) {
	saved := load(t)
	table := "| program | storage | fault | predicted | what it did |\n|---|---|---|---|---|\n"
	for _, outcome := range saved {
		predicted := predict(t, outcome.Trial)
		if outcome.Fence != "" && predicted.fencing {
			predicted = prediction{grade: results.GradePass}
		}
		// An old master that is not fenced need not do harm each time. Every other prediction must come true.
		mayBeSafe := predicted.grade != results.GradeFail && (!predicted.fencing || outcome.Fault != "")
		mayBeUnsafe := predicted.grade == results.GradeFail || predicted.fencing
		if predicted.grade == results.GradeUntested || outcome.Safe && !mayBeSafe || !outcome.Safe && !mayBeUnsafe {
			t.Errorf("%+v: predicted %s, but: %s", outcome.Trial, predicted, outcome.Did)
		}
		did := outcome.Did
		if !outcome.Safe {
			did = "**" + did + "**"
		}
		made := string(cmp.Or(outcome.Fault, "none"))
		if outcome.Fence != "" {
			made += ", fenced: " + outcome.Fence
		}
		table += fmt.Sprintf("| %s | %s | %s | %s | %s |\n", outcome.Program, outcome.Storage, made, predicted, did)
	}

	const page, marker = root + "docs/programs.md", "<!-- written by make programs -->\n"
	text, err := os.ReadFile(page)
	before, shown, _ := strings.Cut(string(text), marker)
	if err == nil && *update {
		err = os.WriteFile(page, []byte(before+marker+table), 0o644)
	} else if shown != table {
		t.Error("the table in docs/programs.md is stale: run go test ./lab/outcomes -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryInstallableProfileWasRunBothWays(t *testing.T) {
	saved := load(t)
	for _, profile := range matrix.Profiles() {
		kept, broken := false, false
		for _, outcome := range saved {
			if outcome.Profile == profile.Name && outcome.Fault == "" {
				fails := predict(t, outcome.Trial).grade == results.GradeFail
				kept, broken = kept || !fails, broken || fails
			}
		}
		saysRun := slices.ContainsFunc(profile.Rules, func(rule results.Rule) bool { return rule.Checked == "run" })
		if want := !slices.Contains(slices.Concat(notInstallable, onlyTraced), profile.Name); kept != want || broken != want || saysRun != want {
			t.Errorf("%s: run on a mount that keeps its rules: %t; on one that breaks them: %t; a rule says so: %t", profile.Name, kept, broken, saysRun)
		}
	}
}
