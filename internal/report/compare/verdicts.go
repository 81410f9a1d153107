package compare

import (
	"slices"
	"sync"
	"time"

	"locktrial/matrix"
	"locktrial/results"
)

// tailNoise is the factor by which a tail latency may differ between runs for no reason.
const tailNoise = 2

// verdictChanges compares the grades of every application, or with onlyNamed of those that the question names.
func verdictChanges(before, after matrix.Answer, onlyNamed bool) []Change {
	olds, news := before.Verdicts(), after.Verdicts()
	lenient := sync.OnceValue(func() []results.Verdict {
		return matrix.Ask(withFasterBenchmarks(after.Run), after.Question).Verdicts()
	})
	var changes []Change
	for i, old := range olds {
		for _, aspect := range results.Aspects() {
			from, to := old.Grade(aspect), news[i].Grade(aspect)
			if from == to || onlyNamed && !after.Demands.Covers(old.Application, aspect) {
				continue
			}
			change := Change{weighGrades(from, to), Verdict, old.Application + " " + string(aspect), string(from), string(to), ""}
			if j := slices.IndexFunc(news[i].Reasons, func(r results.Reason) bool { return r.Aspect == aspect && r.Grade == to }); j >= 0 {
				change.Detail = news[i].Reasons[j].Text
			}
			if change.Weight == Regression && aspect == results.AspectLatency && weighGrades(from, lenient()[i].Latency) != Regression {
				change.Weight, change.Detail = Neutral, "so near its limit that noise could decide: "+change.Detail
				if to == results.GradeFail {
					change.Weight = Unconfirmed
				}
			}
			changes = append(changes, change)
		}
	}
	return changes
}

// withFasterBenchmarks returns the run as if the benchmarks had been faster by tailNoise.
func withFasterBenchmarks(run *results.Run) *results.Run {
	faster := *run
	faster.Benchmarks = slices.Clone(run.Benchmarks)
	for i := range faster.Benchmarks {
		benchmark := &faster.Benchmarks[i]
		benchmark.OpsPerSec *= tailNoise
		for _, l := range []*results.Latency{&benchmark.Latency, &benchmark.SyncLatency} {
			for _, figure := range []*time.Duration{&l.Mean, &l.P50, &l.P90, &l.P99, &l.P999, &l.Max} {
				*figure /= tailNoise
			}
		}
	}
	return &faster
}

func weighGrades(from, to results.Grade) Weight {
	switch {
	case from == to, from == results.GradeFail && to == results.GradeUntested:
		return Neutral
	case to == results.GradeUntested:
		return Unconfirmed
	case results.Compare(to, from) > 0:
		return Regression
	case from == results.GradeUntested:
		return Neutral
	}
	return Improvement
}
