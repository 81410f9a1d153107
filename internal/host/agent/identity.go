package agent

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"locktrial/internal/host/worker"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

// setUser sets the account that workers run as. Under sudo that is by default the one that logged in.
func (a *agent) setUser(user string) error {
	if user == "" {
		return nil
	}
	if user == protocol.LoginUser {
		user = os.Getenv("SUDO_USER")
	}
	identity, err := lookUp(user)
	if err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		if identity.UID == os.Geteuid() {
			return nil
		}
		return ui.WithHint(fmt.Errorf("only root can run workers as %s", user), "add --sudo, or log in as root or as "+user)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.identity = &identity
	return nil
}

// lookUp asks id(1), which knows LDAP and SSSD accounts too. UID[:GID] needs no account.
func lookUp(user string) (worker.Identity, error) {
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
	return worker.Identity{UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}

func numeric(user string) (worker.Identity, error) {
	uid, gid, ok := protocol.ParseIDs(user)
	if !ok {
		return worker.Identity{}, ui.WithHint(fmt.Errorf("there is no user %q", user), "--user takes a name, or UID:GID")
	}
	return worker.Identity{UID: int(uid), GID: int(gid), Groups: []int{int(gid)}}, nil
}
