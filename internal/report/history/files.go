package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"locktrial/internal/report"
	"locktrial/results"
)

// Files lists the run files in the folders and below.
func Files(folders []string) (paths []string, err error) {
	for _, folder := range folders {
		// The separator makes the walk enter a folder that is a symbolic link.
		err = filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			isJSON := strings.EqualFold(filepath.Ext(path), ".json")
			if err == nil && isJSON && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// file has a run, or the reason why it has none.
type file struct {
	path string
	run  *results.Run
	err  error
	// doubt says why a file that is left out may have bad news, which is then from the time written.
	doubt   string
	written time.Time
}

func readFile(path string) file {
	f := file{path: path}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		f.err = fmt.Errorf("%s: not a regular file", path) // a pipe would keep its reader waiting
		return f
	}
	if f.run, f.err = report.Load(path); f.err == nil && f.run.Watch != nil {
		f.err = fmt.Errorf("%s: a watch, which has no probes", path)
		if len(f.run.Watch.Alarms) > 0 {
			f.doubt, f.written = "a newer watch has raised an alarm", f.run.Started
		}
	} else if info, err := os.Lstat(path); f.err != nil && err == nil && !errors.Is(f.err, results.ErrOtherJSON) {
		f.doubt, f.written = "a newer file cannot be read", info.ModTime()
	}
	return f
}

var dateInName = regexp.MustCompile(`-\d{8}-\d{6}(-\d+)?\.json$`)

// seriesOf returns what the paths of one command's dated run files have in common.
func seriesOf(path string) string { return dateInName.ReplaceAllString(path, "") }
