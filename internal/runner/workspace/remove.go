package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/remote"
)

// Remove deletes the directory through whichever hosts still answer. Each may be needed, as their
// uids can differ. It goes on trying for a while, because files that were open go with a delay.
func (w Workspace) Remove(ctx context.Context, hosts []*remote.Host) error {
	const lingering = 5 * time.Second
	err := errors.New("no host answers")
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		late, answered := time.Since(began) > lingering, false
		for _, h := range hosts {
			if h.Health().Err() != nil {
				continue
			}
			_, err = h.Do(ctx, call.Request{Op: call.RemoveAll, Path: w.Name()})
			if err == nil {
				return nil
			}
			_, isErrno := errors.AsType[linux.Errno](err)
			answered = answered || isErrno
		}
		if late || !answered {
			return err
		}
	}
}

// Leftovers lists the runs' directories in a host's target directory. A symlink is never one.
// The Deadline is zero where there is no note of it.
func Leftovers(ctx context.Context, h *remote.Host) ([]Workspace, error) {
	listed, err := h.Do(ctx, call.Request{Op: call.List, Path: "."})
	if err != nil {
		return nil, about(h, fmt.Sprint("cannot be listed: ", err))
	}
	var found []Workspace
	for _, name := range listed.Names {
		id, err := ParseID(name)
		if err != nil || id == name {
			continue
		}
		if stat, err := h.Do(ctx, call.Request{Op: call.Stat, Path: name}); err != nil || !stat.Stat.Directory {
			continue
		}
		var noted Workspace
		if note, err := read(ctx, h, path.Join(name, noteFile)); err != nil || json.Unmarshal(note, &noted) != nil || noted.ID != id {
			noted = Workspace{ID: id}
		}
		found = append(found, noted)
	}
	return found, context.Cause(h.Health())
}
