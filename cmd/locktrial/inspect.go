package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/host/holders"
	"locktrial/internal/inspect"
	"locktrial/internal/protocol/inspection"
	"locktrial/internal/ui"
)

// mountTimeout is short because an operator is waiting, and a slower mount is itself the finding.
const mountTimeout = 10 * time.Second

const inspectHelp = `Each TARGET names the same lock file or store directory, as [user@]host:/path or /path.
inspect reads /proc and calls stat. Without --query it never opens the application's files, and
it never locks, touches or deletes them. A mount gets %s to answer, or --timeout if that is given.

--query opens each lock file for reading and calls F_GETLK, which can disturb the application.
On SMB the query takes the lock for an instant, so another process's try may be refused. On NFSv4
it can make the server take the lock from a holder whose lease has expired.

Example:
  locktrial inspect a:/mnt/store/kahadb/lock b:/mnt/store/kahadb/lock

Exit statuses:
  0  held by a live process, or free
  1  two holders, or held by a host that was not inspected or is dead
  2  wrong usage
  3  unknown`

func inspectCommand() *cli.Command {
	return &cli.Command{
		Name:        "inspect",
		Usage:       "show who holds an application's lock, without touching it",
		ArgsUsage:   "TARGET...",
		Description: fmt.Sprintf(inspectHelp, mountTimeout),
		Flags: append([]cli.Flag{
			&cli.BoolFlag{Name: "query", Usage: "also ask the storage with F_GETLK; this can disturb SMB and an expired NFSv4 holder"},
			&cli.BoolFlag{Name: "json", Usage: "print JSON"},
		}, connectionFlags()...),
		Action: runInspect,
	}
}

func runInspect(c *cli.Context) error {
	targets, dialer, err := readTargets(c, c.Args().Slice())
	if err != nil {
		return err
	}
	options := inspect.Options{Dialer: dialer, Query: c.Bool("query"), MountTimeout: mountTimeout}
	if c.IsSet("timeout") {
		options.MountTimeout = dialer.Timeout
	}
	options.QueryCommand = ui.ShellQuote(slices.Concat([]string{"locktrial", "inspect", "--query"}, connectionArgs(targets, dialer))...)
	report, err := inspect.Inspect(c.Context, targets, options)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		out := json.NewEncoder(c.App.Writer)
		out.SetIndent("", "  ")
		err = out.Encode(report)
	} else {
		err = report.WriteText(c.App.Writer)
	}
	switch {
	case err != nil:
		return err
	case report.Conclusion == inspect.Held || report.Conclusion == inspect.Free:
		return nil
	case report.Conclusion == inspect.Unknown:
		return exitCannotTell
	}
	return exitFailed
}

func inspectAgentCommand() *cli.Command {
	return &cli.Command{
		Name:   inspection.Command,
		Hidden: true,
		Action: func(c *cli.Context) error { return holders.Serve(c.App.Reader, c.App.Writer) },
	}
}
