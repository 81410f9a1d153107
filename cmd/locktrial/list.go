package main

import (
	"github.com/urfave/cli/v2"

	"locktrial/internal/page"
	"locktrial/internal/reference"
	"locktrial/matrix"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name:      "list",
		Usage:     "list the probes, benchmarks and application profiles",
		ArgsUsage: "[probes | benchmarks | profiles]...",
		Flags:     []cli.Flag{profileFileFlag()},
		Action:    func(c *cli.Context) error { return showReference(c, reference.List) },
	}
}

// showReference prints what fill makes of the arguments, or nothing if one of them is wrong.
func showReference(c *cli.Context, fill func(page.Page, *matrix.Profiles, []string) error) error {
	profiles, err := readProfiles(c)
	if err != nil {
		return err
	}
	out := page.NewTerminal(colourful(c.App.Writer))
	if err := fill(out, profiles, c.Args().Slice()); err != nil {
		return usageError{err}
	}
	_, err = out.WriteTo(c.App.Writer)
	return err
}
