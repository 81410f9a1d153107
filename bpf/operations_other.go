package bpf

import (
	"maps"

	"golang.org/x/sys/unix"
)

// Other is any further call that can bear on a shared file. FileCall.Syscall tells them apart. Those that take no
// file, such as msync, are reported when they begin, whatever they are for.
// It needs Options.ShareMagic, and brings every call of a 32-bit program as Calling32Bit.
const Other Operation = 1 << 30

func init() {
	withoutFile := func(name string) layout {
		return layout{name: name, operation: Other, source: tracerSourceSOURCE_PROCESS}
	}
	onSocket := func(name string, address int16) layout {
		return layout{
			name: name, operation: Other, source: tracerSourceSOURCE_SOCKET, descriptor: workingDirectory, path: address,
		}
	}
	maps.Copy(layouts, map[uint32]layout{
		unix.SYS_MSYNC:             withoutFile("msync"),
		unix.SYS_MUNMAP:            withoutFile("munmap"),
		unix.SYS_MREMAP:            withoutFile("mremap"),
		unix.SYS_MPROTECT:          withoutFile("mprotect"),
		unix.SYS_PKEY_MPROTECT:     withoutFile("mprotect"),
		unix.SYS_BIND:              onSocket("bind", 1),
		unix.SYS_CONNECT:           onSocket("connect", 1),
		unix.SYS_SENDTO:            onSocket("sendto", 4),
		unix.SYS_LSEEK:             onDescriptor("lseek", Other, 0),
		unix.SYS_SYNC:              withoutFile("sync"),
		unix.SYS_IO_URING_SETUP:    withoutFile("io_uring_setup"),
		unix.SYS_SYNCFS:            onDescriptor("syncfs", Other, 0),
		unix.SYS_SYNC_FILE_RANGE:   onDescriptor("sync_file_range", Other, 0),
		unix.SYS_GETDENTS64:        onDescriptor("getdents64", Other, 0),
		unix.SYS_IOCTL:             onDescriptor("ioctl", Other, 0),
		unix.SYS_FCHOWN:            onDescriptor("fchown", Other, 0),
		unix.SYS_FCHOWNAT:          onPath("fchownat", Other, 0, 1),
		unix.SYS_FSETXATTR:         onDescriptor("fsetxattr", Other, 0),
		unix.SYS_SETXATTR:          onPath("setxattr", Other, workingDirectory, 0),
		unix.SYS_LSETXATTR:         onPath("lsetxattr", Other, workingDirectory, 0),
		unix.SYS_FREMOVEXATTR:      onDescriptor("fremovexattr", Other, 0),
		unix.SYS_REMOVEXATTR:       onPath("removexattr", Other, workingDirectory, 0),
		unix.SYS_LREMOVEXATTR:      onPath("lremovexattr", Other, workingDirectory, 0),
		unix.SYS_INOTIFY_ADD_WATCH: onPath("inotify_add_watch", Other, workingDirectory, 1),
		unix.SYS_FANOTIFY_MARK:     onPath("fanotify_mark", Other, 3, 4),
		unix.SYS_MKNODAT:           onPath("mknodat", Other, 0, 1),
		unix.SYS_UTIMENSAT:         onPath("utimensat", Other, 0, 1),
	})
}
