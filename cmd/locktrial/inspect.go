package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/inspect"
	"locktrial/internal/plain"
)

// mountPatience is short because someone is waiting, and a mount that takes longer is itself the finding.
const mountPatience = 10 * time.Second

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
		Description: fmt.Sprintf(inspectHelp, mountPatience),
		Flags: append([]cli.Flag{
			&cli.BoolFlag{Name: "query", Usage: "also ask the storage with F_GETLK; this can disturb SMB and an expired NFSv4 holder"},
			&cli.BoolFlag{Name: "json", Usage: "print JSON"},
		}, reachFlags()...),
		Action: runInspect,
	}
}

func runInspect(c *cli.Context) error {
	targets, reach, err := readReach(c, c.Args().Slice())
	if err != nil {
		return err
	}
	options := inspect.Options{Reach: reach, Query: c.Bool("query"), Patience: mountPatience}
	if c.IsSet("timeout") {
		options.Patience = reach.Timeout
	}
	options.QueryCommand = plain.Shell(slices.Concat([]string{"locktrial", "inspect", "--query"}, reachWords(targets, reach))...)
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
		Name:   inspect.Command,
		Hidden: true,
		Action: func(c *cli.Context) error { return inspect.Serve(c.App.Reader, c.App.Writer) },
	}
}
