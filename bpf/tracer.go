// Package bpf traces lock calls, sync calls and the requests that they send to a file server, and what
// processes do to the files under a directory.
//
// It needs neither kprobes nor module BTF. The compiled programs are committed, so only
// go generate needs clang.
package bpf

//go:generate go tool bpf2go -cc clang-14 -strip llvm-strip-14 -target amd64,arm64 -type request -type lost_lock -type histogram -type kind -type syscall -type source -type pseudo_call tracer c/tracer.c -- -Wall -Werror

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

// Options says what a Tracer watches.
type Options struct {
	// Major and Minor are the mount's device number, as /proc/self/mountinfo gives it.
	Major, Minor int
	// WholeMount watches every process's calls on the mount, and reports each as a Call.
	// Without it, the Tracer watches the followed processes on any mount, and only sums up their calls.
	WholeMount bool
	// OnlyFollowed narrows WholeMount to the followed processes.
	OnlyFollowed bool
	// NLM says that the mount sends its locks to lockd, as NFSv3 does.
	NLM bool
	// SlowerThan leaves quicker calls out of the events, but not out of the histograms.
	SlowerThan time.Duration
	// Operations are reported as FileCalls, for the files under the directory whose inode is Directory.
	// Without WholeMount the Tracer then does nothing else, and OnlyFollowed includes later descendants.
	Operations Operation
	Directory  uint64
	// OnlyDirectory narrows WholeMount to the calls on files under Directory, and the requests that those send.
	OnlyDirectory bool
	// ShareMagic, if set, is the filesystem's type as statfs gives it. Directory is then looked for on every mount of
	// that type. A call by path is reported wherever it starts, if it succeeds or Operations has Other.
	ShareMagic uint64
}

// OnlyFiles reports whether the Tracer reports nothing but FileCalls.
func (o Options) OnlyFiles() bool { return o.Operations != 0 && !o.WholeMount }

// Tracer is a set of attached programs. Its methods must not be called concurrently.
type Tracer struct {
	spec     *ebpf.CollectionSpec
	maps     map[string]*ebpf.Map
	programs []*ebpf.Program
	links    []io.Closer
	ring     *ringbuf.Reader
	// kernelTypes is vmlinux's BTF, if a program needs it.
	kernelTypes *btf.Spec
	inProgress  []tracerFileCall // a buffer for FileCallsInProgress
}

// DrainInterval is how often a Tracer must be drained, so that its buffer holds a busy host's events.
const DrainInterval = 50 * time.Millisecond

// FollowedDrainInterval is often enough without Options.WholeMount, when calls make no events.
const FollowedDrainInterval = 4 * DrainInterval

// Open starts to trace flock, fsync, fdatasync and the lock commands of fcntl.
// Without the privilege, its error matches os.ErrPermission.
func Open(options Options) (*Tracer, error) {
	spec, err := loadTracer()
	if err != nil {
		return nil, err
	}
	if err := configure(spec, options); err != nil {
		return nil, err
	}
	// Before Linux 5.11 maps count against this limit. Whoever cannot raise it fails below.
	_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY})
	t := &Tracer{spec: spec, maps: map[string]*ebpf.Map{}}
	if err = t.attachCalls(options); err == nil {
		t.ring, err = ringbuf.NewReader(t.maps[tracerMapEvents])
	}
	if err != nil {
		_ = t.Close() // the first error is the cause
		return nil, err
	}
	t.ring.SetDeadline(time.Unix(0, 1))
	return t, nil
}

func configure(spec *ebpf.CollectionSpec, options Options) error {
	namespace, err := pidNamespace()
	if err != nil {
		return err
	}
	offset, err := clockOffset()
	if err != nil {
		return err
	}
	var mounts unix.Stat_t
	if err := unix.Stat("/proc/self/ns/mnt", &mounts); err != nil {
		return fmt.Errorf("cannot tell which mount namespace this is: %w", err)
	}
	spec.Maps[tracerMapEvents].MaxEntries = 4 << 20
	if options.WholeMount || options.Operations != 0 {
		spec.Maps[tracerMapEvents].MaxEntries = 8 << 20
	}
	return errors.Join(
		spec.Variables[tracerVarWholeMount].Set(options.WholeMount),
		spec.Variables[tracerVarOnlyFollowed].Set(options.OnlyFollowed || !options.WholeMount && !options.OnlyFiles()),
		spec.Variables[tracerVarDirectoryInode].Set(options.Directory),
		spec.Variables[tracerVarOnlyDirectory].Set(options.OnlyDirectory),
		spec.Variables[tracerVarShareMagic].Set(options.ShareMagic),
		spec.Variables[tracerVarOwnMountNamespace].Set(uint32(mounts.Ino)),
		spec.Variables[tracerVarEveryUse].Set(options.Operations&Other != 0),
		spec.Variables[tracerVarUsesNlm].Set(options.NLM),
		spec.Variables[tracerVarMountDevice].Set(kernelDevice(uint32(options.Major), uint32(options.Minor))),
		spec.Variables[tracerVarSlowerThan].Set(uint64(max(options.SlowerThan, 0))),
		spec.Variables[tracerVarPidnsDevice].Set(uint64(kernelDevice(unix.Major(namespace.Dev), unix.Minor(namespace.Dev)))),
		spec.Variables[tracerVarPidnsInode].Set(namespace.Ino),
		spec.Variables[tracerVarClockOffset].Set(int64(offset)),
	)
}

// kernelDevice is the kernel's MKDEV (linux/kdev_t.h), which differs from the encoding of stat(2).
func kernelDevice(major, minor uint32) uint32 { return major<<20 | minor }

// userDevice is a device of the kernel as stat(2) gives it.
func userDevice(device uint32) uint64 { return unix.Mkdev(device>>20, device&(1<<20-1)) }

// Follow watches a process of this pid namespace, with all its threads but not its children.
func (t *Tracer) Follow(pid int) error {
	return t.maps[tracerMapFollowed].Put(uint32(pid), uint8(1))
}

// Forget undoes Follow. The requests that the process has already submitted are still reported.
func (t *Tracer) Forget(pid int) {
	_ = t.maps[tracerMapFollowed].Delete(uint32(pid)) // it fails only if the process was not followed
}

// Lost counts the events that were missed, because a buffer was full or a program could not run.
func (t *Tracer) Lost() (uint64, error) {
	var lost uint64
	if err := t.maps[tracerMapLost].Lookup(uint32(0), &lost); err != nil {
		return 0, err
	}
	for _, program := range t.programs {
		stats, err := program.Stats()
		if err != nil {
			return 0, err
		}
		lost += stats.RecursionMisses
	}
	return lost, nil
}

// Close detaches the programs and frees their maps.
func (t *Tracer) Close() error {
	err := closeAll(t.links)
	if t.ring != nil {
		err = errors.Join(err, t.ring.Close())
	}
	for _, program := range t.programs {
		err = errors.Join(err, program.Close())
	}
	for _, m := range t.maps {
		err = errors.Join(err, m.Close())
	}
	return err
}

// closeAll closes the links in parallel, since each detach waits for an RCU grace period.
func closeAll(links []io.Closer) error {
	errs := make([]error, len(links))
	var closing sync.WaitGroup
	for i, link := range links {
		closing.Go(func() { errs[i] = link.Close() })
	}
	closing.Wait()
	return errors.Join(errs...)
}
