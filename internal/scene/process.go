package scene

import (
	"context"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Process is one lock owner on a host.
type Process struct {
	// Host is the name of the host that it runs on.
	Host string

	scene   *Scene
	on      Host
	worker  Worker
	number  int
	handles atomic.Int32
	// The last signal that it was sent.
	signalled syscall.Signal
	// stuck says that the script has given up on one of its calls.
	stuck atomic.Bool
}

// NewProcess starts a process on the nth host of the scene.
func (s *Scene) NewProcess(n int) *Process {
	host := s.Hosts[n]
	worker, err := host.AcquireWorker(s.ctx)
	if err != nil {
		s.Inconclusive(Reason(err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &Process{Host: host.Facts().Name, scene: s, on: host, worker: worker, number: len(s.processes) + 1}
	s.processes = append(s.processes, p)
	return p
}

// A returns the main process on the holder's host.
func (s *Scene) A() *Process { return s.mainProcess(0) }

// B returns the main process on the contender's host.
func (s *Scene) B() *Process { return s.mainProcess(1) }

func (s *Scene) mainProcess(n int) *Process {
	if s.mains[n] == nil {
		s.mains[n] = s.NewProcess(n)
	}
	return s.mains[n]
}

// PID returns the process's id on its host.
func (p *Process) PID() int { return p.worker.PID() }

// Exited is closed when the process is known to have gone.
func (p *Process) Exited() <-chan struct{} { return p.worker.Exited() }

// Umask returns the umask that applications on the process's host get.
func (p *Process) Umask() uint32 { return p.on.Dir().Umask }

// UID returns the account that the process runs as.
func (p *Process) UID() int { return p.on.Dir().UID }

// NewHandle returns a handle for a file that a request will open.
func (p *Process) NewHandle() call.Handle { return call.Handle(p.handles.Add(1)) }

// Do makes a call that should return at once.
func (p *Process) Do(request call.Request) Call { return p.Chain(request)[0] }

// Chain makes calls with no round trip between them, up to the first that fails, and returns those made.
func (p *Process) Chain(requests ...call.Request) []Call {
	calls := p.DoUntilError(requests...)
	for i := range calls {
		calls[i] = calls[i].Show()
	}
	return calls
}

// DoUntilError is Chain without a transcript.
func (p *Process) DoUntilError(requests ...call.Request) []Call {
	return p.doAll(call.Request{Op: call.Chain, Batch: requests})
}

// Must is Chain for calls that must all succeed.
func (p *Process) Must(requests ...call.Request) []Call {
	calls := p.Chain(requests...)
	calls[len(calls)-1].OK()
	return calls
}

// DoAll makes calls with no round trip between them, whatever fails. Each enters the transcript only
// when it is shown, or something is expected of it in vain.
func (p *Process) DoAll(requests ...call.Request) []Call {
	return p.doAll(call.Request{Op: call.Batch, Batch: requests})
}

// DoInThreads is DoAll with so many calls under way at once.
func (p *Process) DoInThreads(threads int, requests ...call.Request) []Call {
	return p.doAll(call.Request{Op: call.Batch, Batch: requests, Threads: threads})
}

// Sweep is DoAll for calls that race with the same calls on other hosts. The worker pauses after a win, to stay level,
// and so that the win takes at least as long as pace.
func (p *Process) Sweep(pace time.Duration, requests ...call.Request) []Call {
	return p.doAll(call.Request{Op: call.Sweep, Batch: requests, Pace: pace})
}

func (p *Process) doAll(request call.Request) []Call {
	s, requests := p.scene, request.Batch
	// Concurrent leaves the worker free to say which of the calls hangs.
	request.Concurrent = len(requests) > 1
	if len(requests) == 1 {
		request = requests[0]
	}
	pending := p.start(request)
	if !pending.Returns(s.Limits.Call) {
		pending.narrowToHungCall()
		name, _ := pending.request.Describe()
		pending.giveUp(fmt.Sprintf("%s on %s did not return within %s", name, p.Host, ui.Duration(s.Limits.Call)))
	}
	replies := pending.outcome.Batch
	if len(requests) == 1 {
		replies = []call.Reply{pending.outcome.Reply}
	}
	calls := make([]Call, len(replies))
	for i, reply := range replies {
		calls[i] = p.Recall(requests[i], reply)
		calls[i].made = s.note(p, requests[i], reply.Describe(requests[i]), time.Since(pending.since))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, reply := range replies {
		s.slowest = max(s.slowest, reply.Took)
	}
	return calls
}

// Ask makes a call with no deadline, no transcript and no verdict, for a rehearsal's history.
func (p *Process) Ask(ctx context.Context, request call.Request) call.Response {
	select {
	case outcome := <-p.worker.Start(p.inScene(request)):
		return outcome
	case <-ctx.Done():
		return call.Response{Err: context.Cause(ctx)}
	}
}

// Recall pairs a request with the reply that Ask got for it.
func (p *Process) Recall(request call.Request, reply call.Reply) Call {
	return Call{Reply: reply, process: p, request: request}
}

// inScene puts a request's files in the scene's name space, and opens them to whoever may write
// the directory under test, so that hosts with different uids can share them.
func (p *Process) inScene(request call.Request) call.Request {
	prefix := p.scene.Name + "."
	if request.Path != "" {
		request.Path = prefix + request.Path
	}
	if request.Op == call.Rename || request.Op == call.RenameNew || request.Op == call.Link {
		request.To = prefix + request.To
	}
	switch mode := p.on.Dir().Mode; {
	case request.Mode != 0:
	case request.Op == call.Mkdir:
		request.Mode = mode&0o777 | 0o700
	case request.Flags&(call.Create|call.MayCreate) != 0:
		request.Mode = mode&0o666 | 0o600
	}
	if p.scene.ReopenNewFiles && request.Flags&call.Create != 0 {
		request.Flags |= call.Reopen
	}
	batch := request.Batch
	request.Batch = nil
	for _, step := range batch {
		request.Batch = append(request.Batch, p.inScene(step))
	}
	return request
}

// Signal sends the process a signal. After SIGKILL it gives the process a moment to go, but no
// more: one that waits for a flock on GFS2 stays until the lock is free.
func (p *Process) Signal(signal syscall.Signal) {
	s := p.scene
	if err := p.worker.Signal(s.ctx, signal); err != nil {
		s.Inconclusive(Reason(err))
	}
	p.signalled = signal
	made := s.note(p, call.Request{Op: "kill"}, "ok", 0)
	if made != nil {
		made.Flags = linux.SignalName(signal)
	}
	s.record(p, results.Step{Call: "kill", Args: linux.SignalName(signal), Result: "ok"}, 0, made)
	if signal == linux.SIGKILL {
		select {
		case <-p.Exited():
		case <-time.After(s.Stretch(s.Seconds(0.25))):
		}
	}
}

// alive returns an error if the process has died, unless the script killed it.
func (p *Process) alive(ctx context.Context) error {
	switch {
	case p.signalled == linux.SIGKILL:
		return nil
	case p.signalled == linux.SIGSTOP || p.stuck.Load():
		return p.worker.Signal(ctx, linux.SIGCONT) // it cannot answer for itself
	}
	return p.Ask(ctx, call.Request{Op: call.Ping}).Err
}
