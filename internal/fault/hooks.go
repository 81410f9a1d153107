package fault

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/proc"
	"locktrial/internal/ui"
	"locktrial/results"
)

// askPerson is the command of a hook that a person carries out.
const askPerson = "ask"

// Hook is a step that the user's own command takes.
type Hook struct {
	Name string
	// Request is what a person is asked to do instead. %s is the machine.
	Request string
}

// HookNames lists the hooks of all faults.
func HookNames() (names []string) {
	for _, f := range declared {
		names = distinct.Append(names, f.Make.Name, f.Undo.Name)
	}
	return append(names, FenceHook, UnfenceHook, FreeLocksHook)
}

// Hooks holds the commands of --hook, by name.
type Hooks map[string]string

// Complete checks the hooks for the faults. At a terminal, a person is asked in place of a missing hook.
func (h Hooks) Complete(kinds []results.FaultKind, atTerminal bool) error {
	names := slices.Sorted(slices.Values(HookNames()))
	for name := range h {
		if !slices.Contains(names, name) {
			return ui.WithHint(fmt.Errorf("unknown hook %q", name),
				fmt.Sprintf("did you mean %s? The hooks are %s", ui.Nearest(name, names), strings.Join(names, ", ")))
		}
	}
	for _, kind := range kinds {
		f := Find(kind)
		if !h.UsedFor(f) {
			continue
		}
		for _, name := range []string{f.Make.Name, f.Undo.Name} {
			if h[name] = cmp.Or(h[name], askPerson); h[name] == askPerson && !atTerminal {
				return ui.WithHint(fmt.Errorf("--fault %s needs the hook %s, or a terminal at which to ask for it", kind, name),
					fmt.Sprintf("add --hook %s=COMMAND --hook %s=COMMAND", f.Make.Name, f.Undo.Name))
			}
		}
	}
	return h.checkFence()
}

// UsedFor reports whether hooks make the fault, and not locktrial itself.
func (h Hooks) UsedFor(f Fault) bool {
	return f.Builtin == nil || h[f.Make.Name] != "" || h[f.Undo.Name] != ""
}

// action returns what carries out a hook on a machine, or nil if the user has not given it.
func (site Site) action(hook Hook, machine string) func(context.Context) error {
	command := site.Hooks[hook.Name]
	if command == "" {
		return nil
	}
	return func(ctx context.Context) error {
		if command != askPerson {
			return runHook(ctx, hook.Name, command, machine, site.Timeout, site.Say)
		}
		site.Say(">>> " + fmt.Sprintf(hook.Request, cmp.Or(machine, "the file server")))
		return nil
	}
}

func (site Site) hooked(f Fault, machine string) Injector {
	injector := Injector{Method: byHook, Make: site.action(f.Make, machine), Undo: site.action(f.Undo, machine)}
	if site.Hooks[f.Make.Name] == askPerson || site.Hooks[f.Undo.Name] == askPerson {
		injector.Method = byHand
	}
	return injector
}

// runHook shows a failed hook's output to the user only. Like the command, it may hold a secret, and
// the error goes into the run file.
func runHook(ctx context.Context, name, command, machine string, timeout time.Duration, say func(string)) error {
	// A file rather than a pipe, since a hook may start something that outlives it, such as a guest.
	output, err := os.CreateTemp("", "locktrial-hook-")
	if err != nil {
		return err
	}
	defer output.Close()
	if err := os.Remove(output.Name()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the %s hook did not end within %s", name, ui.Duration(timeout)))
	defer cancel()
	hook := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	hook.Env, hook.Stdout, hook.Stderr = append(os.Environ(), "LOCKTRIAL_HOST="+machine), output, output
	// In a session of its own, an undo does not get the signal of a second Ctrl-C.
	proc.Detach(hook)
	hook.Cancel = func() error { return proc.KillDetached(hook) }
	if err = hook.Run(); err == nil {
		return nil
	}
	var tail ui.Tail
	if _, _ = io.Copy(&tail, io.NewSectionReader(output, 0, 1<<30)); tail.String() != "" {
		say(fmt.Sprintf("the %s hook said: %s", name, tail.String()))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the %s hook failed: %w", name, err)
}
