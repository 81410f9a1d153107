package results

import "time"

// TraceSource says where a host's RPC figures came from.
type TraceSource string

// The sources, best first.
const (
	SourceEBPF       TraceSource = "ebpf"
	SourceMountstats TraceSource = "mountstats"
	SourceNone       TraceSource = "none"
)

// Trace is what one host's kernel did for the run.
type Trace struct {
	Host   string      `json:"host"`
	Source TraceSource `json:"source"`
	// Reason says why the source is not eBPF, or which part of eBPF tracing is missing.
	Reason     string         `json:"reason,omitempty"`
	LostEvents uint64         `json:"lost_events"`
	Syscalls   []SyscallStats `json:"syscalls,omitempty"`
	RPCs       []RPCStats     `json:"rpcs,omitempty"`
	// LostLocks counts the locks that the kernel reported as taken away by the server.
	LostLocks int `json:"lost_locks,omitempty"`
}

// SyscallStats sums up the calls of flock, fcntl (lock commands only), fsync or fdatasync.
type SyscallStats struct {
	Name    string  `json:"name"`
	Latency Latency `json:"latency"`
}

// RPCStats sums up one procedure. From mountstats, a latency has only its count and mean.
type RPCStats struct {
	Program   string  `json:"program"` // "nfs", "lockd" or "smb"
	Procedure string  `json:"procedure"`
	Errors    int64   `json:"errors,omitempty"`
	Latency   Latency `json:"latency"` // total time
	// Queue and RoundTrip are means.
	Queue     time.Duration `json:"queue_ns,omitempty"`
	RoundTrip time.Duration `json:"rtt_ns,omitempty"`
}

// RPC is one request that a call caused.
type RPC struct {
	Program   string `json:"program"`
	Procedure string `json:"procedure"`
	// Status is empty for success.
	Status    string        `json:"status,omitempty"`
	Queue     time.Duration `json:"queue_ns,omitempty"`
	RoundTrip time.Duration `json:"rtt_ns,omitempty"`
	Total     time.Duration `json:"total_ns"`
}
