package matrix

import (
	"strings"
	"testing"
	"time"

	"locktrial/results"
)

const journalFence = "fs.fenced-after-partition"

func fencedBy(measure results.Measure, status results.Status, summary string) change {
	return func(run *results.Run) {
		probe := run.Probe(journalFence)
		probe.Status, probe.Summary, probe.Measures[measure] = status, summary, int64(time.Second)
		made := results.Fault{Kind: results.Partition, Note: "Reboot a first."}
		if measure == results.FenceHook {
			made.Fence = "fence-export ***"
		}
		run.Faults = append(run.Faults, made)
	}
}

func leasing(lease time.Duration) change {
	return func(run *results.Run) { run.Hosts[0].Lease, run.Hosts[1].Lease = lease, lease }
}

func TestWhatAFenceDoesToTheAnswer(t *testing.T) {
	const hook, itself = results.FenceHook, results.SelfFence
	lateWrites := func(run *results.Run) { run.Probe(journalFence).Measures[results.LateWrites] = 3 }
	otherFence := func(run *results.Run) {
		run.Faults = append(run.Faults, results.Fault{Kind: results.HostCrash, Fence: "true", FreedLocks: true})
	}
	for _, c := range []struct {
		name, question string
		changes        []change
		headline       string
		says           []string
	}{
		{"a proven hook", "activemq", []change{fencedBy(hook, results.Pass, "no late write")}, Go,
			[]string{"only with the fence hook (fence-export ***)", "Production must run this same fence", "Reboot a first"}},
		{"a proven hook that is declared too", "activemq fencing", []change{fencedBy(hook, results.Pass, "")}, Go, []string{"was proven"}},
		{"a hook that only a crash had", "activemq", []change{otherFence, fencedBy(hook, results.Pass, "")}, Go,
			[]string{"only with the fence hook (fence-export ***)]", "must notice that"}},
		{"a proven watchdog", "activemq", []change{fencedBy(itself, results.Pass, "stopped at 6s")}, Go, []string{"own watchdog", "stopped at 6s"}},
		{"no fence", "activemq", []change{lateWrites, leasing(2 * time.Minute)}, NoGo,
			[]string{"use fence-export", "within 40s of a cut", "test-timeout and watchdog-timeout to 30", "locktrial explain fencing"}},
		{"no fence, and a short lease", "activemq", []change{lateWrites, leasing(10 * time.Second)}, NoGo, []string{"first raise the lease"}},
		{"a declared fence", "activemq fencing", []change{lateWrites}, GoOnConditions, []string{"That was not tested"}},
		{"a hook that failed, and is declared", "activemq fencing", []change{fencedBy(hook, results.Fail, "a still wrote"), lateWrites}, NoGo,
			[]string{"Mend the fence", "The fence did not hold"}},
		{"the same, for no application", "fencing", []change{fencedBy(hook, results.Fail, "a still wrote"), lateWrites}, "TWO WRITERS", []string{"fail"}},
		{"a watchdog that was lucky", "activemq", []change{fencedBy(itself, results.Fail, "too late"), leasing(90 * time.Second)}, NoGo,
			[]string{"within 30s of a cut"}},
		{"the same, for no application", "", []change{fencedBy(itself, results.Fail, "too late")}, "FAIL", []string{"too late"}},
		{"a hook that is not proven", "activemq", []change{fencedBy(hook, results.Inconclusive, "")}, Undecided, []string{"--hook fence=COMMAND"}},
	} {
		answer := ask(t, flawless(c.changes...), c.question)
		if passes := answer.Status == results.Pass; answer.Headline != c.headline || passes != strings.HasPrefix(c.headline, Go) {
			t.Errorf("%s: %s, %s", c.name, answer.Headline, answer.Status)
		}
		for _, phrase := range c.says {
			if !strings.Contains(said(answer), phrase) {
				t.Errorf("%s: no %q in %s", c.name, phrase, said(answer))
			}
		}
	}
}

func TestASlowTakeoverNamesItsSetting(t *testing.T) {
	taking := func(took time.Duration) change {
		return func(run *results.Run) {
			for _, probe := range run.Probes {
				probe.Measures[results.Takeover] = int64(took)
			}
		}
	}
	for want, changes := range map[string][]change{
		"lease-time in Linux's /etc/nfs.conf) to 25s, or allow a longer takeover. It is 90s now": {leasing(90 * time.Second), taking(92 * time.Second)},
		"session_autoclose SECONDS) cannot be set low enough for 30s":                            {mounted("ceph"), taking(305 * time.Second)},
		"network.ping-timeout (gluster volume set) to 27s":                                       {mounted("fuse.glusterfs"), taking(43 * time.Second)},
		"make the fence quicker": {leasing(10 * time.Second), taking(40 * time.Second)},
	} {
		question := results.Question{For: []string{"activemq"}, Limits: results.Limits{Takeover: 30 * time.Second}}
		if got := Ask(flawless(changes...), question).WhatToDo(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
