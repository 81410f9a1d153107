package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"locktrial/internal/version"
)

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
