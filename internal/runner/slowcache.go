package runner

import (
	"context"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// recordSlowCache ends a run in which the hosts do not see each other's files, since every probe would wait for that.
func (r *runner) recordSlowCache(ctx context.Context, slow workspace.SlowCacheError) {
	entry := probes.Find("fs.close-to-open")
	failed := results.Probe{ID: entry.ID, Level: entry.Level, Status: results.Fail, Summary: slow.Error()}
	failed.Steps, failed.Calls = slowCacheCalls(slow)
	r.run.Probes = append(r.run.Probes, failed)
	r.problem("nothing else could be tested: shorten the mount's cache of directories, and test again")
	// Each host can remove only the files that it sees.
	for _, h := range r.hosts {
		// The clean-up reports what stays.
		_, _ = h.Do(ctx, call.Request{Op: call.Reset})
		_, _ = h.Do(ctx, call.Request{Op: call.RemoveAll, Path: r.space.Name()})
	}
}

// slowCacheCalls returns the calls by which the set-up met a slow cache, as a probe would have recorded them.
func slowCacheCalls(slow workspace.SlowCacheError) (steps []results.Step, calls []results.Call) {
	record := func(host string, process int, request call.Request, reply call.Reply) {
		request.File = 1
		step := results.Step{Host: host, Process: process, Result: reply.Describe(request)}
		step.Call, step.Args = request.Describe()
		made := scene.CallOf(request)
		made.Host, made.Process, made.Result = host, process, step.Result
		steps, calls = append(steps, step), append(calls, made)
	}
	open, read := call.Request{Op: call.Open, Path: "file", Flags: call.ReadOnly}, call.Request{Op: call.Read, Size: int64(len(slow.Written))}
	// Only what a host has looked at can be stale there, and the reader had been looking all the while.
	record(slow.Reader, 1, call.Request{Op: call.List, Path: "."}, call.Reply{})
	record(slow.Reader, 1, open, call.Reply{Errno: linux.ENOENT})
	record(slow.Writer, 2, call.Request{Op: call.Open, Path: "file", Flags: call.Create}, call.Reply{})
	if slow.Got.Errno == 0 {
		record(slow.Reader, 1, open, call.Reply{})
		record(slow.Reader, 1, read, call.Reply{})
		record(slow.Reader, 1, call.Request{Op: call.Close}, call.Reply{})
	}
	for _, request := range []call.Request{{Op: call.Write, Data: slow.Written}, {Op: call.Fsync}, {Op: call.Close}} {
		record(slow.Writer, 2, request, call.Reply{})
	}
	opened := len(calls)
	if record(slow.Reader, 1, open, slow.Got); slow.Got.Errno != 0 {
		steps[opened].Expected, calls[opened].RepeatedFor = "ok", slow.Waited
		return steps, calls
	}
	record(slow.Reader, 1, read, slow.Got)
	calls[opened].Pause = slow.Waited
	steps[opened+1].Expected, calls[opened+1].Data = call.Reply{Data: slow.Written}.Describe(read), slow.Written
	return steps, calls
}
