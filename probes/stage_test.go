package probes_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"locktrial/internal/host/agent"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/remote"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/scene"
	"locktrial/results"
)

// hosts are two real agents on one local directory. A proof puts a wrong syscall layer over them.
var hosts []*remote.Host

func TestMain(m *testing.M) {
	role, found := agent.Role(os.Args)
	if !found {
		role = func() error { return withHosts(m) }
	}
	if err := role(); err != nil {
		log.Fatal(err)
	}
}

func withHosts(m *testing.M) error {
	dir, err := os.MkdirTemp("", "locktrial-proof-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx := context.Background()
	hosts, err = remote.ConnectAll(ctx, transport.Dialer{Timeout: time.Minute}, []target.Target{{Name: "a", Path: dir}, {Name: "b", Path: dir}}, "")
	if err != nil {
		return err
	}
	defer remote.CloseAll(hosts)
	if err := workspace.Enter(ctx, hosts); err != nil {
		return err
	}
	if err := errors.Join(workspace.New(time.Now()).Create(ctx, hosts, time.Minute, nil), hosts[0].StartTrace(ctx, protocol.TraceOff), hosts[1].StartTrace(ctx, protocol.TraceOff)); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}

// layer stands between a scene and the kernel. Either function may be nil.
type layer struct {
	call func(p *process, r call.Request) call.Reply
	// signal reports whether the signal should still be sent.
	signal func(p *process, signal syscall.Signal) bool
}

// world is one scene's processes, seen through a layer.
type world struct {
	layer
	mu        sync.Mutex
	processes []*process
}

var scenes atomic.Int32

// setUp returns a scene's setup in which every call goes through the layer.
func (w *world) setUp(placement scene.Placement, limits scene.Limits) scene.Setup {
	a, b := &host{hosts[0], w, 0}, &host{hosts[1], w, 1}
	if placement == scene.OneHost {
		b = a
	}
	return scene.Setup{Name: fmt.Sprint("scene", scenes.Add(1)), Hosts: []scene.Host{a, b}, Limits: limits, Seed: 1}
}

// dropLocks releases, behind their backs, every lock of the processes that match.
func (w *world) dropLocks(of func(*process) bool) {
	w.mu.Lock()
	processes := slices.Clone(w.processes)
	w.mu.Unlock()
	for _, p := range processes {
		for _, held := range p.locked() {
			if of(p) {
				p.real(call.Request{Op: call.Locking, File: held.File, Lock: call.Lock{API: held.Lock.API, Action: call.Unlock}})
			}
		}
	}
}

type host struct {
	*remote.Host
	world *world
	index int
}

// Facts gives each host a kernel of its own.
func (h *host) Facts() results.Host {
	facts := h.Host.Facts()
	facts.BootID = facts.Name
	return facts
}

// A busy machine's disk must not pass for a stalled mount. The tests of stalls bring their own canary.
func (h *host) StartCanary() {}

func (h *host) AwaitCanary(context.Context, time.Time) (time.Duration, error) { return 0, nil }

func (h *host) AcquireWorker(ctx context.Context) (scene.Worker, error) {
	worker, err := h.Host.AcquireWorker(ctx)
	p := &process{Worker: worker, world: h.world, host: h.index, opens: map[call.Handle]call.Request{}}
	h.world.mu.Lock()
	defer h.world.mu.Unlock()
	h.world.processes = append(h.world.processes, p)
	return p, err
}

type process struct {
	scene.Worker
	world *world
	host  int

	mu    sync.Mutex
	opens map[call.Handle]call.Request
	locks []call.Request // the lock calls that were granted since the last unlock
}

func (p *process) Start(r call.Request) <-chan call.Response {
	if p.world.call == nil || r.Op == call.Ping {
		return p.Worker.Start(r)
	}
	arrives := make(chan call.Response, 1)
	go func() {
		answer := call.Response{Reply: p.through(r)}
		select {
		case <-p.Exited():
			answer = call.Response{Err: errors.New("the worker has ended")}
		default:
		}
		arrives <- answer
	}()
	return arrives
}

func (p *process) through(r call.Request) (reply call.Reply) {
	if r.Op != call.Batch && r.Op != call.Chain {
		return p.world.call(p, r)
	}
	for i, step := range r.Batch {
		reply.Batch = append(reply.Batch, p.through(step))
		if reply.Took += reply.Batch[i].Took; r.Op == call.Chain && reply.Batch[i].Errno != 0 {
			break
		}
	}
	return reply
}

// real makes the call in the kernel. It leaves out fsync, which on a busy disk takes longer than the proofs' limits.
func (p *process) real(r call.Request) call.Reply {
	if r.Op == call.Fsync {
		return call.Reply{}
	}
	outcome := <-p.Worker.Start(r)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case outcome.Err != nil:
		outcome.Errno = syscall.ESRCH
	case r.Op == call.Open:
		p.opens[r.File] = r
	case takes(r) && outcome.Errno == 0:
		p.locks = append(p.locks, r)
	case r.Lock.Action == call.Unlock:
		p.locks = slices.DeleteFunc(p.locks, func(held call.Request) bool {
			return held.File == r.File && (held.Lock.Range == r.Lock.Range || r.Lock.Range == scene.Whole)
		})
	}
	return outcome.Reply
}

func (p *process) Signal(ctx context.Context, signal syscall.Signal) error {
	if p.world.signal != nil && !p.world.signal(p, signal) {
		return nil
	}
	return p.Worker.Signal(ctx, signal)
}

// Release never lets a worker be used again if a layer may still be making calls in it.
func (p *process) Release() {
	if p.world.call != nil {
		_ = p.Worker.Signal(context.Background(), syscall.SIGKILL) // it may be gone already
	}
	p.Worker.Release()
}

func (p *process) path(r call.Request) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Path != "" {
		return r.Path
	}
	return p.opens[r.File].Path
}

func (p *process) locked() []call.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.locks)
}

// holds reports whether the process has a lock on exactly the request's range.
func (p *process) holds(r call.Request) bool {
	return slices.ContainsFunc(p.locked(), func(held call.Request) bool { return held.File == r.File && held.Lock.Range == r.Lock.Range })
}

func takes(r call.Request) bool { return r.Lock.Action == call.Try || r.Lock.Action == call.Wait }
