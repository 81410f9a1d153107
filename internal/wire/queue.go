package wire

import (
	"io"
	"sync"
)

// Queue is a writer that never blocks, so that a dead peer holds nobody up. What gathers during one
// write goes out together, which saves ssh packets when probes run side by side.
type Queue struct {
	out io.Writer

	mu      sync.Mutex
	queued  []byte
	writing bool
}

// NewQueue returns a queue in front of a stream. Errors of the stream are dropped.
func NewQueue(out io.Writer) *Queue { return &Queue{out: out} }

func (q *Queue) Write(p []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queued = append(q.queued, p...); !q.writing {
		q.writing = true
		go q.drain()
	}
	return len(p), nil
}

func (q *Queue) drain() {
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
