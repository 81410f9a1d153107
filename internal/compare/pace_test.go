package compare

import (
	"testing"
	"time"

	"locktrial/results"
)

func TestASlowerHostIsNotSlowerStorage(t *testing.T) {
	const us = time.Microsecond
	for name, test := range map[string]struct {
		cpuBefore, cpuAfter time.Duration
		latency             float64
		kernel              string
		want                results.Status
	}{
		"both rose alike":                  {200 * us, 300 * us, 1.5, "6.1", results.Pass},
		"the calls only waited longer":     {200 * us, 200 * us, 1.5, "6.1", results.Fail},
		"the host explains too little":     {200 * us, 240 * us, 1.5, "6.1", results.Fail},
		"calls queue on a crowded host":    {200 * us, 280 * us, 1.8, "6.1", results.Pass},
		"the wait outgrew even that":       {200 * us, 280 * us, 2.1, "6.1", results.Fail},
		"no queue where CPU time is small": {100 * us, 140 * us, 1.8, "6.1", results.Fail},
		"CPU time is a trifle of the call": {4 * us, 12 * us, 1.5, "6.1", results.Fail},
		"a new kernel costs more CPU time": {200 * us, 300 * us, 1.5, "6.12", results.Fail},
		"both doubled":                     {200 * us, 440 * us, 2.2, "6.1", results.Inconclusive},
		"the old run has no CPU time":      {0, 300 * us, 1.5, "6.1", results.Fail},
		"a faster host raises no alarm":    {200 * us, 100 * us, 1, "6.1", results.Pass},
	} {
		old, now := baseline(), baseline()
		for i := range old.Benchmarks {
			old.Benchmarks[i].CPUPerOp, now.Benchmarks[i].CPUPerOp = test.cpuBefore, test.cpuAfter
		}
		slow(now, test.latency, 0, 1, 2, 3)
		now.Hosts[0].Kernel = test.kernel
		if got := compared(t, old, now); got.Status != test.want {
			t.Errorf("%s: want %s, got %+v", name, test.want, got)
		}
		if back := compared(t, now, old); test.want == results.Pass && len(back.with(Improvement)) > 0 {
			t.Errorf("%s: the way back is an improvement: %+v", name, back)
		}
	}
}

func TestABusyMomentWithAnExplanationIsNoWorseThanWithout(t *testing.T) {
	for _, cpu := range []time.Duration{ms / 5, 3 * ms / 5} {
		old, now := baseline(), baseline()
		old.Benchmarks[0].CPUPerOp, now.Benchmarks[0].CPUPerOp = ms/5, cpu
		slow(now, 3, 0)
		if got := compared(t, old, now); got.Status != results.Pass || len(got.with(Neutral)) != 1 {
			t.Errorf("with %s of CPU time: got %+v", cpu, got)
		}
	}
}

// crowdedRuns are five consecutive runs on the lab's NFSv4.2, with nothing changed between them, on a
// machine with busy neighbours. Each pair is a p50 and a CPU time in ms, for a benchmark on a and then on b.
func crowdedRuns() (runs []*results.Run) {
	ids := []string{"sync.fsync", "sync.fdatasync", "flock.lock-unlock", "fcntl.lock-unlock", "lockf.lock-unlock", "ofd.lock-unlock"}
	for _, measured := range [][12][2]float64{
		{{7.93, 0.74}, {7.67, 0.77}, {9.63, 0.91}, {9.44, 0.88}, {13.76, 1.46}, {12.65, 1.1}, {13.57, 1.98}, {14.29, 1.27}, {17.56, 1.51}, {14.02, 1.32}, {19.66, 1.24}, {14.48, 1.44}},
		{{14.94, 1.22}, {13.17, 1.03}, {15.79, 1.29}, {15.53, 1.13}, {11.86, 0.99}, {16.45, 1.36}, {12.26, 1.1}, {15.79, 1.37}, {11.08, 1.2}, {10.09, 1.04}, {13.11, 1.8}, {17.43, 1.49}},
		{{16.65, 1.48}, {14.29, 1.19}, {10.29, 0.89}, {10.09, 0.92}, {4.13, 0.55}, {7.05, 0.76}, {10.16, 1}, {14.68, 1.58}, {11.8, 1.22}, {13.63, 1.31}, {15.4, 1.41}, {11.6, 1.16}},
		{{8.36, 0.78}, {11.21, 1.06}, {15.07, 1.33}, {15.99, 1.33}, {9.24, 0.94}, {11.47, 1.17}, {11.99, 1.52}, {9.11, 0.99}, {8.26, 0.91}, {7.86, 0.88}, {6.16, 0.76}, {7.18, 0.83}},
		{{9.18, 0.89}, {11.01, 1.01}, {13.63, 1.26}, {10.55, 0.93}, {10.22, 1.21}, {9.63, 1.04}, {10.81, 1.13}, {9.44, 1.02}, {8.91, 1.01}, {11.08, 1.23}, {8.39, 0.92}, {9.96, 1.18}},
	} {
		run := baseline()
		run.Benchmarks = nil
		for i, times := range measured {
			benchmark := baseline().Benchmarks[0]
			benchmark.ID, benchmark.Host = ids[i/2], run.Hosts[i%2].Name
			benchmark.CPUPerOp = time.Duration(times[1] * float64(ms))
			run.Benchmarks = append(run.Benchmarks, benchmark)
			slow(run, times[0]*float64(ms)/float64(benchmark.Latency.P50), i)
		}
		runs = append(runs, run)
	}
	return runs
}

// The repeats here are the baseline's, whose small spread hides nothing.
func TestACrowdedMachineRaisesNoAlarm(t *testing.T) {
	for i, old := range crowdedRuns() {
		for j, now := range crowdedRuns() {
			if got := compared(t, old, now); got.Status != results.Pass {
				t.Errorf("run %d to run %d: %+v %+v", i+1, j+1, got.with(Regression), got.with(Unconfirmed))
			}
		}
	}
}

func TestACrowdedMachineDoesNotHideSlowerStorage(t *testing.T) {
	for i, old := range crowdedRuns() {
		for j, now := range crowdedRuns() {
			slow(now, 3, 0, 1, 2, 3)
			if got := compared(t, old, now); got.Status == results.Pass {
				t.Errorf("run %d to run %d, with syncs three times as slow: %+v", i+1, j+1, got)
			}
		}
	}
}
