package matrix

import (
	"testing"

	"locktrial/results"
)

const withOpenRule = `name = "x"
product = "x"
[locking.one]
needs = ["flock.exclusive"]
why = "It locks."
[locking.leases]
why = "It takes leases."
open = "Ask its vendor."
`

func TestAnOpenRuleNeverPassesAndHidesNoFailure(t *testing.T) {
	profile, err := parseProfile("x", withOpenRule)
	if err != nil {
		t.Fatal(err)
	}
	for run, want := range map[*results.Run]results.Grade{
		flawless(): results.GradeUntested, flawless(failing("flock.exclusive")): results.GradeFail,
	} {
		if got := gradeOf(run, profile, results.AspectLocking); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := parseProfile("x", withOpenRule+"optional = true"); err == nil {
		t.Error("an open rule was allowed to be optional")
	}
}
