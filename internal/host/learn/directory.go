package learn

import (
	"path/filepath"
	"syscall"

	"locktrial/bpf"
)

// directory is where the program keeps its files.
type directory struct {
	inode uint64
	// typed is its absolute path as the user gave it, and real has no symlinks.
	typed, real string
	// above has the real paths of the directories above it on its filesystem, by inode.
	above map[uint64]string
}

func openDirectory(path string) (d directory, err error) {
	if d.typed, err = filepath.Abs(path); err != nil {
		return d, err
	}
	if d.real, err = filepath.EvalSymlinks(d.typed); err != nil {
		return d, err
	}
	var own syscall.Stat_t
	if err := syscall.Stat(d.real, &own); err != nil {
		return d, err
	}
	d.inode, d.above = own.Ino, map[uint64]string{}
	for at := d.real; at != "/"; {
		at = filepath.Dir(at)
		var stat syscall.Stat_t
		if syscall.Stat(at, &stat) == nil && stat.Dev == own.Dev {
			d.above[stat.Ino] = at
		}
	}
	return d, nil
}

// nameOf returns the file of a call, relative to the directory, or "" if it is elsewhere.
func (d directory) nameOf(call bpf.FileCall) string {
	path := call.Path
	switch {
	case path == "":
		return call.File
	case filepath.IsAbs(path):
	case call.File != "":
		path = filepath.Join(d.real, call.File, path)
	case d.above[call.Inode] != "":
		path = filepath.Join(d.above[call.Inode], path)
	}
	return d.relative(path)
}

// nameAt returns the name of the file that a path leads to, or "" if it is elsewhere.
func (d directory) nameAt(path string) string {
	path, _ = filepath.Abs(path) // without a working directory it is nowhere
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	} else if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(parent, filepath.Base(path))
	}
	return d.relative(path)
}

func (d directory) relative(path string) string {
	for _, root := range []string{d.real, d.typed} {
		if name, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(name) {
			return name
		}
	}
	return ""
}
