package matrix

import (
	"fmt"
	"slices"
	"testing"

	"locktrial/probes"
	"locktrial/results"
)

var namedByProfiles = []results.FaultKind{results.Partition, results.HostCrash, results.ServerCrash}

func TestAProbeCountsAsItsTwinDoes(t *testing.T) {
	profiles := load(t)
	var all []string
	for id, others := range twins() {
		all = append(all, others...)
		for _, status := range []results.Status{results.Fail, results.Inconclusive} {
			want := flawless(ending(status, id))
			for _, twin := range others {
				got := flawless(ending(status, twin))
				for _, profile := range profiles.all {
					if a, b := profile.judge(got, nil, results.AspectFailover).grade, profile.judge(want, nil, results.AspectFailover).grade; a != b {
						t.Errorf("%s is %s when %s is %s, and %s when %s is", profile.Name, a, twin, status, b, id)
					}
				}
				if len(Unjudged(got)) != len(Unjudged(want)) {
					t.Errorf("unjudged: %v, and with its twin %v", Unjudged(got), Unjudged(want))
				}
			}
		}
	}
	for _, entry := range probes.All() {
		if entry.Fault != "" && entry.Level != results.Trait && !slices.Contains(namedByProfiles, entry.Fault) && !slices.Contains(all, entry.ID) {
			t.Errorf("%s has no twin, so it counts in no verdict", entry.ID)
		}
	}
}

func TestAFaultThatNoProfileNamesIsNotMissed(t *testing.T) {
	profiles := load(t)
	for _, profile := range profiles.all {
		got, want := verdictOn(profiles, flawless(rehearsing(namedByProfiles...)), profile.Name), verdictOn(profiles, flawless(), profile.Name)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestOnlyAFaultThatLosesTheHolderRehearsesAFailover(t *testing.T) {
	profiles := load(t)
	for kind, want := range map[results.FaultKind]results.Grade{
		results.Freeze: results.GradeConditional, results.LongPartition: results.GradeConditional,
		results.Flap: results.GradeUntested, results.Loss: results.GradeUntested, results.RollingRestart: results.GradeUntested,
	} {
		run := flawless(rehearsing(kind))
		warned := len(profiles.Conclude(run, Policy{}).Unrehearsed) > 0
		if got := verdictOn(profiles, run, "activemq").Failover; got != want || warned != (want == results.GradeUntested) {
			t.Errorf("after %s alone the failover is %s, want %s; warned: %t", kind, got, want, warned)
		}
	}
}
