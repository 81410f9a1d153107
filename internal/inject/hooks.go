// Package inject makes faults happen, and undoes them: through the user's hooks, by asking the
// person at the terminal, or with the built-in firewall rule.
package inject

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

	"golang.org/x/sys/unix"

	"locktrial/internal/advice"
	"locktrial/internal/plain"
	"locktrial/internal/rehearsal"
	"locktrial/internal/suggest"
	"locktrial/internal/target"
	"locktrial/results"
)

// Ask is the command of a hook that a person carries out.
const Ask = "ask"

// Hooks holds the commands of --hook, by name.
type Hooks map[string]string

// step is a hook's name, and what to ask of a person instead. %s is the machine.
type step struct{ hook, request string }

// steps holds what makes each fault, and what undoes it.
var steps = map[results.FaultKind][2]step{
	results.Partition:   {{"cut", "cut %s off from the storage now"}, {"heal", "connect %s to the storage again now"}},
	results.HostCrash:   {{"crash-host", "cut the power of %s now, and leave it off"}, {"restore-host", "power %s on again now"}},
	results.ServerCrash: {{"crash-server", "cut the power of %s now"}, {"restore-server", "power %s on again now"}},
}

// Complete checks the hooks for the faults, and has a person do what no hook does, if there is one.
func (h Hooks) Complete(faults []results.FaultKind, atTerminal bool) error {
	var names []string
	for _, pair := range steps {
		names = append(names, pair[0].hook, pair[1].hook)
	}
	slices.Sort(names)
	for name := range h {
		if !slices.Contains(names, name) {
			return advice.With(fmt.Errorf("unknown hook %q", name),
				fmt.Sprintf("did you mean %s? The hooks are %s", suggest.Nearest(name, names), strings.Join(names, ", ")))
		}
	}
	for _, kind := range faults {
		if !h.Cover(kind) {
			continue
		}
		for _, step := range steps[kind] {
			if h[step.hook] = cmp.Or(h[step.hook], Ask); h[step.hook] == Ask && !atTerminal {
				return advice.With(fmt.Errorf("--fault %s needs the hook %s, or a terminal at which to ask for it", kind, step.hook),
					fmt.Sprintf("add --hook %s=COMMAND --hook %s=COMMAND", steps[kind][0].hook, steps[kind][1].hook))
			}
		}
	}
	return nil
}

// Cover reports whether a fault goes through hooks. Only a partition can do without.
func (h Hooks) Cover(kind results.FaultKind) bool {
	return kind != results.Partition || h[steps[kind][0].hook] != "" || h[steps[kind][1].hook] != ""
}

// Subject is what a fault is done to.
type Subject struct {
	Holder target.Target
	Mount  results.Host
}

// server returns the file server's name, as the mount gives it.
func (s Subject) server() string {
	if share, isSMB := strings.CutPrefix(s.Mount.Source, "//"); isSMB {
		name, _, _ := strings.Cut(share, "/")
		return name
	}
	if name, _, isNFS := strings.Cut(s.Mount.Source, ":/"); isNFS {
		return strings.Trim(name, "[]")
	}
	return ""
}

// Injector returns the injector for a fault that the hooks cover. Say talks to the person.
func (h Hooks) Injector(kind results.FaultKind, subject Subject, timeout time.Duration, say func(string)) rehearsal.Injector {
	machine := cmp.Or(subject.Holder.Host, subject.Mount.Hostname)
	if kind == results.ServerCrash {
		machine = subject.server()
	}
	action := func(s step) func(context.Context) error {
		return func(ctx context.Context) error {
			if h[s.hook] != Ask {
				return runHook(ctx, s.hook, h[s.hook], machine, timeout, say)
			}
			say(">>> " + fmt.Sprintf(s.request, cmp.Or(machine, "the file server")))
			return nil
		}
	}
	pair := steps[kind]
	injector := rehearsal.Injector{Method: "hook", Break: action(pair[0]), Mend: action(pair[1])}
	if h[pair[0].hook] == Ask || h[pair[1].hook] == Ask {
		injector.Method, injector.ByHand = "guided", true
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
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the %s hook did not end within %s", name, plain.Duration(timeout)))
	defer cancel()
	hook := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	hook.Env, hook.Stdout, hook.Stderr = append(os.Environ(), "LOCKTRIAL_HOST="+machine), output, output
	// In a session of its own, an undo is out of reach of a second Ctrl-C.
	hook.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	hook.Cancel = func() error { return unix.Kill(-hook.Process.Pid, unix.SIGKILL) }
	if err = hook.Run(); err == nil {
		return nil
	}
	var tail plain.Tail
	if _, _ = io.Copy(&tail, io.NewSectionReader(output, 0, 1<<30)); tail.String() != "" {
		say(fmt.Sprintf("the %s hook said: %s", name, tail.String()))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the %s hook failed: %w", name, err)
}
