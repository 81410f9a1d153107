package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"locktrial/internal/advice"
	"locktrial/internal/plain"
	"locktrial/internal/runner"
	"locktrial/results"
)

func faultFlags() []cli.Flag {
	const category = "Rehearsing a failover"
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "fault", Category: category, Usage: "rehearse `partition|host-crash|server-crash`, with the first target as the holder; repeatable"},
		&cli.DurationFlag{Name: "fault-timeout", Category: category, Value: 6 * time.Minute, Usage: "the longest `TIME` to wait for a takeover, a hook or a machine"},
		&cli.StringSliceFlag{Name: "hook", Category: category, Usage: "`NAME=COMMAND` makes or undoes a fault: cut, heal, crash-host, restore-host, crash-server, restore-server"},
		&cli.BoolFlag{Name: "yes", Category: category, Usage: "go ahead with the built-in partition without asking"},
	}
}

// readFaults reads faultFlags into the options. A command without them has no faults.
func readFaults(c *cli.Context, options *runner.Options) (faults []results.FaultKind, err error) {
	for _, given := range commaList(c, "fault") {
		kind, err := oneOf("fault", given, results.Partition, results.HostCrash, results.ServerCrash)
		if err != nil {
			return nil, err
		}
		faults = append(faults, kind)
	}
	if options.Hooks, err = namedCommands(c, "hook"); err != nil {
		return nil, err
	}
	atTerminal := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	if err := options.Hooks.Complete(faults, atTerminal || c.Bool("dry-run")); err != nil {
		return nil, usageError{err}
	}
	options.FaultTimeout = c.Duration("fault-timeout")
	options.Confirm = func(text string) error { return confirm(c, text, atTerminal) }
	return faults, mustBePositive(c, "fault-timeout")
}

func confirm(c *cli.Context, text string, atTerminal bool) error {
	fmt.Fprintln(c.App.ErrWriter, plain.Lines(text))
	if c.Bool("yes") {
		return nil
	}
	if !atTerminal {
		return advice.With(usageError{errors.New("refusing to partition: there is no terminal at which to ask")}, "add --yes; --dry-run shows the rules")
	}
	fmt.Fprint(c.App.ErrWriter, "Go ahead? [y/N] ")
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-c.Done():
		return c.Err()
	case answer := <-answered:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing ran: the partition was declined")
		}
		return nil
	}
}
