package matrix

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"locktrial/results"
)

func takingOver(after time.Duration) change {
	return func(run *results.Run) {
		for _, probe := range run.Probes {
			if isTakeover(probe.ID) {
				probe.Measures[results.Takeover] = int64(after)
			}
		}
	}
}

func TestDecisions(t *testing.T) {
	demands := []Demand{{Application: "activemq"}}
	profiles, err := load(t).WithLimits(demands, results.Limits{Takeover: time.Minute, Stall: 30 * time.Second, SyncP99: 5 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	twoOfThree := rehearsing(results.Partition, results.HostCrash)
	for name, c := range map[string]struct {
		change  change
		assumed []results.FaultKind
		want    Answer
		says    string
	}{
		"nothing wrong":        {func(*results.Run) {}, nil, Go, "Yes, in 12s"},
		"another lock API":     {secondHolder("flock.exclusive"), nil, Go, "hold the lock? No "},
		"two holders":          {secondHolder("fcntl.exclusive"), nil, NoGo, "hold the lock? Yes "},
		"a slow takeover":      {takingOver(240 * time.Second), nil, NoGo, "Too late, in 4m"},
		"no takeover":          {failing("fcntl.takeover-after-host-crash"), nil, NoGo, "how soon? No "},
		"a long stall":         {stalling("fcntl.kept-across-server-crash", time.Minute), nil, NoGo, "over your limit of 30s"},
		"a slow tail":          {onB("sync.kahadb", func(b *results.Benchmark) { b.Latency.P99 *= 3 }), nil, NoGo, "Too slow"},
		"lost data":            {failing("fs.durable-across-server-crash"), nil, NoGo, "data kept? No "},
		"stale data":           {failing("fs.close-to-open"), nil, NoGo, "changes? Not always"},
		"two writers":          {twoWriters, nil, GoOnConditions, "Fence the old master"},
		"a fault not made":     {twoOfThree, nil, Undecided, "--hook crash-server=COMMAND"},
		"a fault on trust":     {twoOfThree, []results.FaultKind{results.ServerCrash}, GoOnConditions, "taken on trust"},
		"every fault on trust": {rehearsing(), profiles.Faults(demands), Undecided, "how soon? Not known"},
		"a rehearsal in vain":  {ending(results.Inconclusive, "fcntl.takeover-after-partition"), nil, Undecided, "Rehearse the network cut again"},
		"a race in vain":       {ending(results.Inconclusive, "fcntl.race-free"), nil, Undecided, "hold the lock? Not known"},
		"one kernel":           {oneHost, nil, Undecided, "hold the lock? Not known"},
		"interrupted":          {interrupted, nil, Undecided, "Finish the test"},
	} {
		got := profiles.Decide(flawless(takingOver(12*time.Second), c.change), Policy{Demands: demands, Assumed: c.assumed})
		status := map[Answer]results.Status{Go: results.Pass, GoOnConditions: results.Pass, NoGo: results.Fail, Undecided: results.Inconclusive}[c.want]
		if got.Answer != c.want || got.Status != status || !strings.Contains(fmt.Sprint(got), c.says) {
			t.Errorf("%s: want %s and %q, got %v", name, c.want, c.says, got)
		}
	}
}

func TestALimitNeedsNoMoreSamplesThanItsFigure(t *testing.T) {
	demands := []Demand{{Application: "activemq"}}
	for limits, want := range map[results.Limits]int64{{}: 20, {SyncP50: time.Second}: 20, {SyncP99: time.Second}: 1000} {
		profiles, err := load(t).WithLimits(demands, limits)
		if got := profiles.Needs(demands).MinSamples["sync.kahadb"]; err != nil || got != want {
			t.Errorf("%+v: %d samples, %v", limits, got, err)
		}
	}
}

func TestAProfileCanLimitTheTakeover(t *testing.T) {
	profiles := load(t, saved(t, `name = "quick"
extends = "activemq"
[failover.soon]
needs = ["fcntl.takeover-after-partition"]
takeover = "30s"
limit_by = "profile"
why = "Orders wait."`))
	for after, want := range map[time.Duration]results.Grade{12 * time.Second: results.GradePass, 240 * time.Second: results.GradeFail} {
		if got := verdictOn(profiles, flawless(takingOver(after)), "quick"); got.Failover != want {
			t.Errorf("after %s: %v", after, got)
		}
	}
}
