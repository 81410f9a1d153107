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
	for _, entry := range probes.All() {
		if entry.Twin == "" {
			if entry.Fault != "" && entry.Level != results.Trait && !slices.Contains(namedByProfiles, entry.Fault) {
				t.Errorf("%s has no twin, so it counts in no verdict", entry.ID)
			}
			continue
		}
		for _, status := range []results.Status{results.Fail, results.Inconclusive} {
			got, want := flawless(ending(status, entry.ID)), flawless(ending(status, entry.Twin))
			for _, profile := range Profiles() {
				if a, b := gradeOf(got, profile, results.AspectFailover), gradeOf(want, profile, results.AspectFailover); a != b {
					t.Errorf("%s is %s when %s is %s, and %s when %s is", profile.Name, a, entry.ID, status, b, entry.Twin)
				}
			}
			if len(Unjudged(got)) != len(Unjudged(want)) {
				t.Errorf("unjudged: %v, and with its twin %v", Unjudged(got), Unjudged(want))
			}
		}
	}
}

func TestEveryProbeSaysWhatItBearsOn(t *testing.T) {
	if ids := probes.IDs(func(entry probes.Entry) bool { return entry.BearsOn == 0 }); len(ids) > 0 {
		t.Errorf("these do not: %v", ids)
	}
}

func TestAFaultThatNoProfileNamesIsNotMissed(t *testing.T) {
	for _, profile := range Profiles() {
		got, want := verdictOn(ask(t, flawless(rehearsing(namedByProfiles...)), ""), profile.Name), verdictOn(ask(t, flawless(), ""), profile.Name)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestOnlyAFaultThatLosesTheHolderRehearsesAFailover(t *testing.T) {
	for kind, want := range map[results.FaultKind]results.Grade{
		results.Freeze: results.GradeConditional, results.LongPartition: results.GradeConditional,
		results.Flap: results.GradeUntested, results.Loss: results.GradeUntested, results.RollingRestart: results.GradeUntested,
	} {
		run := flawless(rehearsing(kind))
		warned := len(ask(t, run, "").Unrehearsed()) > 0
		if got := verdictOn(ask(t, run, "partition host-crash server-crash"), "activemq").Failover; got != want || warned != (want == results.GradeUntested) {
			t.Errorf("after %s alone the failover is %s, want %s; warned: %t", kind, got, want, warned)
		}
	}
}
