// Package workspace makes and removes the one directory that a run has on the share, and proves on
// the way that the test is real: that every host can write there, and sees the same directory.
package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"locktrial/internal/protocol/call"
	"locktrial/internal/remote"
)

const (
	prefix       = ".locktrial-"
	noteFile     = "run.json"
	canarySuffix = ".canary"
	idBytes      = 6
	// visibleWithin is how long a new file may take to show on another host.
	visibleWithin = 3 * time.Second
)

// Workspace is a run's directory. It is also the note that is kept there.
type Workspace struct {
	ID string `json:"id"`
	// Deadline is when the run ends at the latest. After it, anyone may remove the directory.
	Deadline time.Time `json:"deadline"`
}

// New names a workspace, and does not make it yet.
func New(deadline time.Time) Workspace {
	id := make([]byte, idBytes)
	_, _ = rand.Read(id) // documented never to fail
	return Workspace{ID: hex.EncodeToString(id), Deadline: deadline.UTC().Truncate(time.Second)}
}

// ParseID reads a run's id, or the name of its directory.
func ParseID(text string) (string, error) {
	id := strings.TrimPrefix(text, prefix)
	if id == "" || strings.ContainsFunc(id, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit) && r != '-' }) {
		return "", fmt.Errorf("%q is not a run's id, which is what follows %s in its directory's name", text, prefix)
	}
	return id, nil
}

// madeByARun reports whether the directory has a run's note, or at least a name that New could have given it:
// a run can be killed before it writes the note, or after it has removed it.
func (w Workspace) madeByARun() bool {
	id, err := hex.DecodeString(w.ID)
	return !w.Deadline.IsZero() || err == nil && len(id) == idBytes
}

// Name is the directory's name.
func (w Workspace) Name() string { return prefix + w.ID }

// Create makes the directory through the first host, and has each host write a file that the others must see.
// It waits as long as patience for a host that is known to share the directory. After an error, Remove is still needed.
func (w Workspace) Create(ctx context.Context, hosts []*remote.Host, patience time.Duration, say func(string)) error {
	first := hosts[0]
	note, err := json.Marshal(w)
	if err != nil {
		return err
	}
	if err := w.mkdir(ctx, first); err != nil {
		return NotMadeError{cannotWrite(first, err)}
	}
	if _, err := first.Do(ctx, call.Request{Op: call.Inherit, Path: w.Name()}); err != nil {
		return cannotWrite(first, err)
	}
	w.awaitGrace(ctx, first, 2*patience, say)
	if err := w.write(ctx, first, noteFile, note, false); err != nil {
		return err
	}
	return remote.Each(hosts, func(h *remote.Host) error {
		if err := w.awaitNote(ctx, h, first, note); err != nil {
			return err
		}
		name := hostFile(slices.Index(hosts, h))
		if err := w.write(ctx, h, name, []byte(w.ID), true); err != nil {
			return err
		}
		h.WorkIn(w.Name(), noteFile)
		missed, err := w.await(ctx, first, name, []byte(w.ID), patience)
		if missed == nil {
			return err
		}
		return slowCache(h, first, []byte(w.ID), *missed, patience)
	})
}

// ErrNotSeen says that a host does not see the run's directory.
var ErrNotSeen = errors.New("it does not see what another host has written, as if the share were not mounted")

// Join takes in a host that has entered its target after Create. It must see the directory, and be able to write there.
func (w Workspace) Join(ctx context.Context, h *remote.Host) error {
	note, err := json.Marshal(w)
	if err != nil {
		return err
	}
	if missed, err := w.await(ctx, h, noteFile, note, visibleWithin); err != nil || missed != nil {
		return cmp.Or(err, ErrNotSeen)
	}
	h.WorkIn(w.Name(), noteFile)
	return w.write(ctx, h, "joined-"+rand.Text(), []byte(w.ID), true)
}

// NotMadeError says that Create made nothing, so that there is nothing to remove.
type NotMadeError struct{ error }

func (e NotMadeError) Unwrap() error { return e.error }

func (w Workspace) mkdir(ctx context.Context, h *remote.Host) error {
	_, err := h.Do(ctx, call.Request{Op: call.Mkdir, Path: w.Name(), Mode: h.Dir().Mode&0o1777 | 0o700})
	return err
}

func hostFile(n int) string { return fmt.Sprint("host", n) }

// write makes a file. With canary set, the host keeps it open as its canary.
func (w Workspace) write(ctx context.Context, h *remote.Host, name string, data []byte, canary bool) error {
	file := newHandle()
	name = path.Join(w.Name(), name)
	steps := []call.Request{
		{Op: call.Open, File: file, Path: name, Flags: call.Create, Mode: h.Dir().Mode&0o666 | 0o600},
		{Op: call.Write, File: file, Data: data}, {Op: call.Fsync, File: file}, {Op: call.Close, File: file},
	}
	if canary {
		steps = append(steps, call.Request{Op: call.Open, File: remote.CanaryFile, Path: name + canarySuffix, Flags: call.Create, Mode: 0o600})
	}
	if _, err := h.Do(ctx, call.Request{Op: call.Batch, Batch: steps}); err != nil {
		return cannotWrite(h, err)
	}
	return nil
}

func read(ctx context.Context, h *remote.Host, name string) ([]byte, error) {
	file := newHandle()
	reply, err := h.Do(ctx, call.Request{Op: call.Batch, Batch: []call.Request{
		{Op: call.Open, File: file, Path: name, Flags: call.ReadOnly}, {Op: call.Read, File: file, Size: 1024}, {Op: call.Close, File: file},
	}})
	if err != nil {
		return nil, err
	}
	return reply.Batch[1].Data, nil
}

// newHandle keeps apart the files that are open at once on one host.
func newHandle() call.Handle { return call.Handle(-lastHandle.Add(1)) }

var lastHandle atomic.Int32
