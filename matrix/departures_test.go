package matrix

import (
	"slices"
	"testing"

	"locktrial/internal/generated"
	"locktrial/internal/protocol/call"
	"locktrial/probes"
	"locktrial/results"
)

func departing(id string, harm results.Harm, uses ...results.Feature) change {
	departure := results.Departure{Harm: harm, Uses: uses, Level: results.Core, Summary: string(harm)}
	if harm == results.TwoHolders {
		departure.Steps = []results.Step{{Call: "fcntl", Result: "ok", Expected: results.ExpectedRefusal}}
	}
	return func(run *results.Run) { run.Probe(id).Depart(departure) }
}

func eachTime(id string) change {
	return func(run *results.Run) { run.Probe(id).Departures[0].OneIn = 1 }
}

func TestADepartureCountsAgainstThoseWhoMakeItsCalls(t *testing.T) {
	const inLockFile, inOthers results.Feature = "data in the lock file", "data in other files"
	for name, c := range map[string]struct {
		changes        []change
		harmed, spared []string
	}{
		"two holders, by any calls": {
			[]change{departing("fcntl.generated", results.TwoHolders, "conversions", "abandoned waits")},
			[]string{"kafka", "sqlite"}, []string{"filelock", "git"},
		},
		"two holders, each time and only far out": {
			[]change{departing("fcntl.generated", results.TwoHolders, "splits", generated.FarRanges), eachTime("fcntl.generated")},
			[]string{"mpi-io"}, []string{"sqlite", "kafka"},
		},
		"two holders far out, too seldom to tell if that matters": {
			[]change{departing("fcntl.generated", results.TwoHolders, generated.FarRanges)}, []string{"mpi-io", "sqlite"}, []string{"git"},
		},
		"a plain lock that sticks": {
			[]change{departing("flock.generated", results.StuckLock)}, []string{"filelock"}, []string{"kafka", "git"},
		},
		"a conversion that sticks": {
			[]change{departing("fcntl.generated", results.StuckLock, "shared locks", "conversions")}, []string{"sqlite"}, []string{"kafka"},
		},
		"a read that fstat would mend": {
			[]change{departing("fcntl.generated", results.WrongData, inLockFile, "reads without fstat")},
			[]string{"artemis"}, []string{"sqlite", "kafka"},
		},
		"a second departure, behind a worse one": {
			[]change{departing("fcntl.generated", results.WrongData, inLockFile), departing("fcntl.generated", results.StuckLock, inOthers)},
			[]string{"sqlite", "kafka"}, []string{"filelock"},
		},
		"data by close and open": {
			[]change{departing("fs.generated", results.WrongData, inOthers, "ftruncate")}, []string{"git", "kafka"}, []string{"libvirt"},
		},
		"a symlink with two winners": {
			[]change{departing("fs.generated", results.TwoWinners, "symlink")}, []string{"mercurial"}, []string{"git", "qpid"},
		},
		"calls from a later release": {
			[]change{departing("ofd.generated", results.StuckLock, "leases")}, []string{"qemu"}, []string{"kafka"},
		},
	} {
		run := flawless(c.changes...)
		for _, application := range slices.Concat(c.harmed, c.spared) {
			got := ask(t, run, application+":locking").Result
			if harmed := slices.Contains(c.harmed, application); (got.Status == results.Fail) != harmed {
				t.Errorf("%s: %s is %s: %s", name, application, got.Status, got.Why)
			}
		}
		if got := ask(t, run, "").Result; got.Status != results.Fail {
			t.Errorf("%s: the whole run is %s", name, got.Status)
		}
	}
}

func TestAVerdictWaitsForTheGeneratedPrograms(t *testing.T) {
	for id, application := range map[string]string{"fcntl.generated": "kafka", probes.GeneratedFiles: "git"} {
		if !slices.Contains(DemandsOf(asking(t, application)).Needs().IDs, id) {
			t.Errorf("--for %s does not run %s", application, id)
		}
		run := flawless(ending(results.Inconclusive, id))
		if got := verdictOn(ask(t, run, application), application).Locking; got != results.GradeUntested {
			t.Errorf("without an answer from %s, %s is %s", id, application, got)
		}
	}
}

func TestEachFeatureNamesProbesThatExist(t *testing.T) {
	for _, feature := range generated.All() {
		for _, name := range feature.Probes {
			exists := func(api call.API) bool { return probes.Find(probes.Named(api, name)).Kind != "" }
			if feature.Name == "" || !slices.ContainsFunc(probes.APIs(), exists) {
				t.Errorf("%q names %s", feature.Name, name)
			}
		}
	}
}
