package report

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"locktrial/internal/fault"
	"locktrial/internal/testkit/seeded"
	"locktrial/matrix"
	"locktrial/results"
)

// referenceRuns returns the saved runs of real filesystems, without the bulk that no answer reads.
func referenceRuns(t *testing.T) (runs []*results.Run) {
	t.Helper()
	paths, _ := filepath.Glob("../../results/reference/*.json") // the pattern is sound
	for _, path := range paths {
		run, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		for i := range run.Faults {
			run.Faults[i].Histories = nil
		}
		runs = append(runs, run)
	}
	if len(runs) == 0 {
		t.Fatal("there are no reference runs")
	}
	return runs
}

func TestEveryFormatGivesTheSameAnswer(t *testing.T) {
	exitStatuses := map[string]int{"GO": 0, "GO, ON CONDITIONS": 0, "NO GO": 1, "UNDECIDED": 3}
	for _, run := range referenceRuns(t) {
		t.Run(run.Label, func(t *testing.T) {
			t.Parallel()
			written := map[string]int{}
			for _, profile := range matrix.Profiles() {
				answer := matrix.Ask(run, results.Question{For: []string{profile.Name}})
				headline, exit := answer.Headline, answer.Status.ExitStatus()
				if want, known := exitStatuses[headline]; !known || exit != want {
					t.Fatalf("%s: %s exits %d", profile.Name, headline, exit)
				}
				// A format reads the answer and not the profile, and all pairs would take half a minute.
				if written[headline]++; written[headline] > 2 {
					continue
				}
				for format, want := range map[Format]string{
					Text: headline + "  for ", Markdown: "**" + headline + "** for ", HTML: ">" + headline + "<",
					CSV:  "run,,,result," + map[bool]string{true: `"`}[strings.Contains(headline, ",")] + headline,
					JSON: fmt.Sprintf(`"result":{"headline":%q,"status":%q`, headline, answer.Status), JUnit: headline + "  ",
					Prometheus: fmt.Sprintf("locktrial_exit_status{share=%q} %d\n", run.Label, exit),
				} {
					var out strings.Builder
					if err := Write(&out, format, Options{}, answer); err != nil {
						t.Fatal(err)
					}
					at, banner := strings.Index(out.String(), want), format == Text || format == Markdown
					if at < 0 || banner && at > 0 || format == JUnit && junitExitStatus(t, out.String()) != exit {
						t.Errorf("%s is %s, but not as %s", profile.Name, headline, format)
					}
				}
			}
		})
	}
}

func junitExitStatus(t *testing.T, text string) int {
	t.Helper()
	var counts junitCounts
	if err := xml.Unmarshal([]byte(text), &counts); err != nil {
		t.Fatal(err)
	}
	switch {
	case counts.Failures > 0:
		return 1
	case counts.Errors > 0:
		return 3
	}
	return 0
}

func drawQuestion(t *rapid.T) results.Question {
	limit := func(name string) time.Duration {
		return rapid.SampledFrom([]time.Duration{0, 0, time.Millisecond, 30 * time.Second, time.Hour}).Draw(t, name)
	}
	profile := rapid.SampledFrom(matrix.Profiles()).Draw(t, "profile")
	q := results.Question{
		Limits:  results.Limits{Takeover: limit("takeover"), Stall: limit("stall"), SyncP50: limit("p50"), SyncP99: limit("p99")},
		Assumed: rapid.SliceOfDistinct(rapid.SampledFrom(fault.Kinds()), rapid.ID).Draw(t, "assumed"),
		Strict:  rapid.Bool().Draw(t, "strict"), ExternalFencing: rapid.Bool().Draw(t, "fencing"),
	}
	if rapid.IntRange(0, 4).Draw(t, "application") > 0 {
		q.For = []string{profile.Name + rapid.SampledFrom([]string{"", ":locking", ":failover"}).Draw(t, "aspect")}
	}
	if rapid.Bool().Draw(t, "own rules") {
		own := rapid.SampledFrom(matrix.Profiles()).Draw(t, "rules")
		own.Name, own.File = profile.Name, "own.toml"
		q.Profiles = []results.Profile{own}
	}
	if rapid.Bool().Draw(t, "accepted") {
		needs := slices.Clone(rapid.SampledFrom(profile.Rules).Draw(t, "rule").Needs)
		q.AcceptFile, q.Accepted = "accepted.toml", []results.Acceptance{{
			Probes: needs, Owner: "Storage", NoTakeover: rapid.Bool().Draw(t, "never"), Expired: rapid.Bool().Draw(t, "expired"),
		}}
	}
	return q
}

func TestASavedAnswerOpensUnchanged(t *testing.T) {
	runs, file := referenceRuns(t), filepath.Join(t.TempDir(), "run.json")
	seeded.Check(t, func(t *rapid.T) {
		saved := matrix.Ask(runs[rapid.IntRange(0, len(runs)-1).Draw(t, "run")], drawQuestion(t)).Saved()
		if err := saved.Save(file); err != nil {
			t.Fatal(err)
		}
		opened, err := Load(file)
		if err != nil {
			t.Fatal(err)
		}
		again := matrix.Override{}.Ask(opened).Saved()
		saved.Result.Changed = nil // the reference runs saved another question
		if diff := cmp.Diff(saved.Result, again.Result) + cmp.Diff(saved.Verdicts, again.Verdicts); diff != "" {
			t.Error(diff)
		}
	})
}
