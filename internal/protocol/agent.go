package protocol

import (
	"syscall"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/results"
)

// AgentCommand is the hidden subcommand that starts an agent.
const AgentCommand = "agent"

// LoginUser stands for the account that ran sudo. No account has such a name.
const LoginUser = ":login"

// AgentOp is something that an agent does itself.
type AgentOp string

// The operations, with the fields that they use.
const (
	Ping          AgentOp = "ping"     // Timeout; answers Now and Uptime
	SetUser       AgentOp = "set-user" // User; answers Host
	Spawn         AgentOp = "spawn"    // Worker; answers PID
	Signal        AgentOp = "signal"   // Worker, Signal
	StopWorkers   AgentOp = "stop"     // ends all workers but Worker, within Timeout; answers Stuck
	DescribeMount AgentOp = "describe" // MountID; answers Host

	StartTrace    AgentOp = "start-trace" // MountID, Trace; answers Trace
	AttributeRPCs AgentOp = "attribute"   // Spans, after which only sums are kept; answers Caused and Whole
	RecentRPCs    AgentOp = "window"      // answers Sent and Whole
	EndTrace      AgentOp = "end-trace"   // answers Trace
	CountLocks    AgentOp = "count-locks" // MountID; answers Locks, if the kernel counts them

	PlanCut  AgentOp = "plan-cut" // MountID, Cut's Name and LossPercent, Paths; answers Cut
	MakeCut  AgentOp = "cut"      // Cut; repeat it to keep the cut up; answers Cut's Dropped
	HealCut  AgentOp = "heal"     // Cut's Name
	ListCuts AgentOp = "tables"   // answers Names

	ListConnections AgentOp = "connections" // MountID; answers Connections

	StartWatch     AgentOp = "start-watch" // MountID, Store
	ReportActivity AgentOp = "activity"    // answers Activity
)

// AgentRequest is one operation.
type AgentRequest struct {
	Op     AgentOp
	Worker Channel        `json:",omitempty"`
	Signal syscall.Signal `json:",omitempty"`
	// Timeout is how long the agent should outlive the last message, or wait for workers to go.
	Timeout time.Duration `json:",omitempty"`
	User    string        `json:",omitempty"`
	MountID int           `json:",omitempty"`
	Trace   TraceMode     `json:",omitempty"`
	Spans   []Span        `json:",omitempty"`
	Cut     Cut           `json:",omitzero"`
	Paths   []string      `json:",omitempty"`
	Store   Store         `json:",omitzero"`
}

// Span is the time that a worker spent in one call, on the host's monotonic clock.
type Span struct {
	PID      int
	From, To time.Duration
}

// AgentReply is how an operation ended.
type AgentReply struct {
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
	Locks  *int64             `json:",omitempty"`
	Cut    Cut                `json:",omitzero"`
	Names  []string           `json:",omitempty"`

	Connections Connections `json:",omitzero"`
	Place       proc.Place  `json:",omitzero"`
	Activity    Activity    `json:",omitzero"`
}

// TraceMode is the value of --trace.
type TraceMode string

// The modes.
const (
	TraceAuto TraceMode = "auto" // eBPF if possible, else mountstats, else nothing
	TraceOn   TraceMode = "on"   // eBPF or an error
	TraceOff  TraceMode = "off"
)
