package matrix

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/results"
)

func TestAFlagChangesOnlyItsOwnPartAndIsNamed(t *testing.T) {
	run := flawless(takingOver(time.Minute))
	run.Settings.Question = asking(t, "activemq strict partition")
	run.Settings.Question.Limits = results.Limits{Takeover: 30 * time.Second, Stall: time.Minute}
	for says, c := range map[string]struct {
		override Override
		want     string
	}{
		"":                                {Override{}, NoGo},
		"--for artemis replaces activemq": {Override{Given: results.Question{For: []string{"artemis"}}}, NoGo},
		"--max-takeover 2m0s replaces 30s": {
			Override{Given: results.Question{Limits: results.Limits{Takeover: 2 * time.Minute}}}, Go,
		},
		"--strict was taken out":       {Override{Strict: new(false)}, NoGo},
		"--external-fencing was added": {Override{ExternalFencing: new(true)}, NoGo},
	} {
		got := c.override.Ask(run)
		if mustContain(t, said(got), says); got.Headline != c.want || len(got.Changed) != min(len(says), 1) {
			t.Errorf("%q: got %v", says, got.Result)
		}
	}
}

func TestMergedRunsAskAllThatEitherAsks(t *testing.T) {
	a, b := asking(t, "activemq fencing partition server-crash"), asking(t, "sqlite strict partition")
	a.Limits, b.Limits = results.Limits{Takeover: 2, Stall: 3}, results.Limits{Takeover: 1}
	want := asking(t, "activemq sqlite strict partition")
	want.Limits = results.Limits{Takeover: 1, Stall: 3}
	if diff := cmp.Diff(want, JoinQuestions(a, b)); diff != "" {
		t.Error(diff)
	}
}

func TestAMergeKeepsTheRulesAndFailuresThatOneRunReplaced(t *testing.T) {
	run, lenient := flawless(takingOver(time.Minute)), asking(t, "activemq")
	run.Probe("fcntl.takeover-after-partition").Status = results.Fail
	oneRule := []results.Rule{{Aspect: results.AspectLocking, Name: "one", Needs: []string{"fcntl.exclusive"}}}
	lenient.Profiles = []results.Profile{{Name: "activemq", Rules: oneRule}}
	older := asking(t, "activemq")
	older.Profiles = []results.Profile{{Name: "activemq", Failures: []results.Reason{{Aspect: results.AspectLatency}}}}
	if got := Ask(run, lenient); got.Headline != Go {
		t.Fatalf("alone: got %v", got.Result)
	}
	for name, other := range map[string]results.Question{"built in": asking(t, "activemq"), "older": older} {
		for _, joined := range []results.Question{JoinQuestions(lenient, other), JoinQuestions(other, lenient)} {
			if got := Ask(run, joined); got.Headline != NoGo {
				t.Errorf("%s: got %v", name, got.Result)
			}
		}
	}
}
