package bpf

import (
	"maps"

	"golang.org/x/sys/unix"
)

// Operation is a kind of call on a file, or a set of such kinds.
type Operation uint

// The operations.
const (
	Opening    Operation = 1 << iota
	Closing              // also dup2 onto an open descriptor
	ClosingAll           // exit, exec and close_range. It names no file, and comes before any is closed
	Locking              // flock, and the lock commands of fcntl
	Reading
	Writing
	Resizing // ftruncate and fallocate
	Syncing
	Mapping
	Stating // stat, access and readlink, and with Other also fstat
	Linking
	Symlinking
	Renaming
	Unlinking
	MakingDirectory
	ChangingMode

	// AllOperations leaves out those below, which must be asked for by name.
	AllOperations Operation = 1<<iota - 1

	Truncating        Operation = 1 << iota // by path
	RemovingDirectory                       // rmdir. With unlinkat that is Unlinking
	// These come only with Options.ShareMagic.
	Calling32Bit   // some call of a 32-bit program, which may be given a file under the directory
	Forking        // a new process, which is the Heir
	NamingInRing   // a request of io_uring that opens, makes, renames or removes some path
	UsingOutside   // some call on a file that was not found under the directory: at most one a second for each mount
	LockingOutside // a lock call on such a file, which is Base: at most one a second for each process and file
)

// layout says where a system call has its arguments. They count from 0.
type layout struct {
	name             string
	operation        Operation
	source           tracerSource
	descriptor, path int16
	flags            int // 0 if it has none
	copies           bool
}

// workingDirectory stands for the descriptor of a call that takes none.
const workingDirectory = -1

func onDescriptor(name string, operation Operation, descriptor int16) layout {
	return layout{name: name, operation: operation, source: tracerSourceSOURCE_DESCRIPTOR, descriptor: descriptor}
}

func onPath(name string, operation Operation, descriptor, path int16) layout {
	l := layout{name: name, operation: operation, source: tracerSourceSOURCE_PATH, descriptor: descriptor, path: path}
	if operation == Opening {
		l.source = tracerSourceSOURCE_RESULT
	}
	return l
}

func copyTo(name string, descriptor int16) layout {
	l := onDescriptor(name, Writing, descriptor)
	l.copies = true
	return l
}

func onProcess(name string) layout {
	return layout{name: name, operation: ClosingAll, source: tracerSourceSOURCE_PROCESS}
}

func (l layout) withFlags(argument int) layout {
	l.flags = argument
	return l
}

// layouts is indexed by the numbers of system calls.
var layouts = func() map[uint32]layout {
	all := map[uint32]layout{
		unix.SYS_OPENAT:          onPath("openat", Opening, 0, 1).withFlags(2),
		unix.SYS_OPENAT2:         onPath("openat2", Opening, 0, 1),
		unix.SYS_CLOSE:           onDescriptor("close", Closing, 0),
		unix.SYS_DUP3:            onDescriptor("dup3", Closing, 1),
		unix.SYS_CLOSE_RANGE:     onProcess("close_range"),
		unix.SYS_EXECVE:          onProcess("execve"),
		unix.SYS_EXECVEAT:        onProcess("execveat"),
		unix.SYS_FLOCK:           onDescriptor("flock", Locking, 0).withFlags(1),
		unix.SYS_FCNTL:           {name: "fcntl", operation: Locking, source: tracerSourceSOURCE_FCNTL, flags: 1},
		unix.SYS_READ:            onDescriptor("read", Reading, 0),
		unix.SYS_READV:           onDescriptor("readv", Reading, 0),
		unix.SYS_PREAD64:         onDescriptor("pread", Reading, 0),
		unix.SYS_PREADV:          onDescriptor("preadv", Reading, 0),
		unix.SYS_PREADV2:         onDescriptor("preadv2", Reading, 0),
		unix.SYS_WRITE:           onDescriptor("write", Writing, 0),
		unix.SYS_WRITEV:          onDescriptor("writev", Writing, 0),
		unix.SYS_PWRITE64:        onDescriptor("pwrite", Writing, 0),
		unix.SYS_PWRITEV:         onDescriptor("pwritev", Writing, 0),
		unix.SYS_PWRITEV2:        onDescriptor("pwritev2", Writing, 0),
		unix.SYS_SENDFILE:        copyTo("sendfile", 0),
		unix.SYS_SPLICE:          copyTo("splice", 2),
		unix.SYS_COPY_FILE_RANGE: copyTo("copy_file_range", 2),
		unix.SYS_IO_SUBMIT:       {name: "io_submit", operation: Writing | Syncing, source: tracerSourceSOURCE_IOCBS},
		unix.SYS_FTRUNCATE:       onDescriptor("ftruncate", Resizing, 0),
		unix.SYS_FALLOCATE:       onDescriptor("fallocate", Resizing, 0),
		unix.SYS_TRUNCATE:        onPath("truncate", Truncating, workingDirectory, 0),
		unix.SYS_FSYNC:           onDescriptor("fsync", Syncing, 0),
		unix.SYS_FDATASYNC:       onDescriptor("fdatasync", Syncing, 0),
		unix.SYS_MMAP:            onDescriptor("mmap", Mapping, 4).withFlags(3),
		unix.SYS_NEWFSTATAT:      onPath("fstatat", Stating, 0, 1),
		unix.SYS_FSTAT:           onDescriptor("fstat", Stating, 0),
		unix.SYS_READLINKAT:      onPath("readlinkat", Stating, 0, 1),
		unix.SYS_STATX:           onPath("statx", Stating, 0, 1),
		unix.SYS_FACCESSAT:       onPath("faccessat", Stating, 0, 1),
		unix.SYS_FACCESSAT2:      onPath("faccessat2", Stating, 0, 1),
		unix.SYS_LINKAT:          onPath("linkat", Linking, 2, 3),
		unix.SYS_SYMLINKAT:       onPath("symlinkat", Symlinking, 1, 2),
		unix.SYS_RENAMEAT:        onPath("renameat", Renaming, 2, 3),
		unix.SYS_RENAMEAT2:       onPath("renameat2", Renaming, 2, 3).withFlags(4),
		unix.SYS_UNLINKAT:        onPath("unlinkat", Unlinking, 0, 1),
		unix.SYS_MKDIRAT:         onPath("mkdirat", MakingDirectory, 0, 1),
		unix.SYS_FCHMOD:          onDescriptor("fchmod", ChangingMode, 0),
		unix.SYS_FCHMODAT:        onPath("fchmodat", ChangingMode, 0, 1),
		unix.SYS_FCHMODAT2:       onPath("fchmodat2", ChangingMode, 0, 1),

		uint32(tracerPseudoCallPSEUDO_CALL_EXIT):          {name: "exit", operation: ClosingAll},
		uint32(tracerPseudoCallPSEUDO_CALL_IO_URING):      {name: "io_uring", operation: Writing},
		uint32(tracerPseudoCallPSEUDO_CALL_32BIT):         {operation: Calling32Bit},
		uint32(tracerPseudoCallPSEUDO_CALL_IO_URING_PATH): {operation: NamingInRing},
		uint32(tracerPseudoCallPSEUDO_CALL_OUTSIDE):       {operation: UsingOutside},
		uint32(tracerPseudoCallPSEUDO_CALL_LOCK_OUTSIDE):  {operation: LockingOutside},
		uint32(tracerPseudoCallPSEUDO_CALL_FORK):          {operation: Forking},
		uint32(tracerPseudoCallPSEUDO_CALL_COPY_FROM):     {name: "copy", operation: Reading},
	}
	maps.Copy(all, olderLayouts)
	return all
}()

// numbersOf32Bit are those of write, fcntl, flock, writev, pwrite64 and fcntl64, on both i386 and arm.
var numbersOf32Bit = []uint32{4, 55, 143, 146, 181, 221}

// watchOperations tells the programs which system calls to report.
func (t *Tracer) watchOperations(options Options) error {
	if options.ShareMagic != 0 {
		for _, number := range numbersOf32Bit {
			if err := t.maps[tracerMapLayouts].Put(number, tracerLayout{Source: tracerSourceSOURCE_32BIT}); err != nil {
				return err
			}
		}
	}
	for number, l := range layouts {
		if l.operation&options.Operations == 0 || l.source == tracerSourceSOURCE_UNWATCHED {
			continue
		}
		watched := tracerLayout{Source: l.source, Descriptor: l.descriptor, Path: l.path}
		watched.Renames, watched.Copies = l.operation == Renaming, l.copies
		if err := t.maps[tracerMapLayouts].Put(number, watched); err != nil {
			return err
		}
	}
	return nil
}
