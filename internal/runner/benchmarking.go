package runner

import (
	"context"
	"slices"

	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// benchmark runs the benchmarks one at a time, and each on one host at a time unless it is for all.
func (r *runner) benchmark(ctx context.Context) {
	for _, entry := range r.entries(probes.Benchmark) {
		script := entry.Script()
		pairs := r.pairs(script.Placement)
		for _, pair := range pairs[:min(len(pairs), len(r.hosts))] {
			var result scene.Result
			if result.Status, result.Summary = unmet(entry, r.run.Probe); result.Status == "" {
				setup := r.setup(entry.ID, script.Placement, pair)
				setup.Length = r.Length(entry)
				setup.Progress = func(doing string) { r.Status.Show(entry.ID + ": " + doing) }
				r.Status.Show(entry.ID + " on " + r.Targets[pair.Holder].Name)
				result = scene.Play(ctx, script, setup)
			}
			for i, t := range r.Targets {
				if i == pair.Holder || script.Placement == scene.AllHosts {
					r.run.Benchmarks = append(r.run.Benchmarks, benchmarkOn(t.Name, entry.ID, result))
				}
			}
		}
	}
}

func benchmarkOn(host, id string, result scene.Result) results.Benchmark {
	at := slices.IndexFunc(result.Benchmarks, func(b results.Benchmark) bool { return b.Host == host })
	if result.Status != results.Pass || at < 0 {
		return results.Benchmark{ID: id, Host: host, Status: result.Status, Summary: result.Summary}
	}
	measured := result.Benchmarks[at]
	measured.ID = id
	return measured
}
