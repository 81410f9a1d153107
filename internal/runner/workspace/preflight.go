package workspace

import (
	"context"
	"errors"
	"fmt"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/remote"
	"locktrial/internal/ui"
)

// Enter has each host look at its directory.
func Enter(ctx context.Context, hosts []*remote.Host) error {
	return remote.Each(hosts, func(h *remote.Host) error {
		err := h.Enter(ctx)
		switch errno, _ := errors.AsType[linux.Errno](err); errno {
		case 0:
			return err
		case linux.ENOENT:
			return ui.WithHint(about(h, "does not exist"), "check the path, and that the share is mounted there")
		case linux.ENOTDIR:
			return about(h, "is not a directory")
		case linux.EACCES:
			return denied(h, "cannot be entered")
		}
		return about(h, "cannot be entered: "+err.Error())
	})
}

// CheckRoom makes sure that each host may write so many bytes.
func CheckRoom(hosts []*remote.Host, bytes int64) error {
	for _, h := range hosts {
		if place := h.Dir(); place.ReadOnly {
			return cannotWrite(h, linux.EROFS)
		} else if place.Free >= 0 && place.Free < bytes {
			return ui.WithHint(about(h, fmt.Sprintf("is full: it has %d KiB free, and this run needs %d MiB", place.Free>>10, bytes>>20)),
				"free some space; --bench off needs the least")
		}
	}
	return nil
}

// ErrDenied is in the error for a directory that the workers' account may not use.
var ErrDenied = errors.New("permission denied")

func denied(h *remote.Host, what string) error {
	return ui.WithHint(fmt.Errorf("%w: %w", about(h, what), ErrDenied), accessHint(h.Dir(), h.Target.Name, h.User))
}

// accessHint says why an account may have been refused. The directory is unknown if it could not even be entered.
func accessHint(dir call.DirInfo, host, user string) string {
	const groupMayWrite = 0o030
	switch {
	case dir.UID != 0 && dir.UID != dir.Owner && dir.InGroup && dir.Mode&groupMayWrite == groupMayWrite:
		return fmt.Sprintf("group %d should give access: the directory has mode %o, and on %s uid %d is in that group. %s",
			dir.Group, dir.Mode, host, dir.UID, serversGroups)
	case user == "":
		return "run the workers as the application's account, with --user NAME"
	case dir.Path == "":
		return fmt.Sprintf("check the owner, the group and the mode of each directory on the path. If a group of %s should give access: %s", user, serversGroups)
	}
	return fmt.Sprintf("the directory has owner %d, group %d and mode %o: give %s the right to write there", dir.Owner, dir.Group, dir.Mode, user)
}

const serversGroups = "A server may use its own list of the account's groups, as with rpc.mountd --manage-gids or Kerberos, " +
	"and NFS sends only 16 groups. Add the account to that group on the server too"

func about(h *remote.Host, what string) error {
	return fmt.Errorf("host %s: %s %s", h.Target.Name, h.Target.Path, what)
}

func cannotWrite(h *remote.Host, err error) error {
	facts := h.Facts()
	switch errno, _ := errors.AsType[linux.Errno](err); {
	case errno == 0:
		return err
	case errno == linux.EROFS:
		return ui.WithHint(about(h, "is read-only"), "mount and export it for writing: a run makes one directory there, and removes it")
	case errno == linux.ENOSPC || errno == linux.EDQUOT:
		return about(h, "is full: "+err.Error())
	case errno != linux.EACCES && errno != linux.EPERM:
		return about(h, "cannot be written: "+err.Error())
	case facts.UID == 0 && hostinfo.NFS(facts):
		return denied(h, "refuses root, as a root_squash export does")
	}
	return denied(h, fmt.Sprint("is not writable by uid ", facts.UID))
}

func notSharedHint(hosts ...*remote.Host) string {
	for _, h := range hosts {
		if facts := h.Facts(); hostinfo.Local(facts) {
			return fmt.Sprintf("%s is on a local filesystem (%s): is the share mounted there?", h.Target, facts.FSType)
		}
	}
	return fmt.Sprintf("they are mounted from %s and %s: name the same directory of one share", hosts[0].Facts().Source, hosts[1].Facts().Source)
}
