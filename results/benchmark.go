package results

import "time"

// Benchmark is one benchmark's outcome on one host.
type Benchmark struct {
	ID        string        `json:"id"`
	Host      string        `json:"host"`
	Status    Status        `json:"status"`
	Summary   string        `json:"summary"`
	Duration  time.Duration `json:"duration_ns,omitempty"` // how long it measured
	OpsPerSec float64       `json:"ops_per_sec"`
	// CPUPerOp is the measuring thread's CPU time for one operation.
	CPUPerOp time.Duration `json:"cpu_per_op_ns,omitempty"`
	// CPUWaitShare shows how busy the host was, from 0 to 1: the share of the time in which the
	// measuring thread waited on a run queue, plus the share that a hypervisor stole from the CPUs.
	CPUWaitShare float64 `json:"cpu_wait_share,omitempty"`
	// Latency is the whole operation, and SyncLatency the sync call alone.
	Latency     Latency `json:"latency,omitzero"`
	SyncLatency Latency `json:"sync_latency,omitzero"`
	// Repeats summarises equal, consecutive parts of the measurement, to tell noise from change.
	Repeats []Repeat `json:"repeats,omitempty"`
	Series  Series   `json:"series,omitzero"`
	// RPCs is what the benchmark sent, when the host was traced.
	RPCs []RPCStats `json:"rpcs,omitempty"`
	// Note says what a reader must know about the figures, such as that locks were granted locally.
	Note string `json:"note,omitempty"`
}

// The sample counts below which a percentile is left out.
const (
	SamplesForP90  = 100
	SamplesForP99  = 1000
	SamplesForP999 = 10000
)

// Latency is a distribution of durations. A percentile that the samples do not support is absent.
type Latency struct {
	Samples int64         `json:"samples"`
	Mean    time.Duration `json:"mean_ns,omitempty"`
	P50     time.Duration `json:"p50_ns,omitempty"`
	P90     time.Duration `json:"p90_ns,omitempty"`
	P99     time.Duration `json:"p99_ns,omitempty"`
	P999    time.Duration `json:"p999_ns,omitempty"`
	Max     time.Duration `json:"max_ns,omitempty"`
	// Histogram holds the buckets that are not empty, in rising order.
	Histogram []Bucket `json:"histogram,omitempty"`
}

// Bucket is a histogram bucket: its largest value in nanoseconds, then its count.
type Bucket [2]int64

// Repeat summarises one part of a measurement.
type Repeat struct {
	Samples   int64         `json:"samples"`
	OpsPerSec float64       `json:"ops_per_sec"`
	P50       time.Duration `json:"p50_ns"`
	Max       time.Duration `json:"max_ns"`
}

// Series shows a measurement over time: point i covers the operations that ended in interval i.
type Series struct {
	Interval time.Duration `json:"interval_ns"`
	Points   []Point       `json:"points"`
}

// Point is one interval of a Series. No operations means a stall.
type Point struct {
	Ops  int64         `json:"ops"`
	Mean time.Duration `json:"mean_ns,omitempty"`
	Max  time.Duration `json:"max_ns,omitempty"`
}
