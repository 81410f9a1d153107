package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/remote"
	"locktrial/internal/ui"
	"locktrial/results"
)

const (
	reportInterval    = 250 * time.Millisecond
	statfsInterval    = 500 * time.Millisecond
	reconnectInterval = 2 * time.Second
)

func enter(ctx context.Context, h *remote.Host) error {
	err := h.Enter(ctx)
	errno, _ := errors.AsType[linux.Errno](err)
	if errno == 0 {
		return err
	}
	return ui.WithHint(fmt.Errorf("host %s: %s: %w", h.Target.Name, h.Target.Path, err), map[linux.Errno]string{
		linux.ENOTDIR: "name the store's directory, not a file in it",
		linux.ENOENT:  "check the path, and that the share is mounted",
		linux.EACCES:  "add --user with the application's account",
	}[errno])
}

func (w *watcher) startSession(h *remote.Host) *session {
	s := w.connect(h.Target.Name, w.now())
	w.connections[s] = h
	facts := h.Facts()
	w.timeline.important(results.Event{At: w.now(), Kind: results.EventNote, Host: s.Host, Text: fmt.Sprintf("watching %s (%s from %s)", facts.Path, facts.FSType, facts.Source)})
	return s
}

// follow gathers a host's reports until ctx ends. If it loses the host, it connects again.
func (w *watcher) follow(ctx context.Context, h *remote.Host, s *session) {
	for {
		err := w.gather(ctx, h, s)
		h.Close()
		if err == nil {
			return
		}
		w.locked(func() {
			delete(w.connections, s)
			if s.gone = true; s.Host != w.crashed {
				w.gap(s.reported, s.Host, fmt.Sprintf("%s was not watched all the time: %v", s.Host, err))
			} else {
				w.crashed, w.unseen = "", append(w.unseen, s.Host+": from its crash until it had the share mounted again")
			}
		})
		if h = w.reconnect(ctx, h); h == nil {
			return
		}
		w.locked(func() { s = w.startSession(h) })
	}
}

// gather asks for a last report when ctx ends.
func (w *watcher) gather(ctx context.Context, h *remote.Host, s *session) error {
	// A host that has fallen silent gets a few seconds for its last report.
	reporting, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stallAfter, func() { giveUp(errors.New("it gave no last report")) }) })()
	var asking sync.WaitGroup
	defer asking.Wait()
	defer giveUp(nil)
	asking.Go(func() {
		for more := true; more; more = pause(reporting, statfsInterval) {
			if err := w.askStorage(reporting, h, s, forever); errors.Is(err, remote.ErrReplaced) {
				giveUp(err)
			}
		}
	})
	for {
		last := ctx.Err() != nil
		if last {
			_ = w.askStorage(reporting, h, s, stallAfter/3) // no answer shows as a stall
		}
		sent := w.now()
		reply, err := h.Ask(reporting, protocol.AgentRequest{Op: protocol.ReportActivity})
		if err != nil {
			return err
		}
		received := w.now()
		if w.locked(func() { w.addReport(s, reply.Activity, sent, received) }); last {
			return nil
		}
		pause(ctx, reportInterval)
	}
}

func (w *watcher) askStorage(ctx context.Context, h *remote.Host, s *session, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := h.Statfs(ctx)
	w.locked(func() { w.noteStatfs(s, h.Facts(), err, w.now()) })
	return err
}

// noteStatfs tells a refusal, which is an answer, from the errors that a client gives when it gets none.
func (r *record) noteStatfs(s *session, mount results.Host, err error, now time.Duration) {
	switch refused := errors.Is(err, linux.EACCES); {
	case refused && hostinfo.CephFS(mount):
		r.storageEvicted(s, now)
	case refused, err == nil:
		r.storageAnswered(s, now)
	}
}

// reconnect waits until the host is back with the same share mounted, or returns nil when ctx ends.
func (w *watcher) reconnect(ctx context.Context, lost *remote.Host) *remote.Host {
	for pause(ctx, reconnectInterval) {
		h, err := remote.Connect(ctx, w.Dialer, lost.Target, w.User)
		if err != nil {
			continue
		}
		if h.Enter(ctx) == nil && h.Facts().Source == lost.Facts().Source {
			if _, err := h.StartWatch(ctx, w.neighbours[h.Target.Name]); err == nil {
				return h
			}
		}
		h.Close()
	}
	return nil
}
