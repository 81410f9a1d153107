package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/remote"
	"locktrial/internal/ui"
)

// uploadedWithin is for a gateway to an object store, which may send a closed file later: rclone does after 5 s.
const uploadedWithin = 15 * time.Second

// SlowCacheError says that two hosts do share the directory, and one did not see a file that the other had closed.
// It is a finding about the storage, and no mistake of the user's.
type SlowCacheError struct {
	Writer, Reader string
	Waited         time.Duration
	// Written is what the file has. Got is the reader's last reply: ENOENT, or other data.
	Written []byte
	Got     call.Reply
}

func slowCache(writer, reader *remote.Host, written []byte, got call.Reply, waited time.Duration) error {
	return SlowCacheError{Writer: writer.Target.Name, Reader: reader.Target.Name, Waited: waited, Written: written, Got: got}
}

func (e SlowCacheError) Error() string {
	return fmt.Sprintf("the hosts share the directory, but a file that %s had made and closed did not show on %s within %s",
		e.Writer, e.Reader, ui.Duration(e.Waited))
}

// awaitNote proves that a host sees the directory that the first host made.
func (w Workspace) awaitNote(ctx context.Context, reader, first *remote.Host, note []byte) error {
	limit := visibleWithin
	if ours, theirs := reader.Facts(), first.Facts(); hostinfo.FUSE(ours) && ours.FSType == theirs.FSType && ours.Source == theirs.Source {
		limit = uploadedWithin
	}
	missed, err := w.await(ctx, reader, noteFile, note, limit)
	if missed == nil {
		return err
	}
	// A host may only have cached its listing. If it makes the same directory, it must look inside.
	made := w.mkdir(ctx, reader)
	if still, err := w.await(ctx, reader, noteFile, note, 0); still == nil && err == nil || errors.Is(made, linux.EEXIST) {
		return slowCache(first, reader, note, *missed, limit)
	} else if made == nil {
		_, _ = reader.Do(ctx, call.Request{Op: call.Rmdir, Path: w.Name()}) // locktrial clean finds it if it stays
	}
	return ui.WithHint(fmt.Errorf("%s and %s are not one shared directory: a file that host %s made did not show on host %s",
		first.Target, reader.Target, first.Target.Name, reader.Target.Name), notSharedHint(first, reader))
}

// await waits for one host to read what another wrote. If it does not, missed is its last reply: ENOENT, or other data.
func (w Workspace) await(ctx context.Context, reader *remote.Host, name string, want []byte, limit time.Duration) (missed *call.Reply, _ error) {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		late := time.Since(began) >= limit
		got, err := read(ctx, reader, path.Join(w.Name(), name))
		switch {
		case err == nil && bytes.Equal(got, want):
			return nil, nil
		case err != nil && !errors.Is(err, linux.ENOENT):
			return nil, cannotWrite(reader, err)
		case late && err != nil:
			return &call.Reply{Errno: linux.ENOENT}, nil
		case late:
			return &call.Reply{Data: got}, nil
		}
	}
}

// HidesOpenFiles reports whether the first host misses a file that another has made and not yet closed: its canary.
func (w Workspace) HidesOpenFiles(ctx context.Context, hosts []*remote.Host) bool {
	for n := 1; n < len(hosts); n++ {
		_, err := hosts[0].Do(ctx, call.Request{Op: call.Stat, Path: path.Join(w.Name(), hostFile(n)+canarySuffix)})
		if errors.Is(err, linux.ENOENT) {
			return true
		}
	}
	return false
}
