package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/inspect"
	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/results"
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
			storeOwnerFlag(), redactFlag(),
		}, connectionFlags()...),
		Action: runInspect,
	}
}

func runInspect(c *cli.Context) error {
	targets, dialer, err := readTargets(c, c.Args().Slice())
	if err != nil {
		return err
	}
	options := inspect.Options{Dialer: dialer, Query: c.Bool("query"), User: c.String("user"), MountTimeout: mountTimeout}
	if c.IsSet("timeout") {
		options.MountTimeout = dialer.Timeout
	}
	options.QueryCommand = "locktrial inspect " + ui.ShellQuote(reachOf("--query", options.User, targets, dialer)...)
	found, err := inspect.Inspect(c.Context, targets, options)
	if err != nil {
		return err
	}
	if c.Bool("redact") {
		redactInspection(&found, reachOf("inspect", options.User, targets, dialer))
	}
	if c.Bool("json") {
		out := json.NewEncoder(c.App.Writer)
		out.SetIndent("", "  ")
		err = out.Encode(found)
	} else {
		err = found.WriteText(c.App.Writer)
	}
	switch {
	case err != nil:
		return err
	case found.Conclusion == inspect.Held || found.Conclusion == inspect.Free:
		return nil
	case found.Conclusion == inspect.Unknown:
		return exitCannotTell
	}
	return exitFailed
}

// redactInspection also drops the processes' command lines and services, in which any word may be a name.
func redactInspection(found *inspect.Report, command []string) {
	var hosts []results.Host
	var users []string
	for i, view := range found.Hosts {
		hosts, found.Hosts[i].Host = append(hosts, view.Host), results.Host{}
		for j, use := range view.Uses {
			users, view.Uses[j].CommandLine, view.Uses[j].Service = append(users, use.User), "", ""
		}
		for _, file := range view.Files {
			users = append(users, strings.Split(file.Owner, ":")...)
		}
	}
	for i, hidden := range report.RedactValue(found, hosts, command, users) {
		found.Hosts[i].Host = hidden
	}
}
