package main

import (
	"cmp"
	"flag"
	"maps"
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"locktrial/internal/base/input"
	"locktrial/internal/qualify"
	"locktrial/internal/ui"
)

const shareKey = "share"

// member is a share of a fleet, with what saves and judges its run.
type member struct {
	*qualify.Share
	run *runJob
	// allowed says that its own settings consent to its faults.
	allowed bool
	inputs  []namedFile
}

// shareName must be fit for the name of a file.
var shareName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

// readFleet reads and checks every share before any is touched.
func readFleet(c *cli.Context, status *ui.StatusLine) (members []member, err error) {
	config, err := readConfig(c.Args().First())
	if err != nil {
		return nil, usageError{err}
	}
	shapes := shareShapes()
	// These belong to the whole fleet, and so to its command line.
	maps.DeleteFunc(shapes, func(key string, _ shape) bool {
		return slices.Contains([]string{"out", "report", "dry-run", "resume", "fresh", "verbose"}, key)
	})
	for _, flag := range volumeFlags() {
		delete(shapes, flag.Names()[0])
	}
	common, err := config.settings(shapes)
	if err != nil {
		return nil, usageError{err}
	}
	for i := range common {
		common[i].inherited = true
	}
	names, chosen := config.Names(shareKey), commaList(c, shareKey)
	if len(names) == 0 {
		return nil, usageError{config.Errorf(input.TOMLKey{shareKey}, "it lists no share: add a table such as [%s.orders], with targets", shareKey)}
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return nil, ui.WithHint(usageErrorf("%s lists no share %q", config.Name(), name), "did you mean "+ui.Nearest(name, names)+"?")
		}
	}
	inputs := named("config", c.Args().First())
	for _, name := range names {
		m, err := readMember(c, config, name, shapes, common, status.For(name))
		if err != nil {
			return nil, usageError{err}
		}
		if inputs = append(inputs, m.inputs...); len(chosen) == 0 || slices.Contains(chosen, name) {
			members = append(members, m)
		}
	}
	return members, checkOutputs(c, inputs...)
}

// readMember reads a share's settings as the flags of a command of its own.
func readMember(c *cli.Context, config config, name string, shapes map[string]shape, common []setting, status *ui.StatusLine) (member, error) {
	table := input.TOMLKey{shareKey, name}
	own, err := config.settings(shapes, table...)
	if err != nil {
		return member{}, err
	} else if !shareName.MatchString(name) {
		return member{}, config.Errorf(table, "a share's name has only letters, digits, dots, hyphens and underscores")
	}
	command, flags := runCommand(), flag.NewFlagSet(name, flag.ContinueOnError)
	for _, f := range command.Flags {
		if err := f.Apply(flags); err != nil {
			return member{}, err
		}
	}
	// It has no parent, or a flag that it lacks would be the fleet's.
	share := cli.NewContext(c.App, flags, nil)
	share.Command = command
	targets, used, err := applySettings(share, append(own, common...))
	if err != nil {
		return member{}, err
	}
	run, err := readRunOn(share, targets)
	if err != nil {
		if err = locate(err, used); !hasLine.MatchString(err.Error()) {
			err = ui.WithHint(config.Errorf(table, "%w", err), ui.Hint(err))
		}
		return member{}, err
	}
	run.Label, run.Status = cmp.Or(run.Label, name), status
	job, err := run.qualification(share)
	return member{&qualify.Share{Name: name, Job: job}, run, share.Bool("yes"), flagInputs(share)}, err
}
