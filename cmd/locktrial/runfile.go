package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"locktrial/internal/advice"
	"locktrial/results"
)

// runFile is where a run will be saved: the path of --out, or else a dated name in this directory.
type runFile struct{ given string }

// newRunFile finds out now, rather than after an hour's run, whether the file can be written.
func newRunFile(given string) (runFile, error) {
	out := runFile{given}
	info, err := os.Stat(given)
	switch {
	case err == nil && info.IsDir():
		err = errors.New("it is a directory")
	case err == nil && !info.Mode().IsRegular():
	default:
		err = unix.Access(filepath.Dir(given), unix.W_OK|unix.X_OK)
	}
	if err != nil {
		where, _ := filepath.Abs(given) // only for the message
		return out, advice.With(usageError{fmt.Errorf("cannot save the run in %s: %w", where, err)}, "give --out a file that can be written")
	}
	return out, nil
}

// neededFiles returns the real paths of this binary and of the run file's directory.
func (f runFile) neededFiles() (paths []string) {
	self, _ := os.Executable() // without it no agent starts, which is reported there
	directory, _ := filepath.Abs(filepath.Dir(f.given))
	for _, path := range []string{self, directory} {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			paths = append(paths, resolved)
		}
	}
	return paths
}

// save returns where the run went. If that is not where it should, there is an error too.
func (f runFile) save(run *results.Run) (string, error) {
	path, err := f.given, error(nil)
	if path == "" {
		path, err = reserve("locktrial-" + run.Started.Local().Format("20060102-150405"))
	}
	if err == nil {
		err = run.Save(path)
	}
	if err == nil {
		return path, nil
	}
	// The evidence may have cost a fault, so it is kept somewhere.
	if rescue, tempErr := os.CreateTemp("", "locktrial-*.json"); tempErr == nil && errors.Join(run.Encode(rescue), rescue.Close()) == nil {
		return rescue.Name(), err
	}
	return "", err
}

// reserve picks a name that no other run has, not even one that started in the same second.
func reserve(stem string) (string, error) {
	for n, path := 2, stem+".json"; ; n, path = n+1, fmt.Sprintf("%s-%d.json", stem, n) {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
		if err == nil {
			return path, file.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}
