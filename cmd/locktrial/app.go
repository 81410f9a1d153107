package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/base/version"
	"locktrial/internal/ui"
)

const appHelp = `Examples:
  locktrial demo                                   see it work, with no storage to set up
  locktrial check 'n[01-64]:/scratch'              a quick look, from one host or from all
  locktrial run a:/mnt/store b:/mnt/store          test a share's locks from two hosts
  locktrial qualify --for activemq a:/mnt/store b:/mnt/store
  locktrial report --format html filer-a.json filer-b.json >report.html

` + exitStatusHelp

func newApp() *cli.App {
	app := &cli.App{
		Name:        "locktrial",
		Usage:       "tell whether a shared filesystem is safe for software that relies on file locks",
		UsageText:   "locktrial COMMAND [flags] [arguments]",
		Description: appHelp,
		Version:     version.String(),
		Action:      withoutCommand,
		Flags:       []cli.Flag{cli.HelpFlag},
		// Without this the library stats argv[0], in a working directory whose mount may hang.
		Compiled: time.Now(),
		// Commands and hooks have commas in them.
		DisableSliceFlagSeparator: true,
		// The library would exit the process, with statuses that mean something else here.
		ExitErrHandler: func(*cli.Context, error) {},
		OnUsageError:   badFlag,
	}
	for _, command := range []*cli.Command{
		checkCommand(), qualifyCommand(), fleetCommand(), runCommand(), soakCommand(), demoCommand(), kubeCommand(), reportCommand(), compareCommand(), reproduceCommand(),
		watchCommand(), learnCommand(), traceCommand(), inspectCommand(),
		listCommand(), explainCommand(), cleanCommand(), versionCommand(), completionCommand(),
		completeCommand(), manualCommand(), inspectAgentCommand(),
	} {
		command.OnUsageError = badFlag
		command.HideHelpCommand = true
		app.Commands = append(app.Commands, command)
	}
	app.Commands = append(app.Commands, &cli.Command{Name: "help", Usage: "show the help of a command", Action: help})
	return app
}

func withoutCommand(c *cli.Context) error {
	if c.Args().Present() {
		return unknownCommand(c.App, c.Args().First())
	}
	c.App.Writer = c.App.ErrWriter
	if err := cli.ShowAppHelp(c); err != nil {
		return err
	}
	return exitUsage
}

func help(c *cli.Context) error {
	root := c.Lineage()[1]
	if !c.Args().Present() {
		return cli.ShowAppHelp(root)
	}
	if c.App.Command(c.Args().First()) == nil {
		return unknownCommand(c.App, c.Args().First())
	}
	return cli.ShowCommandHelp(root, c.Args().First())
}

func unknownCommand(app *cli.App, name string) error {
	var names []string
	for _, command := range app.VisibleCommands() {
		names = append(names, command.Name)
	}
	return ui.WithHint(usageErrorf("unknown command %q", name),
		fmt.Sprintf("did you mean %s? locktrial --help lists the commands", ui.Nearest(name, names)))
}

func badFlag(c *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		// The flag package says only "parse error", and names the flag only in its text.
		if parts := badValue.FindStringSubmatch(err.Error()); parts != nil {
			return usageErrorf("--%s is %s, and must be %s", parts[2], parts[1], wantedValue(c.Command, parts[2]))
		}
		return usageError{err}
	}
	var names []string
	for _, flag := range c.Command.VisibleFlags() {
		names = append(names, flag.Names()[0])
	}
	return ui.WithHint(usageErrorf("unknown flag --%s", name), fmt.Sprintf("did you mean --%s?", ui.Nearest(name, names)))
}

var badValue = regexp.MustCompile(`^invalid (?:boolean )?value (".*") for (?:flag )?-([\w-]+): `)

// wantedValue says what a flag takes, if that is not just any text.
func wantedValue(command *cli.Command, name string) string {
	for _, flag := range command.Flags {
		if !slices.Contains(flag.Names(), name) {
			continue
		}
		switch flag.(type) {
		case *cli.DurationFlag:
			return "a time with its unit, such as 5s, 2m or 1h"
		case *cli.BoolFlag:
			return "true or false"
		}
	}
	return "a whole number, 0 or more"
}

func versionCommand() *cli.Command {
	return &cli.Command{
		Name:  "version",
		Usage: "print the release and its commit",
		Action: func(c *cli.Context) error {
			_, err := fmt.Fprintln(c.App.Writer, "locktrial", version.String())
			return err
		},
	}
}
