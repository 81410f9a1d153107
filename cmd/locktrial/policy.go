package main

import (
	"io"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"locktrial/matrix"
	"locktrial/results"
)

func profileFileFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "profile-file", Usage: "add the application profile in `FILE`", TakesFile: true, KeepSpace: true}
}

// policyFlags are the flags that say what counts as a pass.
func policyFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "for", Usage: "let the verdict on `APP[:ASPECT]` decide the exit status; the aspects are locking, failover and latency"},
		profileFileFlag(),
		&cli.BoolFlag{Name: "strict", Usage: "fail on a standard probe or a conditional verdict too"},
		&cli.BoolFlag{Name: "allow-same-kernel", Usage: "let a run on one kernel exit 0, though it proves nothing about two hosts; no verdict of --for passes there"},
		&cli.BoolFlag{Name: "external-fencing", Usage: "declare that something outside the storage stops the old master, so that TWO WRITERS alone does not fail"},
	}
}

func readProfiles(c *cli.Context) (*matrix.Profiles, error) {
	profiles, err := matrix.Load(c.StringSlice("profile-file")...)
	if err != nil {
		return nil, usageError{err}
	}
	return profiles, nil
}

func readPolicy(c *cli.Context) (*matrix.Profiles, matrix.Policy, error) {
	profiles, err := readProfiles(c)
	if err != nil {
		return nil, matrix.Policy{}, err
	}
	demands, err := profiles.Demands(commaList(c, "for"))
	if err != nil {
		return nil, matrix.Policy{}, usageError{err}
	}
	return profiles, matrix.Policy{
		Strict: c.Bool("strict"), AllowSameKernel: c.Bool("allow-same-kernel"), ExternalFencing: c.Bool("external-fencing"), Demands: demands,
	}, nil
}

// exitFor returns what a command returns once it has printed the outcome.
func exitFor(outcome matrix.Outcome) error {
	switch outcome.Status {
	case results.Pass:
		return nil
	case results.Fail:
		return exitFailed
	}
	return exitCannotTell
}

// colourful reports whether w is a terminal whose user wants colour.
func colourful(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}
