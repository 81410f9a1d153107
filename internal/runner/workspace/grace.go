package workspace

import (
	"context"
	"fmt"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/remote"
	"locktrial/internal/ui"
)

const (
	// usualGrace is the grace period of Linux's lockd, whatever the NFSv4 lease is.
	usualGrace = 90 * time.Second
	// promptLock is the longest that a first lock takes without a reason.
	promptLock = 3 * time.Second
)

// awaitGrace waits while an NFS server that has just made our directory grants no lock. It does so in its grace period,
// after a start, and that wait is no stall of the storage. Any other trouble is left for the probes to find.
func (w Workspace) awaitGrace(ctx context.Context, h *remote.Host, limit time.Duration, say func(string)) {
	if !hostinfo.NFS(h.Facts()) {
		return
	}
	h.WorkIn(w.Name(), noteFile)
	worker, err := h.AcquireWorker(ctx)
	if err != nil {
		return
	}
	defer h.ForgetSlowestCall()
	defer func() { _ = worker.Signal(context.WithoutCancel(ctx), linux.SIGKILL) }() // a lost host ends it too
	grace, began := max(h.Facts().Lease, usualGrace), time.Now()
	explain := time.AfterFunc(promptLock, func() {
		say(fmt.Sprintf("waiting for the first lock: a server that has just started grants none in its grace period, of up to %s", ui.Duration(grace)))
	})
	defer explain.Stop()
	// The client holds the call or refuses it. If it holds it, it asks again only every 15 s.
	patience := min(grace+30*time.Second, limit)
	for try := 0; time.Since(began) < grace; try++ {
		select {
		case got := <-worker.Start(firstLock(try)):
			if got.Err != nil || len(got.Batch) < 2 || got.Batch[1].Errno != linux.EAGAIN {
				return
			}
			time.Sleep(time.Second)
		case <-time.After(patience):
			return
		case <-ctx.Done():
			return
		}
	}
}

// firstLock locks a new file, which nobody else can have locked.
func firstLock(try int) call.Request {
	const file = 1
	return call.Request{Op: call.Batch, Batch: []call.Request{
		{Op: call.Open, File: file, Path: fmt.Sprint("grace", try), Flags: call.Create, Mode: 0o600},
		{Op: call.Locking, File: file, Lock: call.Lock{API: call.Fcntl, Action: call.Try, Type: call.Exclusive}},
		{Op: call.Close, File: file},
	}}
}
