package remote

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
)

// Worker is a process on a host.
type Worker struct {
	host    *Host
	channel protocol.Channel
	pid     int
	// life ends when the agent reports that the process has exited.
	life context.Context
	end  context.CancelCauseFunc

	outstanding atomic.Int32
	halted      atomic.Bool // stopped or killed
	used        atomic.Bool // it still has the last probe's files open
}

func (h *Host) spawn(ctx context.Context) (*Worker, error) {
	w := &Worker{host: h}
	w.life, w.end = context.WithCancelCause(context.Background())
	h.mu.Lock()
	h.serial++
	w.channel = protocol.Channel(h.serial)
	h.workers[w.channel] = w
	h.mu.Unlock()
	reply, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.Spawn, Worker: w.channel})
	w.pid = reply.PID
	return w, err
}

// WorkIn sets the subdirectory of the target in which new workers start. The note is a file in it that stays until the run ends.
func (h *Host) WorkIn(directory, note string) {
	h.poolMu.Lock()
	defer h.poolMu.Unlock()
	h.directory, h.note = directory, path.Join(directory, note)
}

// AcquireWorker returns an idle worker, or starts one.
func (h *Host) AcquireWorker(ctx context.Context) (scene.Worker, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	h.poolMu.Lock()
	directory := h.directory
	for len(h.idle) > 0 {
		w := h.idle[len(h.idle)-1]
		if h.idle = h.idle[:len(h.idle)-1]; w.life.Err() == nil {
			h.poolMu.Unlock()
			return w, nil
		}
	}
	h.poolMu.Unlock()
	w, err := h.spawn(ctx)
	if err != nil {
		return nil, err
	}
	enter := []call.Request{{Op: call.Enter, Path: h.Target.Path}, {Op: call.Enter, Path: directory}}
	if _, err := h.await(ctx, w, call.Request{Op: call.Chain, Batch: enter}); err != nil {
		return nil, fmt.Errorf("a worker on %s could not enter the run's directory: %w", h.name, err)
	}
	return w, nil
}

// CloseFiles makes the idle workers close their files now, rather than at their next request.
func (h *Host) CloseFiles(ctx context.Context) {
	h.poolMu.Lock()
	idle := slices.Clone(h.idle)
	h.poolMu.Unlock()
	var closing sync.WaitGroup
	for _, w := range idle {
		if w.used.Load() {
			closing.Go(func() { _, _ = h.await(ctx, w, call.Request{Op: call.Ping}) }) // a hang shows in Health
		}
	}
	closing.Wait()
}

// StopWorkers kills the probes' workers, and with all set also the one behind Do. It returns the pids of those
// that did not exit.
func (h *Host) StopWorkers(ctx context.Context, all bool) ([]int, error) {
	h.poolMu.Lock()
	h.idle = nil
	h.poolMu.Unlock()
	// Exiting closes files, which can be slow. On a hung mount it may never end.
	request := protocol.AgentRequest{Op: protocol.StopWorkers, Timeout: min(h.timeout/2, 15*time.Second)}
	if h.health.Err() != nil {
		request.Timeout = time.Second
	}
	if !all && h.dirWorker != nil {
		request.Worker = h.dirWorker.channel
	}
	reply, err := h.Ask(ctx, request)
	return reply.Stuck, err
}

// PID returns the process's id on its host.
func (w *Worker) PID() int { return w.pid }

// Exited is closed when the agent has reported the process's end.
func (w *Worker) Exited() <-chan struct{} { return w.life.Done() }

// Start sends a request.
func (w *Worker) Start(request call.Request) <-chan call.Response {
	arrives := make(chan call.Response, 1)
	request.ResetFirst = w.used.Swap(false)
	w.outstanding.Add(1)
	send(w.host.connection, w.channel, request, func(reply call.Reply, err error) {
		w.outstanding.Add(-1)
		w.host.slowest.observe(request, reply)
		arrives <- call.Response{Reply: reply, Err: err}
	})
	return arrives
}

// Signal sends the process a signal.
func (w *Worker) Signal(ctx context.Context, signal syscall.Signal) error {
	w.halted.Store(signal != linux.SIGCONT)
	_, err := w.host.Ask(ctx, protocol.AgentRequest{Op: protocol.Signal, Worker: w.channel, Signal: signal})
	return err
}

// Release puts the worker back in the pool, or kills it if it is in the middle of something.
func (w *Worker) Release() {
	h := w.host
	if w.outstanding.Load() > 0 || w.halted.Load() {
		send(h.connection, protocol.AgentChannel, protocol.AgentRequest{Op: protocol.Signal, Worker: w.channel, Signal: linux.SIGKILL}, func(protocol.AgentReply, error) {})
		return
	}
	w.used.Store(true)
	h.poolMu.Lock()
	defer h.poolMu.Unlock()
	h.idle = append(h.idle, w)
}
