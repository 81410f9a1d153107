package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"locktrial/internal/advice"
	"locktrial/internal/page"
	"locktrial/internal/reference"
	"locktrial/matrix"
)

func explainCommand() *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "describe a probe, a benchmark or an application profile",
		ArgsUsage: "ID...",
		Description: `Examples:
  locktrial explain fcntl.exclusive    its claim, its calls, who depends on it, why it fails and what to do
  locktrial explain activemq           the profile's rules, each with its reason and source`,
		Flags:  []cli.Flag{profileFileFlag()},
		Action: func(c *cli.Context) error { return showReference(c, explainEach) },
	}
}

func explainEach(p page.Page, profiles *matrix.Profiles, ids []string) error {
	if len(ids) == 0 {
		return advice.With(errors.New("no id given"), "locktrial list shows the ids")
	}
	for _, id := range ids {
		if err := reference.Explain(p, profiles, id); err != nil {
			return err
		}
	}
	return nil
}
