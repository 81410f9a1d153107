package remote

import (
	"io"
	"sync"
)

// writeQueue is a writer that never blocks, so that a dead peer stalls no caller. It batches what arrives during a
// write, which saves ssh packets. Write errors are dropped: the reader sees the failure.
type writeQueue struct {
	out io.Writer

	mu      sync.Mutex
	queued  []byte
	writing bool
}

// newWriteQueue returns a queue in front of a stream. Errors of the stream are dropped.
func newWriteQueue(out io.Writer) *writeQueue { return &writeQueue{out: out} }

func (q *writeQueue) Write(p []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queued = append(q.queued, p...); !q.writing {
		q.writing = true
		go q.drain()
	}
	return len(p), nil
}

func (q *writeQueue) drain() {
	for {
		q.mu.Lock()
		batch := q.queued
		q.queued, q.writing = nil, len(batch) > 0
		q.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		_, _ = q.out.Write(batch)
	}
}
