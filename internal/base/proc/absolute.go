package proc

import (
	"path/filepath"
	"strings"
	"syscall"
)

// Absolute is filepath.Abs without its stat of the working directory, whose mount may hang. It does not clean the
// path, because cleaning "link/.." is wrong if link is a symlink.
func Absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	here, err := syscall.Getwd()
	return strings.TrimSuffix(here, "/") + "/" + path, err
}
