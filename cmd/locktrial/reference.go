package main

import (
	"errors"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/report/reference"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name:      "list",
		Usage:     "list the probes, benchmarks, application profiles and families of storage",
		ArgsUsage: "[probes | benchmarks | profiles | storage]...",
		Flags:     []cli.Flag{profileFileFlag()},
		Action:    func(c *cli.Context) error { return showReference(c, reference.List) },
	}
}

// showReference prints the page that fill writes, or nothing if fill rejects an argument.
func showReference(c *cli.Context, fill func(page.Page, []results.Profile, []string) error) error {
	own, err := matrix.ReadProfiles(c.StringSlice("profile-file")...)
	if err != nil {
		return usageError{err}
	}
	out := page.NewTerminal(colourful(c.App.Writer))
	if err := fill(out, matrix.Profiles(own...), c.Args().Slice()); err != nil {
		return usageError{err}
	}
	_, err = out.WriteTo(c.App.Writer)
	return err
}

func explainCommand() *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "describe a probe, a benchmark, an application profile, a family of storage, or the ways to fence",
		ArgsUsage: "ID...",
		Description: `Examples:
  locktrial explain fcntl.exclusive    its claim, its calls, who depends on it, why it fails and what to do
  locktrial explain activemq           the profile's rules, each with its reason and source
  locktrial explain lustre             the settings that break its locks, its timeouts, and how each is known
  locktrial explain fencing            the recipes that keep an old master from writing
  locktrial explain --toml activemq    the built-in profile's file, to start your own from`,
		Flags: []cli.Flag{
			profileFileFlag(), &cli.BoolFlag{Name: "toml", Usage: "print one built-in profile as it is written"},
			&cli.PathFlag{Name: "run", Usage: "fit the recipes of fencing to the storage and the lease of the run in `FILE`"},
		},
		Action: explain,
	}
}

func explain(c *cli.Context) (err error) {
	run := &results.Run{}
	if c.IsSet("run") {
		if !slices.Contains(c.Args().Slice(), reference.Fencing) {
			return usageErrorf("--run is for locktrial explain %s", reference.Fencing)
		} else if run, err = report.Load(c.Path("run")); err != nil {
			return err
		}
	}
	if !c.Bool("toml") {
		return showReference(c, func(p page.Page, profiles []results.Profile, ids []string) error {
			return explainEach(p, profiles, run, ids)
		})
	}
	if c.NArg() != 1 || c.IsSet("profile-file") {
		return usageErrorf("--toml takes the name of one built-in profile")
	}
	text, err := matrix.BuiltIn(c.Args().First())
	if err != nil {
		return usageError{err}
	}
	_, err = io.WriteString(c.App.Writer, text)
	return err
}

func explainEach(p page.Page, profiles []results.Profile, run *results.Run, ids []string) error {
	if len(ids) == 0 {
		return ui.WithHint(errors.New("no id given"), "locktrial list shows the ids")
	}
	for _, id := range ids {
		if id == reference.Fencing {
			reference.ExplainFencing(p, run)
		} else if err := reference.Explain(p, profiles, id); err != nil {
			return err
		}
	}
	return nil
}
