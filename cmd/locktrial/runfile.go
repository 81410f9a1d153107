package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

const runFilePrefix, runFileTime = "locktrial-", "20060102-150405"

// runFile is where a run will be saved: the path of --out, or else a dated name in this directory.
type runFile struct {
	given string
	// stem, if set, replaces the dated name.
	stem string
}

func newRunFile(given string) (runFile, error) {
	return runFile{given: given}, checkWritable(given, "the run")
}

// checkWritable checks that a file can be written, before long work depends on it.
func checkWritable(given, what string) error {
	info, err := os.Stat(given)
	switch {
	case err == nil && info.IsDir():
		err = errors.New("it is a directory")
	case err == nil && !info.Mode().IsRegular():
	default:
		var trial *os.File
		if trial, err = os.CreateTemp(filepath.Dir(given), ".locktrial-"); err == nil {
			err = errors.Join(trial.Close(), os.Remove(trial.Name()))
		} else {
			err = errors.Unwrap(err) // the temporary name would only confuse
		}
	}
	if err != nil {
		where, _ := filepath.Abs(given) // only for the message
		return ui.WithHint(usageErrorf("cannot save %s in %s: %w", what, where, err), "give --out a file that can be written")
	}
	return nil
}

// neededFiles returns the real paths of this binary and of the run file's directory.
func (f runFile) neededFiles() (paths []string) {
	self, _ := os.Executable() // without it no agent starts, which is reported there
	directory, _ := filepath.Abs(filepath.Dir(cmp.Or(f.given, f.stem)))
	for _, path := range []string{self, directory} {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			paths = append(paths, resolved)
		}
	}
	return paths
}

// isStream reports whether the run goes to a pipe or a terminal.
func (f runFile) isStream() bool {
	info, err := os.Stat(f.given)
	return err == nil && !info.Mode().IsRegular()
}

// warningFile lies beside the run file, or here if the run goes to a pipe or a terminal.
func (f runFile) warningFile() *fault.WarningFile {
	if f.isStream() || strings.HasPrefix(f.given, "/dev/") {
		return fault.NewWarningFile(".")
	}
	return fault.NewWarningFile(filepath.Dir(f.given))
}

// save returns the path that it wrote. If it had to use a temporary file, it returns an error too.
func (f runFile) save(answer matrix.Answer) (string, error) {
	run := answer.Saved()
	path, err := f.given, error(nil)
	if path == "" {
		path, err = reserve(cmp.Or(f.stem, runFilePrefix+run.Started.Local().Format(runFileTime)))
	}
	if err == nil {
		err = run.Save(path)
	}
	if err == nil {
		return path, nil
	}
	// A run with a fault is costly to repeat, so save it in the temporary directory instead.
	if rescue, tempErr := os.CreateTemp("", "locktrial-*.json"); tempErr == nil && errors.Join(run.Encode(rescue), rescue.Close()) == nil {
		return rescue.Name(), err
	}
	return "", err
}

// saveSoFar saves a run that goes on, and keeps the name for the next save.
func (f *runFile) saveSoFar(run *results.Run, stderr io.Writer) {
	// A pipe or a terminal can take only the final run.
	if f.isStream() {
		return
	}
	saved, err := f.save(answerOf(run))
	if err != nil {
		complain(stderr, err)
	}
	f.given = cmp.Or(saved, f.given)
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
