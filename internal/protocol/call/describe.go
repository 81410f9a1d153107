package call

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/protocol/linux"
)

// Describe returns the name and arguments of a request as a transcript shows them.
func (r Request) Describe() (name, args string) {
	switch r.Op {
	case Locking:
		return r.Lock.describe()
	case Batch, Chain:
		var names []string
		for _, step := range r.Batch {
			name, _ := step.Describe()
			names = distinct.Append(names, name)
		}
		return strings.Join(names, " or "), ""
	case Open:
		args = r.Path + ", " + r.Flags.String()
	case Read, Load:
		args = Range{r.Offset, r.Size}.String()
	case Write, WriteAIO, Store:
		args = fmt.Sprintf("%s, %s", excerpt(r.Data), Range{r.Offset, int64(len(r.Data))})
	case Append:
		args = excerpt(r.Data)
	case Truncate, Fallocate, Fill:
		args = strconv.FormatInt(r.Size, 10)
	case Rename, Symlink:
		args = r.Path + ", " + r.To
	case RenameNew:
		args = r.Path + ", " + r.To + ", RENAME_NOREPLACE"
	case Link:
		args = r.To + ", " + r.Path
	case Chmod:
		args = fmt.Sprintf("%#o", r.Mode)
	case Stat:
		if args = r.Path; r.Fresh {
			args = strings.TrimPrefix(args+", AT_STATX_FORCE_SYNC", ", ")
		}
	default:
		args = r.Path
	}
	return string(r.Op), args
}

func (l Lock) describe() (name, args string) {
	switch l.API {
	case Flock:
		operation := map[LockType]string{Shared: "LOCK_SH", Exclusive: "LOCK_EX"}[l.Type]
		return "flock", map[Action]string{Try: operation + "|LOCK_NB", Wait: operation, Unlock: "LOCK_UN"}[l.Action]
	case Lockf:
		command := map[Action]string{Try: "F_TLOCK", Wait: "F_LOCK", Unlock: "F_ULOCK", Query: "F_TEST"}[l.Action]
		return "lockf", fmt.Sprintf("%s, %s", command, l.Range)
	}
	command := map[Action]string{Try: "SETLK", Wait: "SETLKW", Unlock: "SETLK", Query: "GETLK"}[l.Action]
	if l.API == OFD {
		command = "OFD_" + command
	}
	if l.Action == Unlock {
		l.Type = "F_UNLCK"
	}
	return "fcntl", fmt.Sprintf("F_%s, %s, %s", command, l.Type, l.Range)
}

func (f OpenFlags) String() string {
	text := "O_RDWR"
	if f&ReadOnly != 0 {
		text = "O_RDONLY"
	} else if f&WriteOnly != 0 {
		text = "O_WRONLY"
	}
	for bit, name := range []string{"", "|O_CREAT|O_EXCL", "|O_APPEND", "|O_DIRECT", "|O_SYNC", "|O_DSYNC", "|O_DIRECTORY", "", "", "|O_CREAT"} {
		if f&(1<<bit) != 0 {
			text += name
		}
	}
	return text
}

// Describe returns the reply to a request as a transcript shows it.
func (r Reply) Describe(to Request) string {
	switch {
	case r.WrongCount != 0:
		return fmt.Sprintf("a count of %d", r.WrongCount)
	case r.Errno != 0:
		return linux.ErrnoName(r.Errno)
	case to.Op == Read || to.Op == Load || to.Op == Readlink:
		return excerpt(r.Data)
	case to.Op == List:
		return fmt.Sprintf("%q", r.Names)
	case to.Op == Stat:
		return fmt.Sprintf("inode %d, mtime %s", r.Stat.Inode, time.Unix(0, r.Stat.Modified).UTC().Format("15:04:05.000000000"))
	case to.Lock.Action == Query && to.Lock.API != Lockf && r.Conflict.Type == "":
		return "F_UNLCK"
	case r.Conflict.Type != "":
		return fmt.Sprintf("%s %s", r.Conflict.Type, r.Conflict.Range)
	}
	return "ok"
}

// Refused reports whether a lock call met a conflicting lock. No other error counts as exclusion.
func (r Reply) Refused() bool { return r.Errno == linux.EAGAIN || r.Errno == linux.EACCES }

// LacksCredentials reports whether the call failed for want of a valid key, such as a Kerberos ticket: see request_key(2).
func (r Reply) LacksCredentials() bool {
	return slices.Contains([]linux.Errno{linux.EKEYEXPIRED, linux.ENOKEY, linux.EKEYREVOKED, linux.EKEYREJECTED}, r.Errno)
}

func excerpt(data []byte) string {
	const shown = 8
	if len(data) <= 3*shown {
		return fmt.Sprintf("%q", data)
	}
	return fmt.Sprintf("%q..%q", data[:shown], data[len(data)-shown:])
}
