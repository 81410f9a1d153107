package bpf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// ErrNoTracefs means that tracefs is not mounted, and that this process may not mount it.
var ErrNoTracefs = errors.New("tracefs is not mounted")

// tracefs is the root directory of a tracefs.
type tracefs struct{ *os.File }

func openTracefs() (tracefs, error) {
	for _, place := range []string{"/sys/kernel/tracing", "/sys/kernel/debug/tracing"} {
		var about unix.Statfs_t
		if unix.Statfs(place, &about) == nil && about.Type == unix.TRACEFS_MAGIC {
			root, err := os.Open(place)
			return tracefs{root}, err
		}
	}
	root, err := mountTracefs()
	if err != nil {
		return tracefs{}, fmt.Errorf("%w, and mounting it failed: %w", ErrNoTracefs, err)
	}
	return tracefs{os.NewFile(uintptr(root), "tracefs")}, nil
}

// mountTracefs makes a mount that is attached nowhere, and ends with its descriptor.
// Containers seldom have tracefs, even privileged ones.
func mountTracefs() (int, error) {
	context, err := unix.Fsopen("tracefs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(context)
	if err := unix.FsconfigCreate(context); err != nil {
		return 0, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_RDONLY)
}

func (t tracefs) format(system, event string) (format, error) {
	name := path.Join("events", system, event, "format")
	fd, err := unix.Openat(int(t.Fd()), name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return format{}, errors.New("this kernel does not have it")
	} else if err != nil {
		return format{}, fmt.Errorf("reading its format in %s: %w", t.Name(), err)
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return format{}, err
	}
	return parseFormat(string(text))
}

// format is the layout of a tracepoint's record.
type format struct {
	id     uint64
	fields map[string]field
}

type field struct {
	offset uint16
	size   int
}

func parseFormat(text string) (format, error) {
	parsed := format{fields: map[string]field{}}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if id, ok := strings.CutPrefix(line, "ID: "); ok {
			parsed.id, _ = strconv.ParseUint(id, 10, 64) // checked below
		} else if strings.HasPrefix(line, "field:") {
			declaration, layout, _ := strings.Cut(line, ";")
			var f field
			if _, err := fmt.Sscanf(layout, " offset:%d; size:%d;", &f.offset, &f.size); err != nil {
				return format{}, fmt.Errorf("its format has the unknown line %q", line)
			}
			parsed.fields[declaration[strings.LastIndexByte(declaration, ' ')+1:]] = f
		}
	}
	if parsed.id == 0 {
		return format{}, errors.New("its format has no id")
	}
	return parsed, nil
}

// offset refuses a field of another size, which the program would misread.
func (f format) offset(name string, size int) (uint16, error) {
	found, ok := f.fields[name]
	if !ok {
		return 0, fmt.Errorf("it has no field %s in this kernel", name)
	}
	if found.size != size {
		return 0, fmt.Errorf("its field %s has %d bytes in this kernel, not %d", name, found.size, size)
	}
	return found.offset, nil
}

// attachTracepoint is link.Tracepoint for a tracefs that has no path. The program runs on every
// CPU, and does so while the event itself stays disabled and costs nothing.
func attachTracepoint(id uint64, program *ebpf.Program) (io.Closer, error) {
	attributes := unix.PerfEventAttr{Type: unix.PERF_TYPE_TRACEPOINT, Config: id, Bits: unix.PerfBitDisabled}
	fd, err := unix.PerfEventOpen(&attributes, -1, 0, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("perf_event_open", err)
	}
	if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, program.FD()); err != nil {
		return nil, errors.Join(os.NewSyscallError("ioctl", err), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "tracepoint"), nil
}
