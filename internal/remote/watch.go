package remote

import (
	"context"
	"errors"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
)

// StartWatch has the agent follow every process's calls under the target's directory. It then leaves the directory, so
// that a cluster manager can still unmount it. It returns the directory's place on the storage.
func (h *Host) StartWatch(ctx context.Context, neighbours protocol.Neighbours) (proc.Place, error) {
	store := protocol.Store{
		Path: h.dir.Path, Inode: h.dir.Inode, Magic: h.dir.Magic, Neighbours: neighbours,
	}
	reply, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.StartWatch, MountID: h.dir.MountID, Store: store})
	if err == nil {
		_, err = h.Do(ctx, call.Request{Op: call.Enter, Path: "/"})
	}
	return reply.Place, err
}

// ErrReplaced says that the target's path no longer leads to the directory that is watched.
var ErrReplaced = errors.New("its directory was moved, removed or replaced")

// Statfs asks the storage for its free space, and waits as long as that takes. It changes nothing there.
func (h *Host) Statfs(ctx context.Context) error {
	select {
	case outcome := <-h.dirWorker.Start(call.Request{Op: call.Chain, Batch: []call.Request{{Op: call.Statfs, Path: h.dir.Path}, {Op: call.Stat, Path: h.dir.Path}}}):
		if outcome.Err != nil {
			return outcome.Err
		}
		switch last := outcome.Batch[len(outcome.Batch)-1]; {
		case last.Errno == linux.ENOENT, last.Errno == 0 && last.Stat.Inode != h.dir.Inode:
			return ErrReplaced
		case last.Errno != 0:
			return last.Errno
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
