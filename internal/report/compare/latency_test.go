package compare

import (
	"testing"

	"locktrial/results"
)

func TestALockThatIs100TimesSlowerOnOneHostIsARegression(t *testing.T) {
	old, now := baseline(), baseline()
	for i := range old.Benchmarks {
		id := []string{"flock.lock-unlock", "fcntl.lock-unlock"}[i%2]
		old.Benchmarks[i].ID, now.Benchmarks[i].ID = id, id
	}
	slow(now, 100, 0)
	// More CPU time is no excuse: a new kernel may need it.
	old.Benchmarks[0].CPUPerOp, now.Benchmarks[0].CPUPerOp = ms, 100*ms
	got := compared(t, old, now)
	if found := got.with(Regression); got.Status != results.Fail || len(found) != 1 || found[0].Subject != "flock.lock-unlock p50 on a" {
		t.Errorf("got %+v", got)
	}
}

func TestARiseOnABusyHostIsInDoubt(t *testing.T) {
	for name, test := range map[string]struct {
		change func(old, now *results.Run)
		factor float64
		status results.Status
		weight Weight
	}{
		"no share was recorded": {func(_, _ *results.Run) {}, 2, results.Fail, Regression},
		"a short wait":          {func(_, now *results.Run) { now.Benchmarks[0].CPUWaitShare = 0.09 }, 2, results.Fail, Regression},
		"busy":                  {func(_, now *results.Run) { now.Benchmarks[0].CPUWaitShare = 0.1 }, 2, results.Inconclusive, Unconfirmed},
		"busy, and no rise":     {func(_, now *results.Run) { now.Benchmarks[0].CPUWaitShare = 0.5 }, 1.1, results.Pass, Unchanged},
		"another host was busy": {func(_, now *results.Run) { now.Benchmarks[2].CPUWaitShare = 0.5 }, 2, results.Fail, Regression},
		"slower than when busy": {func(old, _ *results.Run) { old.Benchmarks[0].CPUWaitShare = 0.5 }, 2, results.Fail, Regression},
		"faster than when busy": {func(old, _ *results.Run) { old.Benchmarks[0].CPUWaitShare = 0.5 }, 0.5, results.Pass, Neutral},
		"the same as when busy": {func(old, _ *results.Run) { old.Benchmarks[0].CPUWaitShare = 0.5 }, 1, results.Inconclusive, Unconfirmed},
		"busy, and noisy": {func(_, now *results.Run) {
			now.Benchmarks[0].CPUWaitShare = 0.5
			for i := range 4 {
				now.Benchmarks[0].Repeats[i].P50 = ms / 2
			}
		}, 2, results.Inconclusive, Unconfirmed},
	} {
		old, now := baseline(), baseline()
		test.change(old, now)
		slow(now, test.factor, 0)
		got := compared(t, old, now)
		if first := got.Changes[0]; got.Status != test.status || first.Weight != test.weight || first.Subject != "sync.fsync p50 on a" {
			t.Errorf("%s: want %s and %s, got %+v", name, test.status, test.weight, got)
		}
	}
}
