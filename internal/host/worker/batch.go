package worker

import (
	"golang.org/x/sync/errgroup"

	"locktrial/internal/protocol/call"
)

func (w *Worker) batch(r call.Request) (replies []call.Reply) {
	if r.Threads > 1 {
		return w.inThreads(r.Batch, r.Threads)
	}
	for i, step := range r.Batch {
		w.mu.Lock()
		w.finished = replies
		w.mu.Unlock()
		if replies = append(replies, w.Do(step)); r.Op == call.Chain && replies[i].Errno != 0 {
			break
		}
	}
	return replies
}

// inThreads makes several calls at once. Only those before the first that has not returned count as finished,
// since the coordinator takes the next one for the call that hangs.
func (w *Worker) inThreads(calls []call.Request, threads int) []call.Reply {
	replies, returned, finished := make([]call.Reply, len(calls)), make([]bool, len(calls)), 0
	w.mu.Lock()
	w.finished = nil
	w.mu.Unlock()
	var running errgroup.Group
	running.SetLimit(threads)
	for i, request := range calls {
		running.Go(func() error {
			replies[i] = w.Do(request)
			w.mu.Lock()
			defer w.mu.Unlock()
			for returned[i] = true; finished < len(calls) && returned[finished]; {
				finished++
			}
			w.finished = replies[:finished]
			return nil
		})
	}
	_ = running.Wait() // each error is in its reply
	return replies
}
