//go:build lab

package lab_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"locktrial/lab/harness"
	"locktrial/results"
)

// series is runs on one mount that must all give the same core and standard statuses.
type series struct {
	mount string
	runs  int
	first map[string]results.Status
}

func (s *series) next(t *testing.T, args ...string) trial {
	t.Helper()
	got := run(t, append(args, bothHosts(s.mount)...)...)
	if s.runs++; s.first == nil {
		s.first = statuses(got.Run)
	}
	t.Logf("%s, run %d: %s", s.mount, s.runs, got.took)
	if diff := cmp.Diff(s.first, statuses(got.Run)); diff != "" || got.status != map[string]int{"smb3": 1}[s.mount] {
		t.Errorf("this run differs from the first:\n%s%s", diff, got.outcome)
	}
	return got
}

func TestTwentyRunsAgree(t *testing.T) {
	harness.OnlyInFull(t)
	all := []*series{{mount: comparedMount}, {mount: "nfs3"}, {mount: "smb3"}, {mount: "gfs2"}}
	t.Run("ten quiet pairs raise no alarm in compare", func(t *testing.T) {
		useLab(t, oldKernel, comparedMount)
		for pair, before := 0, all[0].next(t); pair < 10; pair++ {
			after := all[0].next(t)
			if compared := start(t, binary, "compare", "-v", before.file, after.file).finish(); compared.status != 0 {
				t.Errorf("pair %d: %s", pair+1, compared)
			}
			before = after
		}
	})
	for _, s := range all {
		t.Run(s.mount, func(t *testing.T) {
			useLab(t, oldKernel, s.mount)
			again := func(t *testing.T, until int) {
				t.Helper()
				for s.runs < until {
					s.next(t, "--bench", "off", "--trace", "off", "--skip", strings.Join(idsAt(results.Trait), ","))
				}
			}
			again(t, 18)
			t.Run("busy", func(t *testing.T) {
				// The guests' CPUs are threads on this machine, so this slows them all.
				for range runtime.NumCPU() {
					start(t, "sh", "-c", "while :; do :; done")
				}
				again(t, 20)
			})
			expectNothingLeft(t, s.mount)
		})
	}
	spoilLab(t)
}

// statuses leaves out the traits, which may vary.
func statuses(run *results.Run) map[string]results.Status {
	byID := map[string]results.Status{}
	for _, probe := range run.Probes {
		if probe.Level != results.Trait {
			byID[probe.ID] = probe.Status
		}
	}
	return byID
}
