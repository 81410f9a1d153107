package bpf

import (
	"cmp"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

func (s tracerSyscall) name() string {
	return [...]string{
		tracerSyscallSYSCALL_FLOCK:     "flock",
		tracerSyscallSYSCALL_FCNTL:     "fcntl",
		tracerSyscallSYSCALL_FSYNC:     "fsync",
		tracerSyscallSYSCALL_FDATASYNC: "fdatasync",
	}[s]
}

// errorName names the result of a call or an RPC: an errno, or an NFSv4 status that has none.
func errorName(result int) string {
	if result >= 0 {
		return ""
	}
	return cmp.Or(unix.ErrnoName(unix.Errno(-result)), kernelErrors[-result], "error "+strconv.Itoa(-result))
}

// kernelErrors names the errors of linux/errno.h and RFC 8881 section 15.1 that locks and I/O can get.
var kernelErrors = map[int]string{
	512: "ERESTARTSYS", 513: "ERESTARTNOINTR", 514: "ERESTARTNOHAND", 521: "EBADHANDLE", 524: "ENOTSUPP", 528: "EJUKEBOX",

	10008: "NFS4ERR_DELAY", 10010: "NFS4ERR_DENIED", 10011: "NFS4ERR_EXPIRED", 10012: "NFS4ERR_LOCKED",
	10013: "NFS4ERR_GRACE", 10015: "NFS4ERR_SHARE_DENIED", 10016: "NFS4ERR_WRONGSEC", 10018: "NFS4ERR_RESOURCE",
	10019: "NFS4ERR_MOVED", 10022: "NFS4ERR_STALE_CLIENTID", 10023: "NFS4ERR_STALE_STATEID",
	10024: "NFS4ERR_OLD_STATEID", 10025: "NFS4ERR_BAD_STATEID", 10026: "NFS4ERR_BAD_SEQID",
	10028: "NFS4ERR_LOCK_RANGE", 10033: "NFS4ERR_NO_GRACE", 10034: "NFS4ERR_RECLAIM_BAD",
	10035: "NFS4ERR_RECLAIM_CONFLICT", 10037: "NFS4ERR_LOCKS_HELD", 10038: "NFS4ERR_OPENMODE",
	10042: "NFS4ERR_BAD_RANGE", 10043: "NFS4ERR_LOCK_NOTSUPP", 10045: "NFS4ERR_DEADLOCK",
	10047: "NFS4ERR_ADMIN_REVOKED", 10048: "NFS4ERR_CB_PATH_DOWN", 10052: "NFS4ERR_BADSESSION",
	10063: "NFS4ERR_SEQ_MISORDERED", 10078: "NFS4ERR_DEADSESSION", 10087: "NFS4ERR_DELEG_REVOKED",
}

// smbCommands is in the order of MS-SMB2 2.2.1.
var smbCommands = [...]string{
	"NEGOTIATE", "SESSION_SETUP", "LOGOFF", "TREE_CONNECT", "TREE_DISCONNECT", "CREATE", "CLOSE", "FLUSH", "READ", "WRITE",
	"LOCK", "IOCTL", "CANCEL", "ECHO", "QUERY_DIRECTORY", "CHANGE_NOTIFY", "QUERY_INFO", "SET_INFO", "OPLOCK_BREAK",
}

func smbCommandName(command uint32) string {
	if int(command) < len(smbCommands) {
		return smbCommands[command]
	}
	return fmt.Sprintf("command %d", command)
}

func smbStatusName(status uint32) string {
	if name, known := smbStatuses[status]; known {
		return name
	}
	return fmt.Sprintf("status 0x%08X", status)
}

var smbStatuses = map[uint32]string{
	0:          "",
	0x80000006: "STATUS_NO_MORE_FILES",
	0xC0000011: "STATUS_END_OF_FILE",
	0xC0000022: "STATUS_ACCESS_DENIED",
	0xC0000034: "STATUS_OBJECT_NAME_NOT_FOUND",
	0xC0000035: "STATUS_OBJECT_NAME_COLLISION",
	0xC000003A: "STATUS_OBJECT_PATH_NOT_FOUND",
	0xC0000043: "STATUS_SHARING_VIOLATION",
	0xC0000054: "STATUS_FILE_LOCK_CONFLICT",
	0xC0000055: "STATUS_LOCK_NOT_GRANTED",
	0xC0000056: "STATUS_DELETE_PENDING",
	0xC000007E: "STATUS_RANGE_NOT_LOCKED",
	0xC000007F: "STATUS_DISK_FULL",
	0xC00000BB: "STATUS_NOT_SUPPORTED",
	0xC00000C9: "STATUS_NETWORK_NAME_DELETED",
	0xC0000120: "STATUS_CANCELLED",
	0xC0000128: "STATUS_FILE_CLOSED",
	0xC00001A1: "STATUS_INVALID_LOCK_RANGE",
	0xC0000203: "STATUS_USER_SESSION_DELETED",
	0xC000035C: "STATUS_NETWORK_SESSION_EXPIRED",
}
