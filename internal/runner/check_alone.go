package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

const (
	// locksAlone is how many locks are taken in each API. One request of another program must not pass for them all.
	locksAlone = 5
	// aloneWithin bounds those calls, so that a lock service that does not answer costs a quick look little.
	aloneWithin = 5 * time.Second
)

// lookAlone sees whether the only host's lock calls succeed, and whether they leave it. The counters decide nothing:
// with a delegation or an SMB lease, a sound client keeps its locks to itself until another opens the file.
func (c *checker) lookAlone(ctx context.Context, m *member) {
	row := results.HostCheck{Status: results.Inconclusive, Reason: "one host alone cannot show that locks exclude"}
	switch {
	case m.Dir().ReadOnly:
		row.Reason = "its mount is read-only, so no lock call was made"
	// A gateway to an object store may be unable to remove the directory again.
	case hostinfo.FUSE(m.Facts()) && c.breaksLocks(m.Facts()):
		row.Reason = "its settings already show that locks break, so no lock call was made"
	default:
		if c.makeDirectory(ctx, m); c.keeper == nil {
			return
		}
		for _, entry := range c.Entries {
			if entry.API != "" && !slices.ContainsFunc(row.Locks, func(made results.LockCalls) bool { return made.Error == noAnswerWithin(aloneWithin).Error() }) {
				row.Locks = append(row.Locks, countLocks(ctx, m, entry.API))
			}
		}
	}
	if slices.ContainsFunc(row.Locks, func(made results.LockCalls) bool { return made.KeptByKernel }) {
		row.Status, row.Reason = results.Fail, "its locks stay in its own kernel"
	}
	c.dismiss(m, row)
}

func noAnswerWithin(limit time.Duration) error {
	return fmt.Errorf("no answer within %s", ui.Duration(limit))
}

func countLocks(ctx context.Context, m *member, api call.API) results.LockCalls {
	made, before := results.LockCalls{API: string(api), Calls: locksAlone}, m.LockRequests(ctx)
	listed, err := lockRepeatedly(ctx, m, api, aloneWithin)
	if err != nil {
		made.Error = scene.Reason(err)
		return made
	}
	// FUSE either passes a lock to its daemon or keeps it, never both (fuse_file_lock). Other clients do both.
	made.KeptByKernel = listed && hostinfo.FUSE(m.Facts())
	if after := m.LockRequests(ctx); before != nil && after != nil && *after >= *before {
		made.Sent = new(*after - *before)
	}
	return made
}

// lockRepeatedly locks and unlocks a new file, and reports whether the kernel listed the lock meanwhile.
// Without an API it only makes the file.
func lockRepeatedly(ctx context.Context, m *member, api call.API, limit time.Duration) (listed bool, _ error) {
	const file call.Handle = 1
	chain := []call.Request{{Op: call.Open, File: file, Path: "alone-" + rand.Text(), Flags: call.Create, Mode: 0o600}}
	for made := 0; made < locksAlone && api != ""; made++ {
		chain = append(chain,
			call.Request{Op: call.Locking, File: file, Lock: call.Lock{API: api, Action: call.Try, Type: call.Exclusive}},
			call.Request{Op: call.ListLocks, File: file},
			call.Request{Op: call.Locking, File: file, Lock: call.Lock{API: api, Action: call.Unlock}})
	}
	chain = append(chain, call.Request{Op: call.Close, File: file})
	worker, err := m.AcquireWorker(ctx)
	if err != nil {
		return false, err
	}
	select {
	case outcome := <-worker.Start(call.Request{Op: call.Chain, Batch: chain}):
		worker.Release()
		for i, reply := range outcome.Batch {
			if reply.Errno != 0 {
				return false, fmt.Errorf("%s: %w", chain[i].Op, reply.Errno)
			}
			listed = listed || reply.Listed > 0
		}
		return listed, outcome.Err
	case <-ctx.Done():
		return false, context.Cause(ctx)
	case <-time.After(limit):
		return false, noAnswerWithin(limit)
	}
}
