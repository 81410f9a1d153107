package workspace

import (
	"strings"
	"testing"

	"locktrial/internal/protocol/call"
)

func TestTheHintForARefusalFitsTheAccount(t *testing.T) {
	team := call.DirInfo{Path: "/mnt/team", Mode: 0o2770, UID: 1500, Group: 5000}
	member := team
	member.InGroup = true
	for _, test := range []struct {
		dir        call.DirInfo
		user, want string
	}{
		{team, "", "with --user NAME"},
		{team, "app", "owner 0, group 5000 and mode 2770: give app the right"},
		{member, "app", "group 5000 should give access"},
		{member, "", "--manage-gids"},
		{call.DirInfo{}, "app", "--manage-gids"},
	} {
		if got := accessHint(test.dir, "a", test.user); !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
