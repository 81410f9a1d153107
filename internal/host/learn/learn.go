// Package learn traces what a program does under a directory, and writes the profile that follows from it.
package learn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/activity"
	"locktrial/internal/host/tracing"
	"locktrial/internal/ui"
)

// Options says which program to trace.
type Options struct {
	Name string
	// Directory is on Mount.
	Directory string
	Mount     *mountinfo.Info
	// Command is started, and traced until it and its descendants have exited.
	// Without one, PID is traced until it exits.
	Command []string
	PID     int
	// Duration, if set, ends the trace, and so stops Command.
	Duration time.Duration
	// Hurry, once it is closed, cuts short the time that Command gets to stop.
	Hurry <-chan struct{}
	// Say shows a message to the user.
	Say func(string)
}

// Learnt is what a trace has shown.
type Learnt struct {
	// Profile is in TOML.
	Profile string
	// Open has the reasons of the rules that leave the answer open.
	Open []string
	seen *behaviour
}

// Used reports whether the program used the file at a path, which need not exist any more.
func (l Learnt) Used(path string) bool { return l.seen.files[l.seen.directory.nameAt(path)] != nil }

// Trace traces the program and its children. The end of ctx ends the trace.
func Trace(ctx context.Context, options Options) (Learnt, error) {
	directory, err := openDirectory(options.Directory)
	if err != nil {
		return Learnt{}, err
	}
	store, err := directory.store(options.Mount)
	if err != nil {
		return Learnt{}, err
	}
	// Asking for every operation makes one that the tracer gains later an open question, until it has a rule.
	files, wanted := activity.NewFiles(options.Mount, store, ^bpf.Operation(0))
	wanted.OnlyFollowed = true
	tracer, err := tracing.Attach(options.Mount, wanted, "run it with sudo")
	if err != nil {
		return Learnt{}, err
	}
	defer tracer.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if options.Duration > 0 {
		defer time.AfterFunc(options.Duration, cancel).Stop()
	}
	seen, began := newBehaviour(directory, files), time.Now()
	follow := followCommand
	if len(options.Command) == 0 {
		follow = followProcess
	}
	ended, err := follow(ctx, tracer.Tracer, options, seen)
	if err != nil {
		return Learnt{}, err
	}
	for more := true; more; {
		select {
		case <-ended:
			more = false
		case <-time.After(bpf.DrainInterval / 5): // a program on a local disk makes calls far faster than on a share
		}
		if err := tracer.Drain(seen.record); err != nil {
			cancel()
			<-ended
			return Learnt{}, err
		}
		files.Forget()
	}
	mounts, err := proc.Mounts()
	if err != nil {
		return Learnt{}, err
	}
	for _, gap := range files.Covered(mounts) {
		seen.leaveOpen(unplacedFiles, gap)
	}
	seen.endedByItself = ctx.Err() == nil
	if lost, err := tracer.Lost(); err != nil {
		return Learnt{}, err
	} else if lost > 0 {
		seen.leaveOpen(lostCalls, ui.Count(lost, "call")+" lost")
	}
	learnt := Learnt{seen: seen}
	learnt.Profile, err = seen.profile(options.Name, time.Since(began))
	for _, q := range seen.questions() {
		learnt.Open = append(learnt.Open, q.why)
	}
	return learnt, err
}

// followCommand follows this process for as long as it takes to start the command, which so is followed from its first call.
func followCommand(ctx context.Context, tracer *bpf.Tracer, options Options, seen *behaviour) (<-chan struct{}, error) {
	if err := tracer.Follow(os.Getpid()); err != nil {
		return nil, err
	}
	defer tracer.Forget(os.Getpid())
	seen.program = filepath.Base(options.Command[0])
	return startCommand(ctx, options)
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
	seen.leaveOpen(unseenStart, fmt.Sprint("--pid ", options.PID))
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
