package workspace

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/remote"
)

// FileTimeSkews has each host write a file, and returns how far its modification time is ahead of that host's clock.
// On NFS the server's clock sets it. A figure is 0 where a call fails: the probes will report that.
func (w Workspace) FileTimeSkews(ctx context.Context, hosts []*remote.Host) []time.Duration {
	skews := make([]time.Duration, len(hosts))
	_ = remote.Each(hosts, func(h *remote.Host) error {
		i := slices.Index(hosts, h)
		name := fmt.Sprint("clock", i)
		hostClock := func() time.Time { return time.Now().Add(h.Facts().ClockSkew) }
		before := hostClock()
		if err := w.write(ctx, h, name, []byte(w.ID), false); err != nil {
			return err
		}
		reply, err := h.Do(ctx, call.Request{Op: call.Stat, Path: path.Join(w.Name(), name), Fresh: true})
		if err != nil {
			return err
		}
		// The file got its time at some moment in between, so only the distance from that span counts.
		modified := time.Unix(0, reply.Stat.Modified)
		skews[i] = min(modified.Sub(before), 0) + max(modified.Sub(hostClock()), 0)
		return nil
	})
	return skews
}
