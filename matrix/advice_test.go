package matrix

import (
	"strings"
	"testing"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/probes"
	"locktrial/results"
)

func takingOver(after time.Duration) change {
	return func(run *results.Run) {
		for _, probe := range run.Probes {
			if probes.Find(probe.ID).BearsOn == topic.Takeover {
				probe.Measures[results.Takeover] = int64(after)
			}
		}
	}
}

func TestDecisions(t *testing.T) {
	twoOfThree := rehearsing(results.Partition, results.HostCrash)
	leased := func(run *results.Run) { run.Hosts[0].Lease = 10 * time.Second }
	slowTail := onB("sync.kahadb", func(b *results.Benchmark) { b.Latency.P99 *= 3 })
	for name, c := range map[string]struct {
		change           change
		also, want, says string
	}{
		"nothing wrong":        {failing(), "", Go, "Yes, in 12s"},
		"its limits":           {failing(), "", Go, "a takeover may take 1m (your limit)"},
		"a short lease":        {leased, "", Go, "the lease of 10s (default 90s)"},
		"an early eviction":    {mounted("ceph"), "", Go, "Ceph's eviction, cut to 13s or less (default 5m)"},
		"another lock API":     {secondHolder("flock.exclusive"), "", Go, "get the lock? Yes "},
		"two holders":          {secondHolder("fcntl.exclusive"), "", NoGo, "get the lock? No "},
		"a slow takeover":      {takingOver(240 * time.Second), "", NoGo, "in time? No The standby took 4m"},
		"no takeover":          {failing("fcntl.takeover-after-host-crash"), "", NoGo, "in time? No "},
		"a long stall":         {stalling("fcntl.kept-across-server-crash", time.Minute), "", NoGo, "fast enough? No "},
		"a slow tail":          {slowTail, "", NoGo, "fast enough? No "},
		"lost data":            {failing("fs.durable-across-server-crash"), "", NoGo, "data kept? No "},
		"stale data":           {failing("fs.close-to-open"), "", NoGo, "changes? No "},
		"two writers":          {withTwoWriters, "", NoGo, "from writing? No "},
		"two writers, fenced":  {withTwoWriters, "fencing", GoOnConditions, "{declared something outside the storage stops"},
		"a fault not made":     {twoOfThree, "", Undecided, "--hook crash-server=COMMAND"},
		"a fault on trust":     {twoOfThree, "server-crash", GoOnConditions, "{assumed a crash of the file server"},
		"every fault on trust": {rehearsing(), "partition host-crash server-crash", Undecided, "in time? Not known"},
		"a rehearsal in vain":  {ending(results.Inconclusive, "fcntl.takeover-after-partition"), "", Undecided, "Rehearse the network cut again"},
		"a race in vain":       {ending(results.Inconclusive, "fcntl.race-free"), "", Undecided, "get the lock? Not known"},
		"one kernel":           {oneHost, "", Undecided, "get the lock? Not known"},
		"interrupted":          {interrupted, "", Undecided, "Finish the test"},
	} {
		question := asking(t, "activemq "+c.also)
		question.Limits = results.Limits{Takeover: time.Minute, Stall: 30 * time.Second, SyncP99: 5 * time.Millisecond}
		got := Ask(flawless(takingOver(12*time.Second), c.change), question)
		status := map[string]int{Go: 0, GoOnConditions: 0, NoGo: 1, Undecided: 3}[c.want]
		if got.Headline != c.want || got.Status.ExitStatus() != status || !strings.Contains(said(got), c.says) {
			t.Errorf("%s: want %s and %q, got %s", name, c.want, c.says, said(got))
		}
	}
}

func TestALimitNeedsNoMoreSamplesThanItsFigure(t *testing.T) {
	for limits, want := range map[results.Limits]int64{{}: 20, {SyncP50: time.Second}: 20, {SyncP99: time.Second}: 1000} {
		needs := DemandsOf(results.Question{For: []string{"activemq"}, Limits: limits}).Needs()
		if got := needs.MinSamples["sync.kahadb"]; got != want {
			t.Errorf("%+v: %d samples", limits, got)
		}
	}
}

func TestAProfileCanLimitTheTakeover(t *testing.T) {
	file := saved(t, `name = "quick"
extends = "activemq"
[failover.soon]
needs = ["fcntl.takeover-after-partition"]
takeover = "30s"
limit_by = "profile"
why = "Orders wait."`)
	for after, want := range map[time.Duration]string{12 * time.Second: Go, 240 * time.Second: NoGo} {
		if got := ask(t, flawless(takingOver(after)), file+" quick"); got.Headline != want {
			t.Errorf("after %s: %v", after, got.Result)
		}
	}
}
