package tracing

import (
	"cmp"
	"slices"
	"time"

	"locktrial/internal/base/histogram"
	"locktrial/results"
)

// Tally sums up requests by procedure, in constant memory.
type Tally map[procedure]*sums

type procedure struct{ program, name string }

type sums struct {
	total            *histogram.Histogram
	queue, roundTrip time.Duration
	errors           int64
}

// Add counts one request.
func (t Tally) Add(rpc results.RPC) {
	key := procedure{rpc.Program, rpc.Procedure}
	s := t[key]
	if s == nil {
		s = &sums{total: histogram.New()}
		t[key] = s
	}
	s.total.Record(rpc.Total)
	s.queue += rpc.Queue
	s.roundTrip += rpc.RoundTrip
	if rpc.Status != "" {
		s.errors++
	}
}

// Stats returns the procedures by program and name.
func (t Tally) Stats() []results.RPCStats {
	var stats []results.RPCStats
	for key, s := range t {
		count := time.Duration(s.total.Count())
		stats = append(stats, results.RPCStats{
			Program: key.program, Procedure: key.name, Errors: s.errors,
			Latency: s.total.Latency(), Queue: s.queue / count, RoundTrip: s.roundTrip / count,
		})
	}
	slices.SortFunc(stats, byProcedure)
	return stats
}

func byProcedure(a, b results.RPCStats) int {
	return cmp.Or(cmp.Compare(a.Program, b.Program), cmp.Compare(a.Procedure, b.Procedure))
}
