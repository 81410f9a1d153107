package learn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/ui"
)

// timeToExit is how long a command gets to shut down, which is part of its behaviour.
const timeToExit = time.Minute

// startCommand starts the command, and returns a channel that is closed once it and all its descendants have ended.
// The end of ctx stops them. This process must have no other children.
func startCommand(ctx context.Context, options Options) (<-chan struct{}, error) {
	// An orphan then becomes this process's child, and so can still be found, stopped and waited for.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	command := exec.Command(options.Command[0], options.Command[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		reap(ctx, command.Process.Pid, options)
	}()
	go func() {
		select {
		case <-ended:
		case <-ctx.Done():
			stop(ended, options)
		}
	}()
	return ended, nil
}

// reap returns when this process has no child left.
func reap(ctx context.Context, command int, options Options) {
	name := options.Command[0]
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		} else if pid != command || ctx.Err() != nil {
			continue
		}
		how := fmt.Sprint("exit status ", status.ExitStatus())
		if status.Signaled() {
			how = unix.SignalName(status.Signal())
		}
		if status != 0 {
			options.Say(fmt.Sprintf("%s ended with %s, so it may not have done all that it does", name, how))
		}
		if left := descendants(); len(left) > 0 {
			options.Say(fmt.Sprintf("%s has left %s running; the trace goes on until Ctrl-C", name, describe(left)))
		}
	}
}

// stop asks every descendant to end, and kills those that do not.
func stop(ended <-chan struct{}, options Options) {
	signalAll(unix.SIGTERM)
	signalAll(unix.SIGCONT) // a stopped process cannot act on SIGTERM
	select {
	case <-ended:
		return
	case <-time.After(time.Second):
	}
	options.Say(fmt.Sprintf("waiting up to %s for %s to end after SIGTERM; press Ctrl-C twice to send SIGKILL now",
		ui.Duration(timeToExit), describe(descendants())))
	select {
	case <-ended:
		return
	case <-options.Hurry:
	case <-time.After(timeToExit):
	}
	options.Say("sending SIGKILL to " + describe(descendants()))
	for { // a process may fork between the look and the signal
		signalAll(unix.SIGKILL)
		select {
		case <-ended:
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func descendants() []int {
	family, _ := withDescendants(os.Getpid()) // the trace could not have begun without /proc
	return family[1:]
}

func signalAll(signal unix.Signal) {
	for _, pid := range descendants() {
		_ = unix.Kill(pid, signal) // it may have ended since
	}
}

func describe(pids []int) string {
	const most = 3
	var names []string
	for _, pid := range pids[:min(len(pids), most)] {
		names = append(names, fmt.Sprintf("%s (pid %d)", proc.Text(fmt.Sprintf("/proc/%d/comm", pid)), pid))
	}
	if len(pids) > most {
		names = append(names, fmt.Sprint(len(pids)-most, " more"))
	}
	return ui.List(names)
}
