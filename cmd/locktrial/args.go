package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags ahead of its arguments, as the library stops at the first argument.
func flagsFirst(app *cli.App, args []string) []string {
	if len(args) < 2 || app.Command(args[1]) == nil {
		return args
	}
	flags, arguments := slices.Clone(args[:2]), []string{"--"}
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		word := rest[0]
		switch {
		case word == "--":
			return slices.Concat(flags, arguments, rest[1:])
		case word == "--help" || word == "-h":
			return []string{args[0], args[1], word}
		case word == "-" || !strings.HasPrefix(word, "-"):
			arguments = append(arguments, word)
		case !takesValue(app.Command(args[1]), strings.TrimLeft(word, "-")):
			flags = append(flags, word)
		case len(rest) == 1:
			return append(flags, word) // so that the library says that its value is missing
		default:
			flags = append(flags, word, rest[1])
			rest = rest[1:]
		}
	}
	return append(flags, arguments...)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// commaList returns the values of a flag that may be repeated or comma-separated.
func commaList(c *cli.Context, name string) []string {
	var values []string
	for _, given := range c.StringSlice(name) {
		for value := range strings.SplitSeq(given, ",") {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}
