package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"locktrial/internal/remote"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/ui"
)

func cleanCommand() *cli.Command {
	return &cli.Command{
		Name:      "clean",
		Usage:     "remove the directories and firewall rules that a killed run left",
		ArgsUsage: "TARGET...",
		Description: `Removes only what belongs to runs that are past their deadline, or that --id names. It follows no
symlink, and lists what it did. Firewall rules need root or --sudo.

Examples:
  locktrial clean a:/mnt/store b:/mnt/store
  locktrial clean --id 3fa9c01b77e2 a:/mnt/store`,
		Flags: append(connectionFlags(), userFlag(),
			&cli.StringSliceFlag{Name: "id", Usage: "remove what run `ID` left, and nothing else, without waiting for its deadline"}),
		Action: clean,
	}
}

func clean(c *cli.Context) error {
	targets, dialer, err := readTargets(c, c.Args().Slice())
	if err != nil {
		return err
	}
	sweep := workspace.Cleanup{Report: func(line string) { fmt.Fprintln(c.App.Writer, ui.SafeLine(line)) }}
	for _, given := range commaList(c, "id") {
		id, err := workspace.ParseID(given)
		if err != nil {
			return usageError{err}
		}
		sweep.IDs = append(sweep.IDs, id)
	}
	hosts, err := remote.ConnectAll(c.Context, dialer, targets, c.String("user"))
	if err != nil {
		return err
	}
	defer remote.CloseAll(hosts)
	return sweep.Run(c.Context, hosts)
}
