package runner

import (
	"testing"

	"locktrial/results"
)

func TestARandomFaultOfNamesExcusesOnlyProbesOfNames(t *testing.T) {
	failed := func(id string) results.Probe {
		return results.Probe{ID: id, Level: results.Core, Status: results.Fail, Summary: "two winners, at random: 1 time in 100 collisions"}
	}
	played := []results.Probe{failed("fs.race-mkdir"), {ID: "fcntl.contention", Status: results.Fail}, {ID: "fs.close-to-open-rapid", Status: results.Fail}}
	if blameRandomFault(played); played[1].Status != results.Fail || played[2].Status != results.Inconclusive {
		t.Errorf("got %+v", played)
	}
}

func TestARaceThatEndedAtAnErrorExcusesNothing(t *testing.T) {
	suspected := map[results.Measure]int64{results.Trials: 100, results.WrongTrials: 1}
	played := []results.Probe{
		{ID: "fcntl.race-hand-over", Level: results.Core, Status: results.Fail, Summary: "locking is broken: fcntl on a gave ENOTSUP", Measures: suspected},
		{ID: "fcntl.contention", Status: results.Fail},
	}
	if blameRandomFault(played); played[1].Status != results.Fail {
		t.Errorf("got %+v", played)
	}
}
