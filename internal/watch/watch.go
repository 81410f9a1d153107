// Package watch follows the users' own programs on all their hosts at once. It puts their locks and writes on one
// timeline, and raises an alarm on two holders and on two writers. It writes nothing to the share.
package watch

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/version"
	"locktrial/internal/fault"
	"locktrial/internal/protocol"
	"locktrial/internal/remote"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/probes"
	"locktrial/results"
)

const saveInterval = time.Minute

// Options says what to watch, and for how long.
type Options struct {
	Targets []target.Target
	Dialer  transport.Dialer
	// User is the account that looks at the directory, if root may not.
	User  string
	Label string
	// Reach is saved as the run's Settings.Reach, from which a report learns the names to redact.
	Reach []string
	// Duration of 0 means until the context ends, or with a Fault until that is over.
	Duration time.Duration

	// Fault, if set, is made on the holder of a lock that another host waits for.
	Fault        results.FaultKind
	FaultTimeout time.Duration
	Hooks        fault.Hooks
	// LocalFiles are this machine's files that the fault must not cut off.
	LocalFiles []string
	NotUndone  *fault.WarningFile
	// Confirm is asked before a built-in fault, with what it will do. If it returns an error, the watch ends with that.
	Confirm func(fault.Injector) error

	// Say shows a message, and Show an event, with the time at which the watch began.
	Say  func(string)
	Show func(began time.Time, event results.Event)
	// Save is given the watch so far, now and then.
	Save func(*results.Run)
}

type watcher struct {
	Options
	began time.Time
	facts []results.Host
	// neighbours is by the names of the hosts.
	neighbours map[string]protocol.Neighbours

	mu sync.Mutex
	*record
	connections map[*session]*remote.Host
}

// Run watches until the time is up or ctx ends. If the set-up fails, or a fault is refused before any alarm, there is only an error.
func Run(ctx context.Context, options Options) (*results.Run, error) {
	w := &watcher{Options: options, connections: map[*session]*remote.Host{}}
	show, flush := w.showInBackground()
	defer flush()
	w.record = newRecord(show)
	hosts, err := w.connectAll(ctx)
	if err != nil {
		return nil, err
	}
	w.began = time.Now() // logging in is no part of the duration
	if len(hosts) == 1 {
		w.gap(0, "", "one host only: no other host's locks or writes were seen")
	}
	byNames := func(a, b hostPair) int { return slices.Compare(a[:], b[:]) }
	for _, pair := range slices.SortedFunc(maps.Keys(w.unmatched), byNames) {
		w.gap(0, "", fmt.Sprintf("nothing shows that %s and %s have the same directory: "+
			"mount it from the same source on both", pair[0], pair[1]))
	}
	// The hosts outlast ctx, for their last reports and to undo a fault.
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	w.locked(func() {
		for _, h := range hosts {
			s := w.startSession(h)
			running.Go(func() { w.follow(following, h, s) })
		}
	})
	running.Go(func() { w.keepSaving(following) })
	if w.Fault != "" {
		err = w.rehearse(ctx)
	}
	if err == nil && (w.Fault == "" || w.Duration > 0) {
		w.waitForEnd(ctx)
	}
	stop()
	running.Wait()
	if err != nil && len(w.alarms) == 0 {
		return nil, err
	} else if err != nil {
		w.gap(w.now(), "", err.Error())
	}
	w.finish(w.now())
	return w.run(true), nil
}

// showInBackground keeps a reader that has stopped, such as a pager, from holding up the undoing of a fault. If it falls
// far behind, it misses events, which the saved timeline still has.
func (w *watcher) showInBackground() (show func(results.Event), flush func()) {
	queue := make(chan results.Event, 10_000)
	var showing sync.WaitGroup
	showing.Go(func() {
		for event := range queue {
			w.Show(w.began, event)
		}
	})
	show = func(event results.Event) {
		select {
		case queue <- event:
		default:
		}
	}
	return show, func() { close(queue); showing.Wait() }
}

func (w *watcher) now() time.Duration { return time.Since(w.began) }

func (w *watcher) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *watcher) connectAll(ctx context.Context) ([]*remote.Host, error) {
	hosts, err := remote.ConnectAll(ctx, w.Dialer, w.Targets, w.User)
	if err != nil {
		return nil, err
	}
	if err = remote.Each(hosts, func(h *remote.Host) error { return enter(ctx, h) }); err == nil {
		err = refuseOddTargets(hosts)
	}
	stores := make([]store, len(hosts))
	if err == nil {
		w.neighbours = neighboursOf(hosts)
		err = remote.Each(hosts, func(h *remote.Host) error {
			place, err := h.StartWatch(ctx, w.neighbours[h.Target.Name])
			stores[slices.Index(hosts, h)] = store{h.Facts(), h.Dir().Inode, place}
			return err
		})
	}
	if err != nil {
		remote.CloseAll(hosts)
		return nil, err
	}
	w.unmatched = unmatchedPairs(stores)
	w.flockIsRange = hostinfo.Served(hosts[0].Facts())
	w.sameInodes = !slices.ContainsFunc(hosts, func(h *remote.Host) bool { return h.Dir().Inode != hosts[0].Dir().Inode })
	for _, h := range hosts {
		if w.facts = append(w.facts, h.Facts()); hostinfo.FUSE(h.Facts()) {
			w.unseen = append(w.unseen, h.Target.Name+": locks that a FUSE daemon granted before the watch, or that have passed to another process")
		}
	}
	return hosts, nil
}

func (w *watcher) waitForEnd(ctx context.Context) {
	if w.Duration == 0 {
		<-ctx.Done()
	} else {
		pause(ctx, w.Duration-w.now())
	}
}

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// keepSaving judges the reports as they come. It saves at once after an alarm, so that a killed watch leaves it in its file.
func (w *watcher) keepSaving(ctx context.Context) {
	savedAt, savedAlarms := w.now(), 0
	for pause(ctx, reportInterval) {
		var sofar *results.Run
		w.locked(func() {
			if w.advance(w.now()); len(w.alarms) > savedAlarms || w.now()-savedAt > saveInterval {
				sofar, savedAt, savedAlarms = w.run(false), w.now(), len(w.alarms)
			}
		})
		if sofar != nil {
			w.Save(sofar)
		}
	}
}

func (w *watcher) run(complete bool) *results.Run {
	run := &results.Run{
		Format: results.Format, Catalogue: probes.Edition, Tool: version.String(), Label: w.Label,
		Started: w.began.UTC(), Duration: w.now(), Complete: complete, Hosts: slices.Clone(w.facts), Watch: w.saved(), Settings: results.Settings{Reach: w.Reach},
		Probes: []results.Probe{}, Benchmarks: []results.Benchmark{}, Traces: []results.Trace{}, Verdicts: []results.Verdict{},
	}
	if run.Label == "" {
		run.Label = path.Base(w.Targets[0].Path)
	}
	run.CrossHost = slices.ContainsFunc(w.facts, func(h results.Host) bool { return hostinfo.DifferentKernels(h, w.facts[0]) })
	return run
}
