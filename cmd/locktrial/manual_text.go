package main

import (
	"strings"

	"github.com/urfave/cli/v2"
)

// flagDoc is a flag as the documentation shows it.
type flagDoc struct {
	// Names have their dashes, and the long one is first.
	Names []string
	// Placeholder is empty for a flag that takes no value.
	Placeholder, Usage, Default string
	Repeatable                  bool
}

// flagDocs describes a command's flags, apart from --help.
func flagDocs(command *cli.Command) []flagDoc {
	var options []flagDoc
	for _, flag := range command.VisibleFlags() {
		described, ok := flag.(cli.DocGenerationFlag)
		if !ok || flag == cli.HelpFlag {
			continue
		}
		option := flagDoc{Usage: strings.ReplaceAll(described.GetUsage(), "`", "")}
		for _, name := range flag.Names() {
			option.Names = append(option.Names, strings.Repeat("-", min(len(name), 2))+name)
		}
		if described.TakesValue() {
			option.Placeholder = "VALUE"
			if quoted := strings.Split(described.GetUsage(), "`"); len(quoted) > 2 {
				option.Placeholder = quoted[1]
			}
			if text := strings.Trim(described.GetDefaultText(), `"`); text != "0" && text != "0s" {
				option.Default = text
			}
		}

		_, option.Repeatable = flag.(*cli.StringSliceFlag)
		options = append(options, option)
	}
	return options
}

func (o flagDoc) synopsis() string {
	return strings.TrimSpace(strings.Join(o.Names, ", ") + " " + o.Placeholder)
}

func (o flagDoc) meaning() string {
	text := o.Usage
	if o.Default != "" {
		text += " (default: " + o.Default + ")"
	}
	if o.Repeatable && !strings.Contains(text, "repeat") {
		text += " (repeatable)"
	}
	return text
}

func synopsis(app *cli.App, command *cli.Command) string {
	if command.UsageText != "" {
		return command.UsageText
	}
	words := []string{app.Name, command.Name}
	if len(flagDocs(command)) > 0 {
		words = append(words, "[flags]")
	}
	return strings.TrimSpace(strings.Join(append(words, command.ArgsUsage), " "))
}

func sentence(usage string) string { return strings.ToUpper(usage[:1]) + usage[1:] + "." }

// block is a stretch of help text: prose, or indented lines that are shown as they are.
type block struct {
	verbatim bool
	lines    []string
}

func blocks(text string) []block {
	var all []block
	open := false
	for line := range strings.SplitSeq(text, "\n") {
		line, verbatim := strings.CutPrefix(line, "  ")
		if line == "" {
			open = false
			continue
		}
		if !open || all[len(all)-1].verbatim != verbatim {
			all, open = append(all, block{verbatim: verbatim}), true
		}
		all[len(all)-1].lines = append(all[len(all)-1].lines, line)
	}
	return all
}

const conventions = "Flags work before or after the arguments. Results go to standard output, and progress and errors to standard error.\n" +
	"Colour is used only on a terminal, and never when NO_COLOR is set."
