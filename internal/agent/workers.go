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

	"locktrial/internal/frugal"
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
	stdin, stdout, err := startPiped(command)
	if err != nil {
		return 0, fmt.Errorf("starting a worker: %w", err)
	}
	started := &child{process: command.Process, link: wire.NewLink(frugal.NewStream(stdout), frugal.NewStream(stdin)), exited: make(chan struct{})}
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
		_, _ = stdin.Close(), stdout.Close()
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

// startPiped starts a command, and returns our ends of its input and output.
func startPiped(command *exec.Cmd) (stdin, stdout *os.File, err error) {
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	if err = errors.Join(inErr, outErr); err == nil {
		command.Stdin, command.Stdout = theirIn, theirOut
		err = command.Start()
	}
	_, _ = theirIn.Close(), theirOut.Close() // a nil file takes no harm
	if err != nil {
		_, _ = stdin.Close(), stdout.Close()
	}
	return stdin, stdout, err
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
