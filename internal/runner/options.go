package runner

import (
	"slices"
	"time"

	"locktrial/internal/fault"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Options describe a run.
type Options struct {
	Targets []target.Target
	Dialer  transport.Dialer
	User    string
	Label   string
	// Settings go into the run file. Their Seed and Thorough steer the probes.
	Settings results.Settings
	Entries  []probes.Entry
	Trace    protocol.TraceMode

	// BenchTime, if set, is the length of every benchmark. Otherwise MinSamples and MinTime, by id,
	// may lengthen the default.
	BenchTime  time.Duration
	MinSamples map[string]int64
	MinTime    map[string]time.Duration

	// RaceTime, if set, is how long the races take together. Otherwise RaceScale multiplies their default.
	RaceTime  time.Duration
	RaceScale int

	// Soak is for the probes that last through a soak, for at most SoakTime.
	Soak     scene.Soak
	SoakTime time.Duration
	// OnReady, if set, is called once the set-up has worked, and BeforeFault before each fault.
	OnReady     func()
	BeforeFault func(fault.Fault)

	Hooks        fault.Hooks
	FaultTimeout time.Duration
	// Confirm asks whether to make a fault despite its warning, and returns an error if not.
	Confirm func(kind results.FaultKind, warning string) error
	// Confirmed says that ConfirmFaults has passed. The guards are then applied only just before each fault.
	Confirmed bool
	// LocalFiles are the coordinator's files, which a partition must not cut off.
	LocalFiles []string

	Status *ui.StatusLine
	// Abandon is closed when an interrupted run should no longer wait for its clean-up. It may be nil.
	Abandon <-chan struct{}
}

func (o Options) entries(kinds ...probes.Kind) (entries []probes.Entry) {
	for _, entry := range o.Entries {
		if slices.Contains(kinds, entry.Kind) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Length returns how long a benchmark runs on each host.
func (o Options) Length(entry probes.Entry) call.Length {
	if o.BenchTime > 0 {
		return call.Length{Least: o.BenchTime, Most: o.BenchTime}
	}
	length := call.Length{Least: max(time.Second, o.MinTime[entry.ID]), Most: 10 * time.Second, Samples: results.SamplesForP99}
	if len(entry.Needs) > 0 {
		length.Samples = 0 // a lock benchmark, which polling could stretch for nothing
	}
	if needed := o.MinSamples[entry.ID]; needed > 0 {
		length.Samples, length.Most = needed, 5*time.Minute
	}
	if length.Most = max(length.Most, length.Least); length.Samples == 0 {
		length.Most = length.Least
	}
	return length
}
