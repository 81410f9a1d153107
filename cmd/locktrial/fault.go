package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"locktrial/internal/fault"
	"locktrial/internal/runner"
	"locktrial/internal/ui"
	"locktrial/results"
)

func faultFlags() []cli.Flag {
	return flagsForFaults(&cli.StringSliceFlag{
		Name: "fault", Category: faultCategory, Usage: "rehearse `FAULT`, with the first target as the holder; repeatable: " + ui.Join(fault.Kinds()),
	}, fault.HookNames())
}

const faultCategory = "Rehearsing a failover"

func flagsForFaults(choice cli.Flag, hooks []string) []cli.Flag {
	return []cli.Flag{
		choice,
		&cli.DurationFlag{Name: "fault-timeout", Category: faultCategory, Value: 6 * time.Minute, Usage: "the longest `TIME` to wait for a takeover, a hook or a machine"},
		&cli.StringSliceFlag{Name: "hook", Category: faultCategory, Usage: "`NAME=COMMAND` makes or undoes a fault: " + strings.Join(hooks, ", ")},
		&cli.BoolFlag{Name: "yes", Category: faultCategory, Usage: "go ahead with a built-in fault without asking"},
	}
}

func faultList(c *cli.Context, flag string) (faults []results.FaultKind, err error) {
	for _, given := range commaList(c, flag) {
		kind, err := oneOf(flag, given, fault.Kinds()...)
		if err != nil {
			return nil, err
		}
		faults = append(faults, kind)
	}
	return faults, nil
}

// readFaults reads faultFlags into the options. A command without them has no faults.
func readFaults(c *cli.Context, options *runner.Options) (faults []results.FaultKind, err error) {
	if faults, err = faultList(c, "fault"); err != nil {
		return nil, err
	}
	options.FaultTimeout = c.Duration("fault-timeout")
	options.Confirm = func(kind results.FaultKind, warning string) error { return confirm(c, kind, warning) }
	options.Hooks, err = readHooks(c, faults)
	return faults, err
}

func atTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// readHooks reads the hooks of the faults, and checks their timeout.
func readHooks(c *cli.Context, faults []results.FaultKind) (hooks fault.Hooks, err error) {
	if hooks, err = namedCommands(c, "hook"); err != nil {
		return nil, err
	}
	if err := hooks.Complete(faults, atTerminal() || c.Bool("dry-run")); err != nil {
		return nil, usageError{err}
	}
	return hooks, mustBePositive(c, "fault-timeout")
}

func confirm(c *cli.Context, kind results.FaultKind, warning string) error {
	fmt.Fprintln(c.App.ErrWriter, ui.SafeLines(warning))
	if c.Bool("yes") {
		return nil
	}
	if !atTerminal() {
		return ui.WithHint(usageError{fmt.Errorf("refusing to make the %s: there is no terminal at which to ask", kind)}, "add --yes; --dry-run shows the rules")
	}
	if agreed, err := ask(c, "Go ahead?"); err != nil || agreed {
		return err
	}
	return fmt.Errorf("nothing ran: the %s was declined", kind)
}

// ask puts a question at the terminal.
func ask(c *cli.Context, question string) (yes bool, err error) {
	fmt.Fprint(c.App.ErrWriter, question, " [y/N] ")
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-c.Done():
		return false, c.Err()
	case answer := <-answered:
		return answer == "y" || answer == "yes", nil
	}
}
