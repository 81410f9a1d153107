package remote

import (
	"context"
	"fmt"
	"sync"
	"time"

	"locktrial/internal/call"
)

// CanaryFile is the handle of a file that the host has open for Do, outside any probe. Whether an
// fsync of it returns tells storage that withholds a lock from storage that does not answer at all.
const CanaryFile call.Handle = 1

type canary struct {
	mu      sync.Mutex
	current *check
	stalls  []*check
}

type check struct {
	done  chan struct{}
	ended time.Time
	took  time.Duration
	err   error
}

// Poke starts an fsync of the canary, unless one is under way. If that hangs, so does the mount.
func (h *Host) Poke() { h.check() }

func (h *Host) check() *check {
	h.canary.mu.Lock()
	defer h.canary.mu.Unlock()
	if h.canary.current != nil {
		return h.canary.current
	}
	c := &check{done: make(chan struct{})}
	h.canary.current = c
	go func() {
		began := time.Now()
		_, err := h.Do(h.life, call.Request{Op: call.Batch, Batch: []call.Request{
			{Op: call.Write, File: CanaryFile, Data: []byte("\n"), Offset: 4096}, {Op: call.Fsync, File: CanaryFile},
		}})
		h.canary.mu.Lock()
		defer h.canary.mu.Unlock()
		c.ended, c.took, c.err = time.Now(), time.Since(began), err
		if h.canary.current = nil; c.took > time.Second {
			h.canary.stalls = append(h.canary.stalls, c)
		}
		close(c.done)
	}()
	return c
}

// Answers waits for an fsync of the canary, and returns the longest stall of one since the given time.
func (h *Host) Answers(ctx context.Context, since time.Time) (longest time.Duration, err error) {
	c := h.check()
	select {
	case <-c.done:
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	if h.trouble.Err() != nil {
		return 0, context.Cause(h.trouble)
	} else if c.err != nil {
		return 0, fmt.Errorf("host %s: an fsync on another file failed: %w", h.name, c.err)
	}
	h.canary.mu.Lock()
	defer h.canary.mu.Unlock()
	for _, stall := range h.canary.stalls {
		if stall.ended.After(since) {
			longest = max(longest, stall.took)
		}
	}
	return longest, nil
}
