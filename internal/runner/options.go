package runner

import (
	"time"

	"locktrial/internal/call"
	"locktrial/internal/inject"
	"locktrial/internal/progress"
	"locktrial/internal/target"
	"locktrial/internal/tracing"
	"locktrial/internal/transport"
	"locktrial/probes"
	"locktrial/results"
)

// Options describe a run.
type Options struct {
	Targets []target.Target
	Reach   transport.Reach
	User    string
	Label   string
	// Settings go into the run file. Their Seed and Thorough steer the probes.
	Settings results.Settings
	Entries  []probes.Entry
	Trace    tracing.Mode

	// BenchTime, if set, is the length of every benchmark. Otherwise MinSamples and MinTime, by id,
	// may lengthen the default.
	BenchTime  time.Duration
	MinSamples map[string]int64
	MinTime    map[string]time.Duration

	Hooks        inject.Hooks
	FaultTimeout time.Duration
	// Confirm asks whether to go ahead with what the text describes, and returns an error if not.
	Confirm func(text string) error
	// LocalFiles are the coordinator's files, which a partition must not cut off.
	LocalFiles []string

	Status *progress.Line
}

func (o Options) entries(kinds ...probes.Kind) (entries []probes.Entry) {
	for _, entry := range o.Entries {
		for _, kind := range kinds {
			if entry.Kind == kind {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// length returns how long a benchmark runs on each host.
func (o Options) length(entry probes.Entry) call.Length {
	if o.BenchTime > 0 {
		return call.Length{Least: o.BenchTime, Most: o.BenchTime}
	}
	length := call.Length{Least: max(time.Second, o.MinTime[entry.ID]), Most: 10 * time.Second, Samples: results.SamplesForP99}
	if len(entry.Needs) > 0 {
		length.Samples = 0 // a lock benchmark, which polling could stretch for nothing
	}
	if needed := o.MinSamples[entry.ID]; needed > 0 {
		length.Samples, length.Most = max(length.Samples, needed), 5*time.Minute
	}
	if length.Most = max(length.Most, length.Least); length.Samples == 0 {
		length.Most = length.Least
	}
	return length
}
