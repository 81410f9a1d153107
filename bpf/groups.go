package bpf

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
)

// Group is a set of programs that loads on its own, so that a kernel which lacks one still gives the rest.
type Group int

// The groups. A module's tracepoints exist only while it is loaded.
const (
	SunRPC    Group = iota // NFS and NLM requests
	SMB                    // SMB2 and SMB3 commands
	LostLocks              // locks that an NFSv4 server took away
)

// hook is a program, its classic tracepoint, and the sizes of the fields that it reads.
type hook struct {
	program, system, event string
	fields                 map[string]int
}

// hooks lists the end hooks first. They are attached in this order, so no request's end is missed.
func (g Group) hooks() []hook {
	switch g {
	case SunRPC:
		return []hook{
			{tracerProgRpcLatency, "sunrpc", "rpc_stats_latency", map[string]int{
				"task_id": 4, "client_id": 4, "progname": 4, "procname": 4, "backlog": 8, "rtt": 8, "execute": 8}},
			{tracerProgRpcEnd, "sunrpc", "rpc_task_end", map[string]int{"task_id": 4, "client_id": 4, "status": 4}},
			{tracerProgRpcBegin, "sunrpc", "rpc_task_begin", map[string]int{"task_id": 4, "client_id": 4}},
		}
	case SMB:
		return []hook{
			{tracerProgSmbDone, "cifs", "smb3_cmd_done", map[string]int{"sesid": 8, "mid": 8, "cmd": 2}},
			{tracerProgSmbError, "cifs", "smb3_cmd_err", map[string]int{"sesid": 8, "mid": 8, "cmd": 2, "status": 4}},
			{tracerProgSmbEnter, "cifs", "smb3_cmd_enter", map[string]int{"sesid": 8, "mid": 8, "cmd": 2, "tid": 4}},
		}
	case LostLocks:
		return []hook{
			{tracerProgLockReclaim, "nfs4", "nfs4_state_lock_reclaim", map[string]int{"dev": 4, "fileid": 8, "lock_flags": 8}},
		}
	}
	return nil
}

// Attach adds a group. If it fails, the Tracer goes on as before.
func (t *Tracer) Attach(group Group) error {
	tracefs, err := openTracefs()
	if err != nil {
		return err
	}
	defer tracefs.Close()
	hooks := group.hooks()
	var names []string
	ids := map[string]uint64{}
	for _, hook := range hooks {
		names = append(names, hook.program)
		if ids[hook.program], err = t.setOffsets(tracefs, hook); err != nil {
			return fmt.Errorf("tracepoint %s:%s: %w", hook.system, hook.event, err)
		}
	}
	return t.attach(names, nil, func(name string, program *ebpf.Program) (io.Closer, error) {
		return attachTracepoint(ids[name], program)
	})
}

// setOffsets tells a program where this kernel keeps its fields, and returns the tracepoint's id.
func (t *Tracer) setOffsets(tracefs tracefs, hook hook) (uint64, error) {
	format, err := tracefs.format(hook.system, hook.event)
	if err != nil {
		return 0, err
	}
	for _, name := range slices.Sorted(maps.Keys(hook.fields)) {
		offset, err := format.offset(name, hook.fields[name])
		if err != nil {
			return 0, err
		}
		if err := t.spec.Variables[hook.event+"__"+name].Set(offset); err != nil {
			return 0, err
		}
	}
	return format.id, nil
}

// attachCalls attaches the programs that see system calls.
func (t *Tracer) attachCalls(options Options) (err error) {
	if options.WholeMount || options.Operations != 0 {
		// By default the library also reads every module's BTF, and fails if one is unreadable.
		if t.kernelTypes, err = btf.LoadKernelSpec(); err != nil {
			return fmt.Errorf("reading the kernel's BTF: %w", err)
		}
	}
	switch {
	case options.WholeMount:
		err = t.attachRaw(tracerProgExitCall, tracerProgEnterMount)
	case !options.OnlyFiles():
		err = t.attachRaw(tracerProgExitCall, tracerProgEnterWorker)
	}
	if err != nil || options.Operations == 0 {
		return err
	}
	if err := t.attachRaw(tracerProgExitFile, tracerProgExitProcess, tracerProgFollowChild, tracerProgEnterFile); err != nil {
		return err
	}
	return t.watchOperations(options)
}

// AttachIOUring adds the writes and syncs that io_uring completes. It needs Options.Operations, and Linux 6.0.
func (t *Tracer) AttachIOUring() error { return t.attachRaw(tracerProgCompleteIoUring) }

func (t *Tracer) attachRaw(names ...string) error {
	return t.attach(names, t.kernelTypes, func(name string, program *ebpf.Program) (io.Closer, error) {
		return link.AttachRawTracepoint(link.RawTracepointOptions{Name: t.spec.Programs[name].AttachTo, Program: program})
	})
}

// attach loads the named programs and attaches them in order: all of them or none.
func (t *Tracer) attach(names []string, kernelTypes *btf.Spec, attachOne func(string, *ebpf.Program) (io.Closer, error)) error {
	loaded, err := t.load(names, kernelTypes)
	if err != nil {
		return err
	}
	defer loaded.Close()
	var links []io.Closer
	for _, name := range names {
		attached, err := attachOne(name, loaded.Programs[name])
		if err != nil {
			_ = closeAll(links) // the first error is the cause
			return fmt.Errorf("attaching to %s: %w", t.spec.Programs[name].AttachTo, err)
		}
		links = append(links, attached)
	}
	t.links = append(t.links, links...)
	for _, name := range names {
		t.programs = append(t.programs, loaded.DetachProgram(name))
	}
	for name := range loaded.Maps {
		if name != settings && t.maps[name] == nil {
			t.maps[name] = loaded.DetachMap(name)
		}
	}
	return nil
}

// settings is the map of constants. Each group has its own, with its tracepoints' offsets.
const settings = ".rodata"

// load creates the named programs, and those of their maps that no earlier group has made.
func (t *Tracer) load(names []string, kernelTypes *btf.Spec) (*ebpf.Collection, error) {
	part := &ebpf.CollectionSpec{
		Programs:  map[string]*ebpf.ProgramSpec{},
		Maps:      map[string]*ebpf.MapSpec{settings: t.spec.Maps[settings]},
		Variables: t.spec.Variables,
		Types:     t.spec.Types,
		ByteOrder: t.spec.ByteOrder,
	}
	shared := map[string]*ebpf.Map{}
	for _, name := range names {
		part.Programs[name] = t.spec.Programs[name]
		for _, instruction := range t.spec.Programs[name].Instructions {
			if !instruction.IsLoadFromMap() {
				continue
			}
			used := instruction.Reference()
			part.Maps[used] = t.spec.Maps[used]
			if existing := t.maps[used]; existing != nil {
				shared[used] = existing
			}
		}
	}
	loaded, err := ebpf.NewCollectionWithOptions(part, ebpf.CollectionOptions{
		MapReplacements: shared,
		Programs:        ebpf.ProgramOptions{KernelTypes: kernelTypes},
	})
	// The verifier rejects a program with EACCES, which must not read as a lack of privilege.
	if rejected, ok := errors.AsType[*ebpf.VerifierError](err); ok && len(rejected.Log) > 0 {
		return nil, errors.New(err.Error())
	}
	return loaded, err
}
