package runner

import (
	"context"
	"fmt"
	"sync"

	"locktrial/internal/remote"
	"locktrial/internal/ui"
)

// watchInterrupts says at once what an interrupted run still waits for. When Abandon is closed it closes the
// connections, which ends every wait. The function that it returns ends the watch.
func (r *runner) watchInterrupts(ctx context.Context) (stop func()) {
	ended := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case <-ended:
			return
		case <-ctx.Done():
		}
		r.Status.Say(fmt.Sprintf("interrupted: waiting for the hosts to remove the run's directory, for about %s if the mount hangs.\n"+
			"Press Ctrl-C again to save the run and leave the directory there.", ui.Duration(r.Dialer.Timeout)))
		select {
		case <-ended:
			return
		case <-r.Abandon:
		}
		if !r.rehearsing.TryLock() {
			r.Status.Say("waiting until the fault has been undone")
			r.rehearsing.Lock()
		}
		defer r.rehearsing.Unlock()
		remote.CloseAll(r.hosts)
	})
	return func() {
		close(ended)
		watching.Wait()
	}
}
