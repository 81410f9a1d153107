package inject

import (
	"context"
	"sync"
	"time"

	"locktrial/internal/agent"
	"locktrial/internal/partition"
	"locktrial/internal/rehearsal"
	"locktrial/internal/remote"
)

// Firewall returns the built-in partition. The coordinator renews the cut, so that it also ends by
// itself if it should ever take the control channel with it.
func Firewall(holder *remote.Host, cut partition.Cut) rehearsal.Injector {
	var renewing sync.WaitGroup
	var healed chan struct{}
	ask := func(ctx context.Context, op agent.Op) error {
		// Never abandoned, or a cut could overtake its heal.
		_, err := holder.Ask(context.WithoutCancel(ctx), agent.Request{Op: op, Cut: cut})
		return err
	}
	return rehearsal.Injector{
		Method: "nftables",
		Break: func(ctx context.Context) error {
			healed = make(chan struct{})
			renewing.Go(func() {
				for {
					select {
					case <-healed:
						return
					case <-time.After(partition.Lifetime / 4):
						_ = ask(ctx, agent.Sever) // a cut that lapses shows in the holder's writes
					}
				}
			})
			return ask(ctx, agent.Sever)
		},
		Mend: func(ctx context.Context) error {
			close(healed)
			renewing.Wait()
			return ask(ctx, agent.Heal)
		},
	}
}
