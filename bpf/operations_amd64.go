package bpf

import "golang.org/x/sys/unix"

// olderLayouts has the calls that newer architectures leave out.
var olderLayouts = map[uint32]layout{
	unix.SYS_OPEN:    onPath("open", Opening, workingDirectory, 0).withFlags(1),
	unix.SYS_CREAT:   onPath("creat", Opening, workingDirectory, 0),
	unix.SYS_DUP2:    onDescriptor("dup2", Closing, 1),
	unix.SYS_STAT:    onPath("stat", Stating, workingDirectory, 0),
	unix.SYS_LSTAT:   onPath("lstat", Stating, workingDirectory, 0),
	unix.SYS_ACCESS:  onPath("access", Stating, workingDirectory, 0),
	unix.SYS_LINK:    onPath("link", Linking, workingDirectory, 1),
	unix.SYS_SYMLINK: onPath("symlink", Symlinking, workingDirectory, 1),
	unix.SYS_RENAME:  onPath("rename", Renaming, workingDirectory, 1),
	unix.SYS_UNLINK:  onPath("unlink", Unlinking, workingDirectory, 0),
	unix.SYS_MKDIR:   onPath("mkdir", MakingDirectory, workingDirectory, 0),
	unix.SYS_RMDIR:   onPath("rmdir", RemovingDirectory, workingDirectory, 0),
	unix.SYS_CHMOD:   onPath("chmod", ChangingMode, workingDirectory, 0),

	unix.SYS_READLINK:  onPath("readlink", Stating, workingDirectory, 0),
	unix.SYS_GETDENTS:  onDescriptor("getdents", Other, 0),
	unix.SYS_CHOWN:     onPath("chown", Other, workingDirectory, 0),
	unix.SYS_LCHOWN:    onPath("lchown", Other, workingDirectory, 0),
	unix.SYS_MKNOD:     onPath("mknod", Other, workingDirectory, 0),
	unix.SYS_UTIME:     onPath("utime", Other, workingDirectory, 0),
	unix.SYS_UTIMES:    onPath("utimes", Other, workingDirectory, 0),
	unix.SYS_FUTIMESAT: onPath("futimesat", Other, 0, 1),
}
