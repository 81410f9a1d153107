// Package live shows the lock calls, sync calls and requests of any process on a mount as they happen.
package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/account"
	"locktrial/internal/host/tracing"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Options says what to watch, and how to show it.
type Options struct {
	// Path is a file to show alone, or a directory whose files to show.
	Path       string
	Mount      *mountinfo.Info   // the one that holds Path
	User       *account.Identity // as whom to look at Path
	PIDs       []int             // none means every process
	SlowerThan time.Duration
	Duration   time.Duration // 0 means until the context ends
	Failures   bool          // print only what failed
	JSON       bool
}

// Watch prints events to out until the time is up or the context ends, and then a summary.
// It writes to notes when it is attached, and what it cannot trace.
func Watch(ctx context.Context, options Options, out, notes io.Writer) error {
	view := newView(out, options)
	wanted := bpf.Options{WholeMount: true, OnlyFollowed: len(options.PIDs) > 0, SlowerThan: options.SlowerThan}
	if view.file = findFile(ctx, options.User, options.Path); view.file != nil {
		wanted.Operations, wanted.Directory = bpf.Opening, view.file.directory
	}
	var unplaced error
	if view.directory, unplaced = findDirectory(ctx, options); view.directory != nil {
		wanted.OnlyDirectory, wanted.Directory = true, view.directory.inode
	}
	tracer, err := tracing.Attach(options.Mount, wanted, "run it with sudo")
	if err != nil {
		return err
	}
	defer tracer.Close()
	for _, pid := range options.PIDs {
		if err := tracer.Follow(pid); err != nil {
			return err
		}
	}
	start := bpf.Now()
	// Reading /proc waits for any process that is stuck in exec.
	waiters, err := proc.WithTimeout(ctx, longestWait, func() ([]waiter, error) {
		return view.directory.narrow(findWaiters(options.Mount, options.PIDs)), nil
	})
	gaps := gapsOf(ctx, tracer, options)
	if unplaced != nil {
		gaps = append(gaps, fmt.Sprintf("%s: %v, so the whole mount is shown", options.Path, unplaced))
	}
	if errors.Is(err, proc.ErrHung) {
		gaps = append(gaps, "reading /proc took too long, so calls that are blocked already will not show")
	}
	for _, gap := range gaps {
		fmt.Fprintln(notes, "locktrial:", ui.SafeLine(gap))
	}
	fmt.Fprintln(notes, attachedNote(options, view))
	if !options.JSON {
		_, _ = view.out.WriteString(columns()) // Flush reports a failure
	}
	if err := stream(ctx, tracer.Tracer, view, options.Duration); err != nil {
		return err
	}
	summary, err := summarise(tracer.Tracer, view, waiters, start)
	if err != nil {
		return err
	}
	summary.Reason = strings.Join(gaps, "; ")
	view.print(summary)
	return view.out.Flush()
}

// gapsOf lists what the trace will lack.
func gapsOf(ctx context.Context, tracer tracing.Attached, options Options) (gaps []string) {
	for _, missing := range []error{tracer.NoRequests, tracer.NoLostLocks} {
		if missing != nil {
			gaps = append(gaps, missing.Error())
		}
	}
	if !tracer.SeesRequests {
		return gaps
	}
	if err := sendStatfs(ctx, options.User, options.Path); err != nil && !errors.Is(err, context.Canceled) {
		gaps = append(gaps, fmt.Sprintf("statfs %s: %v, so requests made outside lock and sync calls may not show", options.Path, err))
	}
	return gaps
}

func attachedNote(options Options, v *view) string {
	until := "press Ctrl-C to stop"
	if options.Duration > 0 {
		until = "stopping in " + ui.Duration(options.Duration)
	}
	if v.file != nil {
		until = "showing only " + v.file.name + ", though the summary counts the whole mount; " + until
	} else if v.directory != nil {
		until = "showing only what is under " + v.directory.path + "; " + until
	}
	return ui.SafeLine(fmt.Sprintf("attached to %s (%s from %s); %s", options.Mount.Mountpoint, options.Mount.FSType, options.Mount.Source, until))
}

func stream(ctx context.Context, tracer *bpf.Tracer, view *view, duration time.Duration) error {
	if duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, duration)
		defer cancel()
	}
	ticker := time.NewTicker(bpf.DrainInterval)
	defer ticker.Stop()
	for ending := false; !ending; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			ending = true
		}
		if err := tracer.Drain(view.show); err != nil {
			return err
		}
		lost, err := tracer.Lost()
		if err != nil {
			return err
		}
		view.showLost(lost)
		if err := view.out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func summarise(tracer *bpf.Tracer, view *view, waiters []waiter, start time.Duration) (summaryRecord, error) {
	blocked, err := tracer.Blocked()
	if err != nil {
		return summaryRecord{}, err
	}
	syscalls, err := tracer.Syscalls()
	if err != nil {
		return summaryRecord{}, err
	}
	now := bpf.Now()
	host, _ := os.Hostname() // it is only a label
	summary := summaryRecord{
		heading: view.heading("summary", start), Duration: now - start, Blocked: []callRecord{},
		Trace: results.Trace{
			Host: host, Source: results.SourceEBPF, Syscalls: syscalls, RPCs: view.requests.Stats(),
			LostEvents: view.lostEvents, LostLocks: view.lostLocks,
		},
	}
	earlier := stillWaiting(waiters, blocked, start, now)
	for i, call := range append(earlier, blocked...) {
		described := describe(call, view.heading("blocked", call.Start))
		described.Earlier = i < len(earlier)
		if view.file == nil || view.file.inodes[call.Inode] || call.File == view.file.name {
			summary.Blocked = append(summary.Blocked, described)
		}
	}
	return summary, nil
}
