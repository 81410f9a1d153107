package tracing

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// FcntlCommand names a command of fcntl(2), or returns "" if it is not about locks.
func FcntlCommand(command int) string {
	return map[int]string{
		unix.F_GETLK: "F_GETLK", unix.F_SETLK: "F_SETLK", unix.F_SETLKW: "F_SETLKW",
		unix.F_OFD_GETLK: "F_OFD_GETLK", unix.F_OFD_SETLK: "F_OFD_SETLK", unix.F_OFD_SETLKW: "F_OFD_SETLKW",
	}[command]
}

// FlockOperation names an operation of flock(2).
func FlockOperation(operation int) string {
	name, known := map[int]string{unix.LOCK_SH: "LOCK_SH", unix.LOCK_EX: "LOCK_EX", unix.LOCK_UN: "LOCK_UN"}[operation&^unix.LOCK_NB]
	if !known {
		return fmt.Sprintf("%#x", operation)
	}
	if operation&unix.LOCK_NB != 0 {
		name += "|LOCK_NB"
	}
	return name
}

// OpenFlags names those flags of open(2) that matter to the storage.
func OpenFlags(flags int) string {
	names := []string{[]string{"O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"}[flags&unix.O_ACCMODE]}
	// O_SYNC includes the bit of O_DSYNC, so it goes first.
	for _, flag := range []struct {
		bits int
		name string
	}{
		{unix.O_CREAT, "O_CREAT"}, {unix.O_EXCL, "O_EXCL"}, {unix.O_TRUNC, "O_TRUNC"}, {unix.O_APPEND, "O_APPEND"},
		{unix.O_DIRECT, "O_DIRECT"}, {unix.O_SYNC, "O_SYNC"}, {unix.O_DSYNC, "O_DSYNC"}, {unix.O_PATH, "O_PATH"},
	} {
		if flags&flag.bits == flag.bits {
			names, flags = append(names, flag.name), flags&^flag.bits
		}
	}
	return strings.Join(names, "|")
}
