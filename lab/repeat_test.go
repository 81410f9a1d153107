//go:build lab

package lab_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"locktrial/results"
)

// TestRunsRepeat wants the same core and standard statuses from 20 runs in a row. On the compared
// mount the first 11 are default runs, whose ten pairs must raise no alarm in compare.
func TestRunsRepeat(t *testing.T) {
	onlyInFull(t)
	const runs, comparedRuns, busyRuns = 20, 11, 2
	for _, mount := range []string{"smb3", "nfs3", comparedMount, "gfs2"} {
		t.Run(mount, func(t *testing.T) {
			useLab(t, oldKernel, mount)
			var first map[string]results.Status
			previous := t.TempDir() + "/previous.json"
			for n := range runs {
				t.Run(fmt.Sprint(n+1), func(t *testing.T) {
					if n >= runs-busyRuns {
						// The guests' CPUs are threads on this machine, so this slows them all.
						for range runtime.NumCPU() {
							start(t, "sh", "-c", "while :; do :; done")
						}
					}
					args, compared := bothHosts(mount), mount == comparedMount && n < comparedRuns
					if !compared {
						args = append(args, "--bench", "off", "--trace", "off", "--skip", strings.Join(idsAt(results.Trait), ","))
					}
					got := run(t, args...)
					if first == nil {
						first = statuses(got.Run)
					}
					if diff := cmp.Diff(first, statuses(got.Run)); diff != "" || got.status != 0 {
						t.Errorf("this run differs from the first:\n%s%s", diff, got.outcome)
					}
					defer must(t, "cp", got.file, previous)
					if compared && n > 0 {
						start(t, binary, "compare", "-v", previous, got.file).finish().expect(t, 0)
					}
				})
			}
			expectNothingLeft(t, mount)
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
