package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Injector makes a fault and undoes it. Undo follows each Make, whatever happens.
type Injector struct {
	Method     string
	Make, Undo func(context.Context) error
	// Warning, if set, is what the user must agree to first. Rules is what a dry run adds to it.
	Warning, Rules string
	// Dropped, if set, returns how many packets the fault is known to have dropped so far.
	Dropped func() int64
	// For a fault that loses the holder, Fence is the user's, and PowerOn boots the holder's host. Either may be nil.
	Fence   *Fence
	PowerOn func(context.Context) error
	// bypass, if set, is what Bypass returns.
	bypass func() string
}

// Bypass says how the holder has got round the fault, if it is known to have.
func (i Injector) Bypass() string {
	if i.bypass == nil {
		return ""
	}
	return i.bypass()
}

// The methods, as the run file names them.
const (
	byFirewall = "nftables"
	byHook     = "hook"
	byHand     = "guided" // a person is asked, and takes time
)

// Host is a host that takes part in a rehearsal.
type Host interface {
	scene.Host
	Ask(context.Context, protocol.AgentRequest) (protocol.AgentReply, error)
	// Do makes a call in the directory under test, outside the run's own.
	Do(context.Context, call.Request) (call.Reply, error)
	// Silence is the time since the host last answered anything.
	Silence() time.Duration
	// ExitMessage is what its agent said when it ended, if anything, and how long it had been silent before.
	ExitMessage() (message string, quietBefore time.Duration)
	// Reconnect logs in again.
	Reconnect(ctx context.Context) (bootID string, uptime time.Duration, err error)
}

// Site says where a fault is to be made, and with what.
type Site struct {
	Holder, Standby Host
	// HolderAddress is the holder's name as the user typed it. It is empty for this machine.
	HolderAddress string
	// Coordinator describes this machine. A fault must not cut it off from its LocalFiles.
	Coordinator results.Host
	LocalFiles  []string
	// RunID and Deadline name whatever a killed run may leave behind, for locktrial clean.
	RunID    string
	Deadline time.Time

	Hooks     Hooks
	NotUndone *WarningFile
	// Timeout bounds each wait for the storage, a hook, a machine or a person.
	Timeout time.Duration
	// Say shows a message to the user.
	Say func(string)
}

// Prepare returns the injector for a site, or the reason why the fault must not be made there. It changes nothing.
func (f Fault) Prepare(ctx context.Context, site Site) (Injector, error) {
	if err := site.NotUndone.Check(); err != nil {
		return Injector{}, err
	}
	injector, err := f.injectorFor(ctx, site)
	if f.LosesHolder {
		injector.Fence, injector.PowerOn = site.fence(), site.action(restoreHost, site.holderMachine())
	}
	return site.guarded(injector, string(f.Kind)), err
}

func (site Site) guarded(injector Injector, what string) Injector {
	return site.NotUndone.guard(injector, what, site.Holder.Facts().Name, site.Say)
}

func (site Site) holderMachine() string {
	return cmp.Or(site.HolderAddress, site.Holder.Facts().Hostname)
}

func (f Fault) injectorFor(ctx context.Context, site Site) (Injector, error) {
	holder := site.Holder.Facts()
	if f.unfit != nil {
		if err := f.unfit(site); err != nil {
			return Injector{}, err
		}
	}
	switch {
	case !hostinfo.DifferentKernels(holder, site.Standby.Facts()):
		return Injector{}, ui.WithHint(errors.New("a fault needs a holder and a standby on different kernels, and these targets share one"),
			"name the directory on two hosts, as in a:/mnt/store b:/mnt/store")
	case f.KillsHolder && holder.BootID == site.Coordinator.BootID:
		return Injector{}, ui.WithHint(fmt.Errorf("the first target is this machine, which --fault %s would take down", f.Kind),
			"run locktrial on the standby, or on a third machine")
	case f.LosesHolder && site.Hooks[FenceHook] != "" && holder.BootID == site.Coordinator.BootID:
		return Injector{}, ui.WithHint(errors.New("the first target is this machine, which the fence hook may take down"),
			"run locktrial on the standby, or on a third machine")
	case !site.Hooks.UsedFor(f):
		injector, err := f.Builtin(ctx, site)
		if hint := ui.Hint(err); strings.HasSuffix(hint, protocol.UseHooks) {
			err = ui.WithHint(err, fmt.Sprintf("%s, with --hook %s=COMMAND --hook %s=COMMAND", hint, f.Make.Name, f.Undo.Name))
		}
		return injector, err
	case f.OnServer:
		return site.hooked(f, hostinfo.ServerName(holder)), nil
	}
	return site.hooked(f, site.holderMachine()), nil
}
