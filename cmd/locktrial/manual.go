package main

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"
)

//go:generate sh -c "go run . __manual --markdown >../../docs/commands.md"

// manualCommand prints the man page for the packages, or the command reference for docs/.
func manualCommand() *cli.Command {
	return &cli.Command{
		Name:   "__manual",
		Hidden: true,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "markdown"},
			&cli.Int64Flag{Name: "date", EnvVars: []string{"SOURCE_DATE_EPOCH"}, Value: time.Now().Unix()},
		},
		Action: func(c *cli.Context) error {
			text := manPage(newApp(), time.Unix(c.Int64("date"), 0))
			if c.Bool("markdown") {
				text = markdownManual(newApp())
			}
			_, err := fmt.Fprint(c.App.Writer, text)
			return err
		},
	}
}
