package tracing

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/ui"
)

// rpcProtocol is what a mount speaks to its server.
type rpcProtocol int

const (
	untraced rpcProtocol = iota // a local or cluster filesystem
	nfs3                        // and NFSv2
	nfs4
	smb1
	smb2 // and SMB3
)

func protocolOf(mount *mountinfo.Info) rpcProtocol {
	switch mount.FSType {
	case "nfs":
		return nfs3
	case "nfs4":
		return nfs4
	case "cifs", "smb3":
		if slices.Contains(strings.Split(mount.VFSOptions, ","), "vers=1.0") {
			return smb1
		}
		return smb2
	}
	return untraced
}

func (p rpcProtocol) isNFS() bool { return p == nfs3 || p == nfs4 }

// Attached is a tracer with the groups that suit one mount.
type Attached struct {
	*bpf.Tracer
	// SeesRequests is true if the mount has RPCs or SMB commands, and they are traced.
	SeesRequests bool
	// These say why a group that the mount could use is missing.
	NoRequests, NoLostLocks, NoIOUring error
}

// Attach traces a mount's calls, and as much else as the kernel allows. It never touches the mount.
// becomeRoot is the hint for a user who lacks the privilege.
func Attach(mount *mountinfo.Info, options bpf.Options, becomeRoot string) (Attached, error) {
	protocol := protocolOf(mount)
	options.Major, options.Minor, options.NLM = mount.Major, mount.Minor, protocol == nfs3
	explain := func(part string, err error) error { return explainTo(os.Geteuid() == 0, part, err, becomeRoot) }
	tracer, err := bpf.Open(options)
	if err != nil {
		return Attached{}, explain("eBPF", err)
	}
	attached := Attached{Tracer: tracer}
	if protocol == nfs4 {
		attached.NoLostLocks = explain("lost-lock tracing", tracer.Attach(bpf.LostLocks))
	} else if protocol == nfs3 && options.ShareMagic != 0 {
		_ = tracer.Attach(bpf.LostLocks) // for a second mount. This fails on a host that has no NFSv4
	}
	switch {
	case options.OnlyFiles():
		if tracer.AttachIOUring() != nil {
			attached.NoIOUring = errors.New("writes through io_uring, which this kernel does not show")
		}
		return attached, nil
	case protocol == untraced:
		return attached, nil
	case protocol.isNFS():
		attached.NoRequests = explain("RPC tracing", tracer.Attach(bpf.SunRPC))
	case protocol == smb1:
		attached.NoRequests = ui.WithHint(errors.New("SMB1 commands are not traced"), "mount with vers=3")
	default:
		attached.NoRequests = explain("SMB tracing", tracer.Attach(bpf.SMB))
	}
	attached.SeesRequests = attached.NoRequests == nil
	return attached, nil
}

// explainTo turns the kernel's refusal into a cause and a next step.
func explainTo(root bool, part string, err error, becomeRoot string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bpf.ErrNoTracefs):
		return ui.WithHint(fmt.Errorf("%s is not available: %w", part, err), "mount -t tracefs tracefs /sys/kernel/tracing")
	case errors.Is(err, os.ErrPermission) && !root:
		return ui.WithHint(fmt.Errorf("%s needs root", part), becomeRoot)
	case errors.Is(err, os.ErrPermission):
		return ui.WithHint(fmt.Errorf("%s is not permitted here, even to root", part),
			"a container needs CAP_BPF and CAP_PERFMON, or to be privileged; on a host, see /sys/kernel/security/lockdown")
	}
	return ui.WithHint(fmt.Errorf("%s is not available: %w", part, err), "tracing needs the eBPF of Linux 5.8, and trace, watch and learn need /sys/kernel/btf/vmlinux too")
}
