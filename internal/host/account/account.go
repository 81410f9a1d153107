// Package account finds the application's account, and acts as it. A share may deny root what it allows that account.
package account

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

// Identity is an account. A nil one stands for this process's own.
type Identity struct {
	UID, GID int
	Groups   []int
}

// Find returns the account of --user, or nil if that is empty, or is ours and we are not root.
func Find(user string) (*Identity, error) {
	if user == "" {
		return nil, nil
	}
	if user == protocol.LoginUser {
		user = os.Getenv("SUDO_USER")
	}
	identity, err := lookUp(user)
	switch {
	case err != nil:
		return nil, err
	case os.Geteuid() == 0:
		return &identity, nil
	case identity.UID == os.Geteuid():
		return nil, nil
	}
	return nil, ui.WithHint(fmt.Errorf("only root can work as %s", user), "add --sudo, or log in as root or as "+user)
}

// lookUp asks id(1), which knows LDAP and SSSD accounts too. UID[:GID] needs no account.
func lookUp(user string) (Identity, error) {
	var ids []int
	for _, flag := range []string{"-u", "-g", "-G"} {
		printed, err := exec.Command("id", flag, "--", user).Output()
		if err != nil {
			return numeric(user)
		}
		for field := range strings.FieldsSeq(string(printed)) {
			if id, err := strconv.Atoi(field); err == nil {
				ids = append(ids, id)
			}
		}
	}
	if len(ids) < 3 {
		return numeric(user)
	}
	return Identity{UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}

func numeric(user string) (Identity, error) {
	uid, gid, ok := protocol.ParseIDs(user)
	if !ok {
		return Identity{}, ui.WithHint(fmt.Errorf("there is no user %q", user), "--user takes a name, or UID:GID")
	}
	return Identity{UID: int(uid), GID: int(gid), Groups: []int{int(gid)}}, nil
}

// OnMount makes calls on a mount as the account, and stops waiting for them after the limit. The rest of the process
// stays root, and can read /proc.
func OnMount[T any](ctx context.Context, as *Identity, limit time.Duration, calls func() (T, error)) (T, error) {
	return proc.WithTimeout(ctx, limit, func() (none T, err error) {
		if as != nil {
			// Unlike those of package syscall, these calls change only one thread. It stays locked, and so ends with the goroutine.
			runtime.LockOSThread()
			if err := errors.Join(unix.Setgroups(as.Groups), unix.Setfsgid(as.GID), unix.Setfsuid(as.UID)); err != nil {
				return none, err
			}
		}
		return calls()
	})
}

// DeniedHint is the advice when a path on a share gives EACCES.
func (i *Identity) DeniedHint() string {
	switch {
	case i != nil:
		return "give --user the account that owns the store"
	case os.Geteuid() == 0:
		return "the server may map root to nobody, as root_squash does: add --user with the application's account"
	}
	return "log in as the application's account, or use sudo and add --user with that account"
}
