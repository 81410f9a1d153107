package scene

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Timing is a loop for a process to run.
type Timing struct {
	Process *Process
	Loop    call.Loop
	// Partner marks a loop that only contends with the others. It runs until they end, and is not reported.
	Partner bool
}

// Time runs loops at once, each inside its worker, and records a benchmark for each host.
func (s *Scene) Time(timings ...Timing) {
	for _, t := range timings {
		t.Process.on.RPCs(s.ctx) // what came before is not the benchmark's
	}
	running := make([]*Pending, len(timings))
	for i, t := range timings {
		if t.Loop.Length = s.Length; t.Partner {
			t.Loop.Most, t.Loop.Samples = 1<<62, 1<<62
		}
		running[i] = t.Process.Start(call.Request{Op: call.Measure, Loop: &t.Loop})
	}
	for i, t := range timings {
		if t.Partner {
			t.Process.DoAll(call.Request{Op: call.Halt})
		}
		measured := s.follow(running[i]).OK().Measured
		if !t.Partner {
			s.result.Benchmarks = append(s.result.Benchmarks, s.summarise(t, measured))
		}
	}
}

// follow waits for a loop for as long as it makes progress.
func (s *Scene) follow(loop *Pending) Call {
	done, moved := int64(0), time.Now()
	// Shorter waits than Returns would start the canaries, whose fsync would disturb the measurement.
	for tick := 1; !loop.Returns(s.Seconds(0.5)); tick++ {
		s.ShowProgress(fmt.Sprintf("%s on %s, %d operations", ui.Duration(time.Since(loop.since).Truncate(time.Second)), loop.process.Host, done))
		if tick%3 != 0 {
			continue
		}
		if now := loop.process.DoAll(call.Request{Op: call.Progress})[0].Done; now != done {
			done, moved = now, time.Now()
			continue
		}
		s.startCanaries()
		if time.Since(moved) > s.Limits.Call {
			loop.since = moved
			loop.giveUp(fmt.Sprintf("an operation on %s did not return within %s", loop.process.Host, ui.Duration(s.Limits.Call)))
		}
	}
	return loop.Call()
}

func (s *Scene) summarise(t Timing, measured *call.Measurement) results.Benchmark {
	samples := measured.Latency.Samples
	benchmark := results.Benchmark{
		Host: t.Process.Host, Status: results.Pass, Duration: measured.Elapsed,
		Summary:   fmt.Sprintf("%d operations in %s", samples, ui.Duration(measured.Elapsed)),
		OpsPerSec: float64(samples) / measured.Elapsed.Seconds(), CPUPerOp: measured.CPUPerOp, CPUWaitShare: measured.CPUWaitShare,
		Latency: measured.Latency, SyncLatency: measured.SyncLatency, Repeats: measured.Repeats, Series: measured.Series,
	}
	var showsLocks bool
	benchmark.RPCs, showsLocks = t.Process.on.RPCs(s.ctx)
	if t.Loop.Locks != nil && showsLocks {
		var sent int64
		if at := slices.IndexFunc(benchmark.RPCs, func(rpc results.RPCStats) bool { return rpc.Procedure == "LOCK" }); at >= 0 {
			sent = benchmark.RPCs[at].Latency.Samples
		}
		if sent < samples/2 {
			benchmark.Note = fmt.Sprintf("only %d LOCK RPCs for %d locks: a delegation, a lease or a mount option made them local, so this is not the server's latency", sent, samples)
		}
	}
	return benchmark
}
