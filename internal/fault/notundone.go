package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"locktrial/internal/ui"
)

// WarningFile says that a fault could not be undone. It lies beside the run files, where it outlasts the command, and
// no fault is made until a person has deleted it. A nil one keeps no warning.
type WarningFile struct {
	path string
	// raised holds for the rest of this command, even if the file cannot be written.
	raised atomic.Bool
}

// NewWarningFile returns the warning file of a folder of runs, which need not exist.
func NewWarningFile(folder string) *WarningFile {
	return &WarningFile{path: filepath.Join(folder, "locktrial-fault-not-undone.txt")}
}

// Check returns an error while the warning stands.
func (w *WarningFile) Check() error {
	if w == nil {
		return nil
	} else if _, err := os.Lstat(w.path); errors.Is(err, fs.ErrNotExist) && !w.raised.Load() {
		return nil
	}
	return ui.WithHint(fmt.Errorf("an earlier fault may not have been undone, as %s says", w.path),
		"undo that fault by hand, then delete the file")
}

// guard returns the injector with an Undo that raises the warning if it fails.
func (w *WarningFile) guard(injector Injector, what, holder string, say func(string)) Injector {
	if w == nil {
		return injector
	}
	undo := injector.Undo
	injector.Undo = func(ctx context.Context) error {
		err := undo(ctx)
		if err != nil {
			w.raised.Store(true)
			text := fmt.Sprintf("At %s, the %s with the master %s may not have been undone: %v\n"+
				"Undo it by hand, then delete this file. Until then locktrial makes no fault for this folder.\n",
				time.Now().UTC().Format(time.RFC3339), what, holder, err)
			if err := os.WriteFile(w.path, []byte(text), 0o644); err != nil {
				say("cannot save the warning that the fault was not undone: " + err.Error())
			}
		}
		return err
	}
	return injector
}
