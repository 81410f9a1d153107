package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/base/input"
	"locktrial/internal/remote/target"
	"locktrial/internal/ui"
)

const (
	configFlag = "config"
	targetsKey = "targets"
)

// tableKeys are the keys of a config that hold NAME=COMMAND flags, with those flags.
var tableKeys = map[string]string{"hooks": "hook", "hook": "hook", "via": "via"}

// pathKeys name files, which a config gives from its own directory, since they are kept together.
var pathKeys = []string{"profile-file", "accept", "hosts"}

func configFileFlag() cli.Flag {
	return &cli.StringFlag{Name: configFlag, TakesFile: true, Usage: "read targets, hooks and flags from the TOML `FILE`; flags given here win"}
}

// applyConfig sets the flags that the command line left alone, and returns the targets and the settings that it used.
func applyConfig(c *cli.Context) (targets []string, used []setting, err error) {
	if !c.IsSet(configFlag) {
		return c.Args().Slice(), nil, nil
	}
	shapes := configShapes(c.Command.Flags)
	if c.Command.Name == "qualify" {
		shapes = shareShapes() // it takes the config of a run as it is
	}
	config, err := readConfig(c.String(configFlag))
	if err == nil && config.Has(shareKey) {
		err = ui.WithHint(config.Errorf(input.TOMLKey{shareKey}, "it lists shares"), "locktrial fleet tests them")
	}
	if err != nil {
		return nil, nil, usageError{err}
	}
	settings, err := config.settings(shapes)
	if err != nil {
		return nil, nil, usageError{err}
	}
	return applySettings(c, settings)
}

// applySettings leaves out those for which the command has no flag. Of two with one key, the first wins.
func applySettings(c *cli.Context, settings []setting) (targets []string, used []setting, err error) {
	targets = c.Args().Slice()
	for _, setting := range settings {
		if setting.Key == targetsKey && len(targets) == 0 {
			targets = setting.Words
			if _, err := target.ParseAll(targets, target.MostHosts); err != nil {
				return nil, nil, usageError{setting.wrap(err)}
			}
		}
	}
	for _, setting := range settings {
		flag := cmp.Or(tableKeys[setting.Key], setting.Key)
		has := slices.ContainsFunc(c.Command.Flags, func(f cli.Flag) bool { return f.Names()[0] == flag })
		if !has || c.IsSet(flag) && tableKeys[flag] == "" {
			continue
		}
		used = append(used, setting)
		for _, word := range setting.Words {
			if slices.Contains(pathKeys, flag) && !filepath.IsAbs(word) {
				word = filepath.Join(filepath.Dir(setting.file.Name()), word)
			}
			// A --via for other targets than the config's own, or for another share's, is no mistake.
			if tableKeys[flag] != "" && overridden(c, flag, word) || flag == "via" && (c.Args().Present() || setting.inherited) && !reaches(targets, word) {
				continue
			}
			if err := c.Set(flag, word); err != nil {
				return nil, nil, usageError{setting.wrap(fmt.Errorf("%q is not %s", word, wantedValue(c.Command, flag)))}
			}
		}
	}
	return targets, used, nil
}

// overridden reports whether a NAME=COMMAND flag has that name already.
func overridden(c *cli.Context, flag, word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return slices.ContainsFunc(c.StringSlice(flag), func(given string) bool { return strings.HasPrefix(given, name+"=") })
}

// reaches reports whether a --via is for one of the targets. If those are wrong, that is the error to give.
func reaches(targets []string, via string) bool {
	name, _, _ := strings.Cut(via, "=")
	parsed, err := target.ParseAll(targets, target.MostHosts)
	return err != nil || namesHost(parsed, name)
}

// shareShapes has the keys of run and of qualify.
func shareShapes() map[string]shape {
	return configShapes(append(runCommand().Flags, qualifyCommand().Flags...))
}

func configShapes(flags []cli.Flag) map[string]shape {
	shapes := map[string]shape{targetsKey: listShape}
	for _, flag := range flags {
		shape := textShape
		switch flag.(type) {
		case *cli.BoolFlag:
			shape = switchShape
		case *cli.DurationFlag:
			shape = timeShape
		case *cli.Uint64Flag:
			shape = numberShape
		case *cli.StringSliceFlag:
			shape = listShape
		}
		shapes[flag.Names()[0]] = shape
	}
	for key := range tableKeys {
		shapes[key] = tableShape
	}
	delete(shapes, configFlag)
	delete(shapes, "help")
	return shapes
}
