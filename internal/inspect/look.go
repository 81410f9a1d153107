package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"locktrial/internal/hostfacts"
	"locktrial/internal/patience"
	"locktrial/internal/proc"
	"locktrial/internal/transport"
)

// Command is the hidden subcommand that must call Serve.
const Command = "inspect-agent"

// Serve answers Inspect on a host, until its input ends.
func Serve(stdin io.Reader, stdout io.Writer) error {
	if err := transport.Greet(stdout); err != nil {
		return err
	}
	for requests := json.NewDecoder(stdin); requests.More(); {
		var asked request
		if err := requests.Decode(&asked); err != nil {
			return err
		}
		if err := json.NewEncoder(stdout).Encode(look(asked)); err != nil {
			return err
		}
	}
	return nil
}

// look gathers a host's sight. What /proc knows is reported even when the mount hangs.
func look(asked request) Sight {
	ctx := context.Background()
	target, problem := patience.Within(ctx, asked.Patience, func() (store, error) { return locate(asked.Path) })
	if problem != nil {
		target = store{dir: filepath.Dir(filepath.Clean(asked.Path)), only: filepath.Base(asked.Path)}
	}
	mounts, err := hostfacts.Mounts()
	locks, locksErr := proc.Locks()
	mount := hostfacts.MountOf(mounts, filepath.Join(target.dir, target.only))
	if mount == nil || locksErr != nil {
		return Sight{Host: hostfacts.Machine(), Problem: errors.Join(errors.New("/proc does not show the mount and its locks"), err, locksErr).Error()}
	}
	c := census{store: target, device: proc.DeviceOf(mount), locks: locks, open: descriptors(mounts)}
	if problem == nil {
		var checked census
		if checked, problem = patience.Within(ctx, asked.Patience, func() (census, error) { return c.checked(asked.Names) }); problem == nil {
			c = checked
		}
	}

	sight := c.sight()
	sight.Host, sight.Confined = hostfacts.OnMount(mount), confined()
	sight.Device = fmt.Sprintf("%d:%d", mount.Major, mount.Minor)
	sight.UID, sight.GID = os.Geteuid(), os.Getegid()
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		file := File{Name: name, Inode: c.files[name]}
		if asked.Query && problem == nil && name != "." {
			file.Query, problem = patience.Within(ctx, asked.Patience, func() (Answer, error) { return query(filepath.Join(target.dir, name)) })
		}
		sight.Files = append(sight.Files, file)
	}
	if problem != nil {
		sight.Problem, sight.Hint = problem.Error(), hintFor(problem)
	}
	return sight
}

func hintFor(problem error) string {
	switch {
	case errors.Is(problem, patience.ErrHung):
		return "check the storage server and the network to it; dmesg on the host says what it waits for"
	case errors.Is(problem, fs.ErrPermission):
		return "log in as the application's account, or add --sudo"
	case errors.Is(problem, fs.ErrNotExist):
		return "check the path, and that the share is mounted"
	}
	return ""
}
