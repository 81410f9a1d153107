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

	"locktrial/internal/plain"
	"locktrial/internal/wire"
	"locktrial/internal/worker"
)

type child struct {
	process *os.Process
	link    *wire.Link
	exited  chan struct{}
}

func (a *agent) worker(channel wire.Channel) *child {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.workers[channel]
}

func (a *agent) spawn(channel wire.Channel) (pid int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	a.mu.Lock()
	command := exec.Command(self, worker.Args(a.identity)...)
	a.mu.Unlock()
	// In a group of its own, a stopped worker is woken by the kernel if the agent dies.
	command.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	var stderr plain.Tail
	command.Stderr = &stderr
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = command.Start()
	}
	if err != nil {
		return 0, fmt.Errorf("starting a worker: %w", err)
	}
	started := &child{process: command.Process, link: wire.NewLink(stdout, stdin), exited: make(chan struct{})}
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
		a.link.Send(wire.Encode(channel, wire.Notice, strings.TrimSpace(command.ProcessState.String()+" "+stderr.String())))
	}()
	return pid, nil
}

func (a *agent) relay(from *child, channel wire.Channel) {
	for {
		frame, err := from.link.Receive()
		if err != nil {
			return
		}
		frame.Channel = channel // a worker has less privilege, and speaks only for itself
		a.link.Send(frame)
	}
}

func (a *agent) signal(channel wire.Channel, signal syscall.Signal) error {
	to := a.worker(channel)
	if to == nil {
		return errors.New("a worker has exited")
	}
	return to.process.Signal(signal)
}

// dismiss kills every worker but one, and returns the ids of those that would not go in time.
func (a *agent) dismiss(keep wire.Channel, patience time.Duration) (stuck []int) {
	var doomed []*child
	a.mu.Lock()
	for channel, worker := range a.workers {
		if channel != keep {
			_ = worker.process.Kill() // it may have exited already
			doomed = append(doomed, worker)
		}
	}
	a.mu.Unlock()
	grace, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, worker := range doomed {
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
