// Package runner is the coordinator: it takes a run from connecting to cleaning up, and gathers the
// evidence. It never touches the mount itself.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	"locktrial/internal/base/version"
	"locktrial/internal/fault"
	"locktrial/internal/protocol/call"
	"locktrial/internal/remote"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

type runner struct {
	Options
	hosts []*remote.Host
	space workspace.Workspace
	run   *results.Run
	// stop ends the run early. Losing host i calls it, until unwatch[i] is called.
	stop    context.CancelCauseFunc
	unwatch []func() bool

	// rehearsing is held while a fault may be in effect: undoing it needs the connections.
	rehearsing sync.Mutex
	// holderUnfit says how a fault has left the first host without its mount.
	holderUnfit error
	// hidesOpenFiles says that the storage shows a new file to other hosts only once it is closed.
	hidesOpenFiles bool

	mu sync.Mutex // guards run while probes go side by side
}

// UnreachedError says that the hosts, or the directory on them, could not be reached or used.
type UnreachedError struct{ error }

func (e UnreachedError) Unwrap() error { return e.error }

func unreached(err error) error {
	if err == nil {
		return nil
	}
	return UnreachedError{err}
}

// Unreached returns the record of a run that stopped at its set-up, so that a history shows that it was tried.
func Unreached(options Options, why error) *results.Run {
	run := newRun(options)
	run.Problems = []string{why.Error()}
	return run
}

func newRun(options Options) *results.Run {
	run := &results.Run{
		Format: results.Format, Catalogue: probes.Edition, Tool: version.String(), Settings: options.Settings,
		Label: cmp.Or(options.Label, path.Base(options.Targets[0].Path)), Started: time.Now().UTC().Truncate(time.Second),
		Probes: []results.Probe{}, Benchmarks: []results.Benchmark{}, Traces: []results.Trace{}, Verdicts: []results.Verdict{},
	}
	for _, t := range options.Targets {
		run.Hosts = append(run.Hosts, results.Host{Name: t.Name, Path: t.Path, Options: []string{}})
	}
	return run
}

// Run carries out a run. If the set-up fails there is only an error. If ctx ends there is a partial run.
func Run(ctx context.Context, options Options) (*results.Run, error) {
	started, r := time.Now(), &runner{Options: options, run: newRun(options)}
	defer r.Status.Clear()
	err := r.connectAndPlay(ctx)
	r.run.Duration = time.Since(started)
	if err != nil && ctx.Err() == nil {
		for _, problem := range r.run.Problems {
			err = errors.Join(err, errors.New(problem))
		}
		return nil, err
	}
	return r.run, nil
}

func (r *runner) connectAndPlay(ctx context.Context) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	defer remote.CloseAll(r.hosts)
	defer r.watchInterrupts(ctx)()
	// Clean-up goes on after Ctrl-C, within its own deadlines.
	after := context.WithoutCancel(ctx)
	defer r.reportStuck(after)
	if err := r.gatherFacts(ctx); err != nil {
		return err
	}
	if r.OnFacts != nil {
		r.OnFacts(r.run.Hosts)
	}
	if err := r.confirmFaults(ctx); err != nil {
		return err
	}
	r.Status.Show("checking the directory")
	err := r.space.Create(ctx, r.hosts, min(r.Dialer.Timeout, scene.RealLimits(r.Dialer.Timeout).Release), r.Status.Say)
	if !errors.As(err, new(workspace.NotMadeError)) || ctx.Err() != nil || r.hosts[0].Health().Err() != nil {
		defer r.cleanUp(after)
	}
	if slow, is := errors.AsType[workspace.SlowCacheError](err); is {
		r.recordSlowCache(after, slow)
		return nil
	} else if err != nil {
		return unreached(err)
	}
	r.checkOpenFiles(ctx)
	for i, skew := range r.space.FileTimeSkews(ctx, r.hosts) {
		r.run.Hosts[i].FileTimeSkew = skew
	}
	if err := remote.Each(r.hosts, func(h *remote.Host) error { return h.StartTrace(ctx, r.Trace) }); err != nil {
		return err
	}
	if r.OnReady != nil {
		r.OnReady()
	}
	r.play(ctx)
	return nil
}

func (r *runner) connect(ctx context.Context) (err error) {
	r.Status.Show("connecting")
	r.hosts, err = remote.ConnectAll(ctx, r.Dialer, r.Targets, r.User)
	return unreached(err)
}

// gatherFacts gathers the hosts' facts, and changes nothing.
func (r *runner) gatherFacts(ctx context.Context) error {
	if err := workspace.Enter(ctx, r.hosts); err != nil {
		return unreached(err)
	}
	for i, h := range r.hosts {
		r.run.Hosts[i] = h.Facts()
		r.run.Hosts[i].User = r.User
	}
	first := r.run.Hosts[0]
	r.run.CrossHost, r.run.Label = crossHost(r.run.Hosts), cmp.Or(r.Label, path.Base(first.Path))
	r.space = workspace.New(time.Now().Add(r.longest()))
	r.run.ID = r.space.ID
	return unreached(workspace.CheckRoom(r.hosts, r.bytes()))
}

func (r *runner) play(interruptible context.Context) {
	// The run must end by the deadline in its directory's note, since locktrial clean may remove the directory after it.
	timed, cancel := context.WithDeadlineCause(interruptible, r.space.Deadline.Add(-r.Dialer.Timeout), errors.New("the run reached its deadline"))
	defer cancel()
	ctx, stop := context.WithCancelCause(timed)
	defer stop(nil)
	r.stop = stop
	for _, h := range r.hosts {
		r.unwatch = append(r.unwatch, r.watch(h))
	}
	after := context.WithoutCancel(ctx)
	r.probe(ctx, after)
	r.closeFiles(ctx)
	r.race(ctx)
	r.benchmark(ctx)
	r.closeFiles(ctx)
	r.judgeStalls()
	r.checkSetUp(ctx)
	for _, f := range r.faults() {
		// A host that loses power takes its trace with it, so this is the last chance.
		if f.KillsHolder || f.LosesHolder && r.Hooks[fault.FenceHook] != "" {
			r.endTraces(after)
		}
		r.rehearsing.Lock()
		r.rehearse(ctx, f)
		r.rehearsing.Unlock()
	}
	r.endTraces(after)
	r.run.Complete = ctx.Err() == nil
	if !r.run.Complete && interruptible.Err() == nil {
		r.problem(scene.Reason(context.Cause(ctx)))
	}
}

// watch ends the run when a host is lost or cannot use its mount, since every probe needs every host.
func (r *runner) watch(h *remote.Host) (unwatch func() bool) {
	return context.AfterFunc(h.Usable(), func() { r.stop(context.Cause(h.Usable())) })
}

// closeFiles ends a phase, so that none of its locks or RPCs fall into the next.
func (r *runner) closeFiles(ctx context.Context) {
	_ = remote.Each(r.hosts, func(h *remote.Host) error { h.CloseFiles(ctx); return nil })
}

func (r *runner) endTraces(ctx context.Context) {
	if len(r.run.Traces) > 0 {
		return
	}
	for _, h := range r.hosts {
		r.run.Traces = append(r.run.Traces, h.EndTrace(ctx))
	}
}

func (r *runner) problem(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Problems = append(r.run.Problems, text)
}

func (r *runner) cleanUp(ctx context.Context) {
	r.Status.Show("cleaning up")
	limit := r.Dialer.Timeout
	for _, h := range r.hosts {
		// If one host's mount hangs, the others probably hang too. The run has waited for that once already.
		if h.Health().Err() != nil && !h.Closed() {
			limit = min(limit, 5*time.Second)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("the mount does not answer"))
	defer cancel()
	// Errors here mean a lost host, which the removal will meet again.
	_ = remote.Each(r.hosts, func(h *remote.Host) error {
		if _, err := h.StopWorkers(ctx, false); err != nil || h.Health().Err() != nil {
			return err
		}
		_, err := h.Do(ctx, call.Request{Op: call.Reset})
		return err
	})
	if err := r.space.Remove(ctx, r.hosts); err != nil {
		left := r.Targets[0]
		left.Path = path.Join(left.Path, r.space.Name())
		problem := fmt.Sprintf("%s was left behind (%v)", left, err)
		if reach := r.Settings.Reach; len(reach) > 0 && reach[0] == "run" {
			problem += "; remove it with: " + ui.ShellQuote(append([]string{"locktrial", "clean", "--id", r.space.ID}, reach[1:]...)...)
		}
		r.problem(problem)
	}
}

func (r *runner) reportStuck(ctx context.Context) {
	_ = remote.Each(r.hosts, func(h *remote.Host) error {
		stuck, err := h.StopWorkers(ctx, true)
		if len(stuck) > 0 {
			r.problem(fmt.Sprintf("host %s: processes %v were killed, and will stay until the mount answers", h.Target.Name, stuck))
		}
		return err // the agent of a lost host ends its workers by itself
	})
}
