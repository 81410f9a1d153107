package protocol

import (
	"strconv"
	"strings"
)

// ParseIDs reads an account given as UID[:GID]. Without a GID, the group has the user's number.
func ParseIDs(text string) (uid, gid int32, ok bool) {
	user, group, hasGroup := strings.Cut(text, ":")
	if !hasGroup {
		group = user
	}
	first, uidErr := strconv.ParseUint(user, 10, 31)
	second, gidErr := strconv.ParseUint(group, 10, 31)
	return int32(first), int32(second), uidErr == nil && gidErr == nil
}
