package qualify

import (
	"context"

	"golang.org/x/sync/errgroup"

	"locktrial/probes"
)

// Share is one job of a fleet.
type Share struct {
	Name string
	*Job
	// Err is why the share has no result. It costs the others nothing.
	Err error
}

// Fleet tests shares, several at a time.
type Fleet struct {
	Shares   []*Share
	Parallel int
}

// Prepare prepares every share's job.
func (f Fleet) Prepare(ctx context.Context) {
	f.each(f.Parallel, func(share *Share) error { return share.Prepare(ctx) })
}

// Run takes every share's steps.
func (f Fleet) Run(ctx context.Context) {
	f.inRounds(func(share *Share, kind probes.Kind) error { return share.take(ctx, kind) })
}

// inRounds keeps the rest of the fleet from disturbing a benchmark or suffering a fault. No client can tell which
// shares have a filer or a disk array in common, so only probes run side by side.
func (f Fleet) inRounds(take func(*Share, probes.Kind) error) {
	round := func(kind probes.Kind) func(*Share) error {
		return func(share *Share) error { return take(share, kind) }
	}
	f.each(f.Parallel, round(probes.Lock))
	f.each(1, round(probes.Benchmark))
	f.each(1, round(probes.Fault))
}

// each does something with every share that has no error, in their order.
func (f Fleet) each(parallel int, do func(*Share) error) {
	var running errgroup.Group
	running.SetLimit(parallel)
	for _, share := range f.Shares {
		if share.Err == nil {
			running.Go(func() error {
				share.Err = do(share)
				return nil
			})
		}
	}
	_ = running.Wait() // each share keeps its own error
}
