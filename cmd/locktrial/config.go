package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/remote/target"
)

const (
	configFlag = "config"
	targetsKey = "targets"
)

// tableKeys are the keys of a config that hold NAME=COMMAND flags, with those flags.
var tableKeys = map[string]string{"hooks": "hook", "hook": "hook", "via": "via"}

// applyConfig sets the flags that the command line left alone, and returns the targets.
func applyConfig(c *cli.Context) (targets []string, err error) {
	path, targets := c.String(configFlag), c.Args().Slice()
	if !c.IsSet(configFlag) {
		return targets, nil
	}
	settings, err := readConfig(path, configShapes(c.Command.Flags))
	if err != nil {
		return nil, usageError{err}
	}
	for _, setting := range settings {
		if setting.Key == targetsKey && len(targets) == 0 {
			targets = setting.Words
			if _, err := target.ParseAll(targets); err != nil {
				return nil, usageError{setting.wrap(err)}
			}
		}
	}
	for _, setting := range settings {
		flag := cmp.Or(tableKeys[setting.Key], setting.Key)
		if flag == targetsKey || c.IsSet(flag) && tableKeys[flag] == "" {
			continue
		}
		for _, word := range setting.Words {
			if flag == "profile-file" && !filepath.IsAbs(word) {
				word = filepath.Join(filepath.Dir(path), word) // they are kept together
			}
			if tableKeys[flag] != "" && overridden(c, flag, word) {
				continue
			}
			if err := c.Set(flag, word); err != nil {
				return nil, usageError{setting.wrap(fmt.Errorf("%q is not %s", word, wantedValue(c.Command, flag)))}
			}
		}
	}
	return targets, nil
}

// overridden reports whether the command line replaces a NAME=COMMAND of the config: it gives the same name, or
// its targets do not use that --via host.
func overridden(c *cli.Context, flag, word string) bool {
	name, _, _ := strings.Cut(word, "=")
	if given, err := target.ParseAll(c.Args().Slice()); flag == "via" && err == nil && !namesHost(given, name) {
		return true
	}
	return slices.ContainsFunc(c.StringSlice(flag), func(given string) bool { return strings.HasPrefix(given, name+"=") })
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
