package agent

import (
	"syscall"
	"time"

	"locktrial/internal/partition"
	"locktrial/internal/tracing"
	"locktrial/internal/wire"
	"locktrial/results"
)

// Op is something that an agent does itself.
type Op string

// The operations, with the fields that they use.
const (
	Ping     Op = "ping"     // Patience; answers Now and Uptime
	Become   Op = "become"   // User; answers Host
	Spawn    Op = "spawn"    // Worker; answers PID
	Signal   Op = "signal"   // Worker, Signal
	Dismiss  Op = "dismiss"  // ends all workers but Worker, within Patience; answers Stuck
	Describe Op = "describe" // MountID; answers Host

	StartTrace Op = "start-trace" // MountID, Trace; answers Trace
	Attribute  Op = "attribute"   // Spans, after which only sums are kept; answers Caused and Whole
	Window     Op = "window"      // answers Sent and Whole
	EndTrace   Op = "end-trace"   // answers Trace

	Survey Op = "survey" // MountID, Cut's Name, Paths; answers Cut
	Sever  Op = "sever"  // Cut; repeat it to keep the cut up
	Heal   Op = "heal"   // Cut's Name
	Tables Op = "tables" // answers Names
)

// Request is one operation.
type Request struct {
	Op     Op
	Worker wire.Channel   `json:",omitempty"`
	Signal syscall.Signal `json:",omitempty"`
	// Patience is how long the agent should outlive the last message, or wait for workers to go.
	Patience time.Duration `json:",omitempty"`
	User     string        `json:",omitempty"`
	MountID  int           `json:",omitempty"`
	Trace    tracing.Mode  `json:",omitempty"`
	Spans    []Span        `json:",omitempty"`
	Cut      partition.Cut `json:",omitzero"`
	Paths    []string      `json:",omitempty"`
}

// Span is the time that a worker spent in one call, on the host's monotonic clock.
type Span struct {
	PID      int
	From, To time.Duration
}

// Reply is how an operation ended.
type Reply struct {
	Error, Hint string `json:",omitempty"`

	Now    time.Time          `json:",omitzero"`
	Uptime time.Duration      `json:",omitempty"`
	Host   *results.Host      `json:",omitempty"`
	PID    int                `json:",omitempty"`
	Stuck  []int              `json:",omitempty"`
	Trace  *results.Trace     `json:",omitempty"`
	Caused [][]results.RPC    `json:",omitempty"`
	Whole  bool               `json:",omitempty"`
	Sent   []results.RPCStats `json:",omitempty"`
	Cut    partition.Cut      `json:",omitzero"`
	Names  []string           `json:",omitempty"`
}
