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
	// Settings go into the run file. Their Seed, Thorough, RaceTime and BenchTime steer the run.
	Settings results.Settings
	Entries  []probes.Entry
	Trace    protocol.TraceMode

	// MinSamples and MinTime, by id, may lengthen a benchmark's default time.
	MinSamples map[string]int64
	MinTime    map[string]time.Duration

	// RaceScale multiplies the default time of the races.
	RaceScale int
	// Hold, if set, has one generated program of each lock API stand still for so long.
	Hold time.Duration

	// Soak is for the probes that last through a soak, for at most SoakTime.
	Soak     scene.Soak
	SoakTime time.Duration
	// OnFacts, if set, is called once the hosts' facts are known, OnReady once the set-up has worked, and BeforeFault
	// before each fault.
	OnFacts     func([]results.Host)
	OnReady     func()
	BeforeFault func(fault.Fault)

	Hooks        fault.Hooks
	NotUndone    *fault.WarningFile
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
	if o.Settings.BenchTime > 0 {
		return call.Length{Least: o.Settings.BenchTime, Most: o.Settings.BenchTime}
	}
	length := call.Length{Least: time.Second, Most: 10 * time.Second, Samples: results.SamplesForP99}
	// Polling could stretch a lock benchmark for nothing, and where locks are local a part of a second is plenty.
	if isLocking := len(entry.Needs) > 0; isLocking {
		length = call.Length{Least: time.Second / 4, Most: time.Second, Samples: 100_000}
	}
	length.Least = max(length.Least, o.MinTime[entry.ID])
	if needed := o.MinSamples[entry.ID]; needed > 0 {
		length = call.Length{Least: max(length.Least, time.Second), Most: 5 * time.Minute, Samples: needed}
	}
	length.Most = max(length.Most, length.Least)
	return length
}
