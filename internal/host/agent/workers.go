package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/host/worker"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

type child struct {
	process *os.Process
	link    *protocol.Link
	exited  chan struct{}
}

func (a *agent) worker(channel protocol.Channel) *child {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.workers[channel]
}

func (a *agent) spawn(channel protocol.Channel) (pid int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	a.mu.Lock()
	command := exec.Command(self, worker.Args(a.identity)...)
	a.mu.Unlock()
	// If the agent dies, this process group is orphaned, and the kernel sends SIGCONT to a stopped worker
	// (setpgid(2)). The worker then sees EOF and exits.
	command.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	var stderr ui.Tail
	command.Stderr = &stderr
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = command.Start()
	}
	if err != nil {
		return 0, fmt.Errorf("starting a worker: %w", err)
	}
	started := &child{process: command.Process, link: protocol.NewLink(stdout, stdin), exited: make(chan struct{})}
	pid = command.Process.Pid
	trace := a.trace.Load()
	if trace != nil {
		_ = trace.Follow(pid) // the trace records it, and tracing never changes a result
	}
	a.mu.Lock()
	a.workers[channel] = started
	a.mu.Unlock()
	go func() {
		a.relay(started, channel)
		_ = command.Wait() // its state is reported below
		if trace != nil {
			trace.Forget(pid)
		}
		a.mu.Lock()
		delete(a.workers, channel)
		a.mu.Unlock()
		close(started.exited)
		a.link.Send(protocol.Encode(channel, protocol.Notice, strings.TrimSpace(command.ProcessState.String()+" "+stderr.String())))
	}()
	return pid, nil
}

func (a *agent) relay(from *child, channel protocol.Channel) {
	for {
		frame, err := from.link.Receive()
		if err != nil {
			return
		}
		frame.Channel = channel // a worker must not send as another worker or as the agent
		a.link.Send(frame)
	}
}

func (a *agent) signal(channel protocol.Channel, signal syscall.Signal) error {
	to := a.worker(channel)
	if to == nil {
		return errors.New("a worker has exited")
	}
	return to.process.Signal(signal)
}

// stopWorkers kills every worker except keep, and returns the pids of those still alive after limit.
func (a *agent) stopWorkers(keep protocol.Channel, limit time.Duration) (stuck []int) {
	var killed []*child
	a.mu.Lock()
	for channel, worker := range a.workers {
		if channel != keep {
			_ = worker.process.Kill() // it may have exited already
			killed = append(killed, worker)
		}
	}
	a.mu.Unlock()
	grace, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, worker := range killed {
		select {
		case <-worker.exited:
		case <-grace.Done():
		}
		select {
		case <-worker.exited:
		default:
			stuck = append(stuck, worker.process.Pid)
		}
	}
	slices.Sort(stuck)
	return stuck
}
