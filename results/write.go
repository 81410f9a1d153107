package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Encode writes the run as JSON.
func (r *Run) Encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// Save writes the run to a file atomically: a reader sees the old file or the whole new one.
func (r *Run) Save(path string) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	// A device or a pipe, such as /dev/null, must not be replaced.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return fmt.Errorf("saving the run: %w", err)
		}
		return errors.Join(r.Encode(file), file.Close())
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".locktrial-*.tmp")
	if err != nil {
		return fmt.Errorf("saving the run: %w", err)
	}
	err = errors.Join(r.Encode(file), file.Chmod(0o644), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("saving the run: %w", errors.Join(err, os.Remove(file.Name())))
	}
	return nil
}
