package probes

import (
	"fmt"
	"strings"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/results"
)

// Short names, so that a declaration reads like its claim.
const (
	core     = results.Core
	standard = results.Standard
	trait    = results.Trait

	read  = scene.Read
	write = scene.Write
)

var (
	whole = scene.Whole
	span  = scene.Bytes
)

// Text that several probes share.
const (
	bothHeld    = "both hosts held the same lock"
	notReleased = "an unlocked file did not become free"

	askVendor    = "Send the transcript to the storage's vendor; no mount option is known to change this."
	smbRanges    = "SMB's range locks follow Windows: they are never split, merged or converted."
	avoidSMB     = "Keep programs that depend on it off SMB; NFS and GFS2 follow POSIX here."
	traitAdvice  = "Either answer is legal. Check that your programs do not count on the other one."
	cachedOnNFS  = "NFS caches attributes and names for 3 to 60 s by default."
	shortenCache = "If a program must see this promptly, shorten the cache (actimeo=, or lookupcache=positive for names), at a cost in speed."
)

// rounds is how often a coherence check is repeated, since one pass could be luck.
const rounds = 5

// version returns data of a fixed size that differs from round to round, at both its ends.
func version(round, size int) []byte {
	return []byte(strings.Repeat(fmt.Sprintf("v%03d", round), size/4))
}

// lockTypes returns the types of lock that the scene's API has. lockf has no read lock: see lockf(3).
func lockTypes(s *scene.Scene) []call.LockType {
	if s.API == call.Lockf {
		return []call.LockType{write}
	}
	return []call.LockType{write, read}
}

// lightestLock is the lock that a reader takes.
func lightestLock(s *scene.Scene) call.LockType {
	types := lockTypes(s)
	return types[len(types)-1]
}

// accessModes are the ways to open a file. A client may keep a separate handle on the server for each.
var accessModes = []call.OpenFlags{0, call.ReadOnly, call.WriteOnly}
