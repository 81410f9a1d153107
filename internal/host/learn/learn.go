// Package learn traces what a program does under a directory, and writes the profile that follows from it.
package learn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/tracing"
	"locktrial/internal/ui"
)

// timeToExit is how long a command gets to shut down, which is part of its behaviour.
const timeToExit = time.Minute

// Options says which program to trace.
type Options struct {
	Name string
	// Directory is on Mount.
	Directory string
	Mount     *mountinfo.Info
	// Command is started and traced until it exits. Without one, PID is traced until it exits.
	Command []string
	PID     int
	// Duration, if set, ends the trace, and so stops Command.
	Duration time.Duration
	// Say shows a message to the user.
	Say func(string)
}

// Profile traces the program and its children, and returns a profile as TOML. The end of ctx ends the trace.
func Profile(ctx context.Context, options Options) (string, error) {
	directory, err := openDirectory(options.Directory)
	if err != nil {
		return "", err
	}
	tracer, err := tracing.Attach(options.Mount, bpf.Options{Operations: bpf.AllOperations, Directory: directory.inode, OnlyFollowed: true}, "run it with sudo")
	if err != nil {
		return "", err
	}
	defer tracer.Close()
	if options.Duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.Duration)
		defer cancel()
	}
	seen, began := newBehaviour(directory), time.Now()
	if tracer.NoIOUring != nil {
		seen.unseen = append(seen.unseen, tracer.NoIOUring.Error())
	}
	follow := followCommand
	if len(options.Command) == 0 {
		follow = followProcess
	}
	ended, err := follow(ctx, tracer.Tracer, options, seen)
	if err != nil {
		return "", err
	}
	for more := true; more; {
		select {
		case <-ended:
			more = false
		case <-time.After(bpf.DrainInterval / 5): // a program on a local disk makes calls far faster than on a share
		}
		if err := tracer.Drain(seen.record); err != nil {
			return "", err
		}
	}
	if seen.lost, err = tracer.Lost(); err != nil {
		return "", err
	} else if seen.lost > 0 {
		options.Say(fmt.Sprintf("%s were lost, so the profile may lack rules", ui.Count(seen.lost, "call")))
	}
	return seen.profile(options.Name, time.Since(began))
}

// followCommand follows this process for as long as it takes to start the command, which so is followed from its first call.
func followCommand(ctx context.Context, tracer *bpf.Tracer, options Options, seen *behaviour) (<-chan struct{}, error) {
	command := exec.CommandContext(ctx, options.Command[0], options.Command[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(unix.SIGTERM) }, timeToExit
	if err := tracer.Follow(os.Getpid()); err != nil {
		return nil, err
	}
	defer tracer.Forget(os.Getpid())
	if err := command.Start(); err != nil {
		return nil, err
	}
	seen.program = filepath.Base(options.Command[0])
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := command.Wait(); err != nil && ctx.Err() == nil {
			options.Say(fmt.Sprintf("%s ended with %v, so it may not have done all that it does", options.Command[0], err))
		}
	}()
	return ended, nil
}

// followProcess follows a process that runs, with the descendants that it has already.
func followProcess(ctx context.Context, tracer *bpf.Tracer, options Options, seen *behaviour) (<-chan struct{}, error) {
	exit, err := unix.PidfdOpen(options.PID, 0)
	if err != nil {
		return nil, fmt.Errorf("process %d: %w", options.PID, err)
	}
	family, err := withDescendants(options.PID)
	for _, pid := range family {
		err = errors.Join(err, tracer.Follow(pid))
	}
	if err == nil {
		err = seen.addEarlierLocks(options.Mount, family)
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(exit))
	}
	seen.program = proc.Text(fmt.Sprintf("/proc/%d/comm", options.PID))
	seen.unseen = append(seen.unseen, "what it did before the trace, such as its start, apart from the locks that it still held")
	options.Say(fmt.Sprintf("tracing %s (pid %d); use it as you will in production", seen.program, options.PID))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer unix.Close(exit)
		for ready := 0; ready <= 0 && ctx.Err() == nil; {
			ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(exit), Events: unix.POLLIN}}, 100) // it fails only if interrupted
		}
	}()
	return ended, nil
}

func withDescendants(pid int) ([]int, error) {
	all, err := procfs.AllProcs()
	children := map[int][]int{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil { // or it has exited
			children[stat.PPID] = append(children[stat.PPID], process.PID)
		}
	}
	family := []int{pid}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family, err
}
