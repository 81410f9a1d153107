package results

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Encode writes the run as JSON.
func (r *Run) Encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// Save writes the run to a file, as ReplaceFile does.
func (r *Run) Save(path string) error {
	var text bytes.Buffer
	err := r.Encode(&text)
	if err == nil {
		err = ReplaceFile(path, text.Bytes())
	}
	if err != nil {
		return fmt.Errorf("saving the run: %w", err)
	}
	return nil
}

// ReplaceFile writes a file atomically: a reader sees the old file or the whole new one, even if the disk is full.
// An old file keeps its permissions.
func ReplaceFile(path string, data []byte) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	old, missing := os.Stat(path)
	// A device or a pipe, such as /dev/null, must not be replaced.
	if missing == nil && !old.Mode().IsRegular() {
		return os.WriteFile(path, data, 0)
	}
	temporary := filepath.Join(filepath.Dir(path), ".locktrial-"+rand.Text()+".tmp")
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	if missing == nil {
		_ = file.Chmod(old.Mode().Perm()) // SMB and FAT may have no modes to set
	}
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return errors.Join(&fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}, os.Remove(temporary))
	}
	return nil
}
